package catalog

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	marked "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"
)

// decode returns a file as UTF-8 with LF line ends.
func decode(data []byte, name string) (_ string, err error) {
	from := encoding.Nop
	if name != "" {
		if from, err = htmlindex.Get(name); err != nil {
			return "", fmt.Errorf("--encoding %.40q is unknown: use a name such as windows-1252 or shift_jis", name)
		}
	}
	text, _, err := transform.String(marked.BOMOverride(from.NewDecoder()), string(data))
	switch {
	case strings.HasPrefix(text, "PK\x03\x04"), strings.Contains(text, "\x00"):
		return "", errors.New("this is a workbook, or other data that is not UTF-8 text: save it as CSV in UTF-8")
	case err != nil || !utf8.ValidString(text):
		return "", errors.New("the file is not UTF-8: save it so, or name its encoding, as in --encoding windows-1252")
	case strings.TrimSpace(text) == "":
		return "", errors.New("the file is empty")
	}
	return strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(text), nil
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

var (
	entity    = regexp.MustCompile(`&(amp;)*#?\w+;`)
	emphasis  = regexp.MustCompile(`</?(b|i|em|strong|span|sup|small)( [^<>]*)?>`)
	lineBreak = regexp.MustCompile(`<br ?/?>`)
)

// plainLine is Tidy for a title, in which shops write & as &amp; but < as it is.
func plainLine(text string) string {
	text = emphasis.ReplaceAllString(lineBreak.ReplaceAllString(text, " "), "")
	return Tidy(entity.ReplaceAllStringFunc(text, func(escaped string) string {
		return html.UnescapeString(html.UnescapeString(escaped)) // some escape it twice
	}))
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
