// Package textfile reads files up to a limit, and text as editors, shells and spreadsheets save it. It guesses no
// encoding: the same bytes are other letters in each code page.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

var (
	// ErrBinary reports data with zero bytes, which UTF-16 has too if it lacks its byte order mark.
	ErrBinary = errors.New("the data is binary, not text, or is UTF-16 with no byte order mark: save it as UTF-8")
	// ErrEncoding is in the error for bytes that do not fit their encoding. A caller that lets the user name
	// another adds how.
	ErrEncoding = errors.New("save the file as UTF-8")
	// ErrLimit is in the error for input that is too large.
	ErrLimit = errors.New("over the limit")
)

// ReadAll stops at a limit of whole megabytes, so that an endless input fails at once.
func ReadAll(from io.Reader, limit int) ([]byte, error) {
	tooLarge := fmt.Errorf("it is %w of %d MB", ErrLimit, limit>>20)
	if file, ok := from.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Size() > int64(limit) {
			return nil, tooLarge
		}
	}
	data, err := io.ReadAll(io.LimitReader(from, int64(limit)+1))
	if len(data) > limit {
		return nil, tooLarge
	}
	return data, err
}

// ReadBytes is [os.ReadFile] with a limit. Its errors name the file.
func ReadBytes(path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := ReadAll(file, limit)
	if errors.Is(err, ErrLimit) {
		err = &os.PathError{Op: "read", Path: path, Err: err}
	}
	return data, err
}

// Read is [ReadBytes] and then [Decode].
func Read(path string, limit int) ([]byte, error) {
	data, err := ReadBytes(path, limit)
	if err != nil {
		return nil, err
	}
	if data, err = Decode(data); err != nil {
		return nil, &os.PathError{Op: "read", Path: path, Err: err}
	}
	return data, nil
}

// Decode returns data as UTF-8 with no byte order mark and with LF line ends. The data is UTF-8, or what its byte
// order mark says.
func Decode(data []byte) ([]byte, error) { return DecodeFrom(data, encoding.Nop, "UTF-8") }

// DecodeFrom is [Decode] for data that is in a named encoding unless it has a byte order mark.
func DecodeFrom(data []byte, from encoding.Encoding, name string) ([]byte, error) {
	decoder := unicode.BOMOverride(from.NewDecoder())
	if bytes.HasPrefix(data, []byte("\xff\xfe\x00\x00")) || bytes.HasPrefix(data, []byte("\x00\x00\xfe\xff")) {
		decoder = utf32.UTF32(utf32.BigEndian, utf32.ExpectBOM).NewDecoder() // BOMOverride knows no UTF-32
	}
	text, _, err := transform.Bytes(decoder, data)
	if err != nil {
		return nil, err
	}
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, ErrBinary
	}
	if bytes.IndexByte(text, '\r') >= 0 {
		text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	_, sound, err := transform.Bytes(encoding.UTF8Validator, text)
	if err == nil && from != encoding.Nop { // a decoder writes U+FFFD for what it cannot read
		sound = bytes.IndexRune(text, utf8.RuneError)
	}
	if sound >= 0 && sound < len(text) {
		return nil, fmt.Errorf("line %d is not %s: %w", 1+bytes.Count(text[:sound], []byte("\n")), name, ErrEncoding)
	}
	return text, nil
}
