package httpcall

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/internal/text/charset"
	"github.com/estribo-go/estribo/internal/text/htmltext"
	"github.com/estribo-go/estribo/internal/text/jsonx"
	"github.com/estribo-go/estribo/internal/text/textfile"
	"github.com/estribo-go/estribo/llm"
)

const (
	maxResult  = 32 << 20
	maxExcerpt = 2000
	// excerptRead is well past maxExcerpt, so that a secret that straddles the cut is scrubbed whole, and a page's
	// words are reached behind its styles and images.
	excerptRead = 1 << 20
)

// result turns a 2xx response into a tool's result. For a write the status is what counts: its effect
// happened, whatever became of the body.
func result(res *http.Response, write bool, hide *scrubber) (estribo.Content, error) {
	content, fault := read(res, write)
	switch {
	case fault != "" && !write:
		return content, estribo.Feedback("the server's answer " + fault)
	case fault != "":
		content.Text = fmt.Sprintf("The call succeeded (%s), but the server's answer %s.", statusLine(res), fault)
	case content.Text == "":
		content.Text = fmt.Sprintf("The call succeeded (%s), with an empty answer.", statusLine(res))
	default:
		content.Text = hide.result(content.Text)
	}
	content.Status = res.StatusCode
	return content, nil
}

func read(res *http.Response, write bool) (content estribo.Content, fault string) {
	const tooLarge = "is over the limit of 32 MB"
	if res.Request != nil && res.Request.Method == http.MethodHead {
		return content, ""
	}
	if res.ContentLength > maxResult {
		return content, tooLarge
	}
	data, err := readUpTo(res, maxResult+1)
	switch {
	case len(data) > maxResult:
		return content, tooLarge
	case err != nil:
		return content, "was cut off"
	}
	if image := Image(data); image != nil && !utf8.Valid(data) {
		return estribo.Content{Text: "The answer is an image.", Media: []llm.Media{*image}}, ""
	}
	text, err := decode(data, res.Header.Get("Content-Type"))
	switch {
	case errors.Is(err, textfile.ErrBinary):
		return content, fmt.Sprintf("is neither text nor an image (%d bytes of %s)", len(data), http.DetectContentType(data))
	case err != nil && !write: // a write's answer cannot be asked for again, and its ids can still be read
		return content, "is not UTF-8, and the server must name its charset in Content-Type"
	}
	return estribo.Content{Text: text}, ""
}

// Image returns nil unless data is one that models take. Providers refuse a whole request over an image whose type is
// wrong, so the data decides.
func Image(data []byte) *llm.Media {
	if kind := http.DetectContentType(data); slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, kind) {
		return &llm.Media{Type: kind, Data: data}
	}
	return nil
}

// readUpTo also unzips what a server compressed without being asked.
func readUpTo(res *http.Response, limit int64) ([]byte, error) {
	var body io.Reader = res.Body
	if encoding := strings.ToLower(res.Header.Get("Content-Encoding")); encoding == "gzip" || encoding == "x-gzip" {
		unzipped, err := gzip.NewReader(body)
		if errors.Is(err, io.EOF) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		body = unzipped
	}
	return io.ReadAll(io.LimitReader(body, limit))
}

// decode returns data as UTF-8, with U+FFFD for what cannot be read. That is an error too where the encoding is not
// known: JSON's is, so one bad byte in a record does not lose the rest.
func decode(data []byte, contentType string) (string, error) {
	if bytes.HasPrefix(data, []byte("%PDF-")) {
		return "", textfile.ErrBinary
	}
	if utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 && bytes.IndexByte(data, '\x1b') < 0 {
		return strings.TrimPrefix(string(data), "\ufeff"), nil // with its own line ends
	}
	name := charset.Declared(contentType, data)
	text, err := charset.Decode(data, name)
	if err == nil || errors.Is(err, textfile.ErrBinary) {
		return string(text), err
	}
	if from, unknown := charset.Lookup(name); unknown == nil && (name != "" || json.Valid(data)) {
		data, err = from.NewDecoder().Bytes(data)
	}
	return jsonx.ValidText(string(data)), err
}

// failureText returns the start of a failure's body; of a page, its text.
func failureText(res *http.Response, hide *scrubber) string {
	data, _ := readUpTo(res, excerptRead)
	kind := res.Header.Get("Content-Type")
	text, _ := decode(data, kind) // any of it is better than none
	if !isPage(text, kind) {
		return jsonx.Unescape(text)
	}
	if seen, _ := htmltext.Text(hide.failure(text)); seen != "" { // scrubbed first, since a table's signs are escaped
		return seen
	}
	return text
}

// isPage goes by the content too, since PHP calls anything HTML, and proxies may name no type.
func isPage(text, contentType string) bool {
	return strings.HasPrefix(strings.TrimSpace(text), "<") && strings.Contains(strings.ToLower(contentType), "html") ||
		strings.HasPrefix(http.DetectContentType([]byte(text)), "text/html")
}
