package catalog

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	utf16 "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/unicode/norm"
)

// decode returns a file as UTF-8 with LF line ends.
func (im *importer) decode(data []byte) (string, error) {
	if bytes.HasPrefix(data, []byte("PK\x03\x04")) || bytes.HasPrefix(data, []byte("\xd0\xcf\x11\xe0")) {
		return "", errors.New("this is a workbook or an archive: save the sheet as CSV")
	}
	from, err := im.encodingOf(data)
	if err == nil && from != nil {
		data, err = from.NewDecoder().Bytes(data)
	}
	if err != nil {
		return "", err
	}
	if first, _, _ := bytes.Cut(data, []byte("\n")); bytes.IndexByte(first, 0) >= 0 { // later, it may pad a cell
		return "", errors.New("this is not a text file: export the catalogue as CSV")
	}
	text := strings.TrimLeft(string(data), "\ufeff")
	text = strings.TrimRight(text, "\x1a") // the end-of-file mark of DOS
	if strings.TrimSpace(text) == "" {
		return "", errors.New("the file is empty")
	}
	return strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(text), nil
}

// encodingOf returns nil for UTF-8.
func (im *importer) encodingOf(data []byte) (encoding.Encoding, error) {
	if im.Encoding != "" {
		named, err := htmlindex.Get(im.Encoding)
		if err != nil {
			return nil, fmt.Errorf("--encoding %.40q is unknown: use a name such as windows-1250, macintosh or shift_jis", im.Encoding)
		}
		return named, nil
	}
	// Without a byte order mark, a wide encoding shows in the zeros beside its first character.
	head := string(data[:min(len(data), 4)]) + "...."
	switch {
	case head[2:4] == "\x00\x00" && head[0] != 0:
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM), nil
	case head[:2] == "\x00\x00":
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM), nil
	case head[:2] == "\xff\xfe" || head[1] == 0:
		return utf16.UTF16(utf16.LittleEndian, utf16.IgnoreBOM), nil
	case head[:2] == "\xfe\xff" || head[0] == 0:
		return utf16.UTF16(utf16.BigEndian, utf16.IgnoreBOM), nil
	case utf8.Valid(data):
		return nil, nil
	}
	// Western text has few accents in a row, and none of the five bytes that Windows-1252 leaves out.
	run := 0
	for i, b := range data {
		if run++; b < utf8.RuneSelf {
			run = 0
		}
		if run > 3 || strings.IndexByte("\x81\x8d\x8f\x90\x9d", b) >= 0 {
			return nil, fmt.Errorf("line %d is neither UTF-8 nor Windows-1252: name the encoding, as in --encoding shift_jis",
				1+bytes.Count(data[:i], []byte("\n")))
		}
	}
	im.note("The file is not UTF-8, so it was read as Windows-1252. If its accents look wrong, pass --encoding.")
	return charmap.Windows1252, nil
}

var colourCode = regexp.MustCompile(`\x1b\[[\d;]*[A-Za-z]`)

// Tidy makes one line of a text, with no character that could steer a terminal.
func Tidy(text string) string {
	if strings.Contains(text, "\x1b") {
		text = colourCode.ReplaceAllString(text, "")
	}
	return strings.Join(strings.FieldsFunc(norm.NFC.String(text), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == '\ufeff' || r == '\u200b'
	}), " ")
}

// plainText returns what a reader would see of a description in HTML.
func plainText(markup string) string {
	markup = strings.ReplaceAll(markup, `\n`, " ") // as WooCommerce writes a line break
	if !strings.ContainsAny(markup, "<&") {
		return Tidy(markup)
	}
	var text strings.Builder
	hidden := false
	for tokens := html.NewTokenizer(strings.NewReader(markup)); ; {
		switch kind := tokens.Next(); kind {
		case html.ErrorToken:
			return Tidy(text.String())
		case html.TextToken:
			if !hidden {
				text.Write(tokens.Text())
			}
		default:
			name, _ := tokens.TagName()
			hidden = kind == html.StartTagToken && oneOf(string(name), "script|style")
			if !oneOf(string(name), "a|b|i|u|em|strong|span") {
				text.WriteByte(' ')
			}
		}
	}
}

// oneOf reports whether word is in a list joined by bars.
func oneOf(word, list string) bool {
	for item := range strings.SplitSeq(list, "|") {
		if item == word {
			return true
		}
	}
	return false
}
