package httptool

import (
	"errors"
	"fmt"
	"strings"
)

// template is fixed text with places for arguments.
type template []part

// part is fixed text, or else the name of an argument.
type part struct{ text, field string }

var errBrace = errors.New("a brace is not part of a {field}: write {{ or }} for the character itself")

func parseTemplate(text string) (t template, err error) {
	for text != "" {
		switch at := strings.IndexAny(text, "{}"); {
		case at < 0:
			return t.plus(text), nil
		case at > 0:
			t, text = t.plus(text[:at]), text[at:]
		case strings.HasPrefix(text, "{{"), strings.HasPrefix(text, "}}"):
			t, text = t.plus(text[:1]), text[2:]
		default:
			field, rest, closed := strings.Cut(text[1:], "}")
			if text[0] == '}' || !closed || field == "" || strings.ContainsAny(field, `{"`) {
				return nil, errBrace
			}
			t, text = append(t, part{field: field}), rest
		}
	}
	return t, nil
}

func (t template) plus(text string) template {
	if last := len(t) - 1; last >= 0 && t[last].field == "" {
		t[last].text += text
		return t
	}
	return append(t, part{text: text})
}

// split parts a template at each separator in its fixed text, into at most n pieces if n is positive.
func (t template) split(separator string, n int) []template {
	pieces := []template{nil}
	for _, p := range t {
		for p.field == "" && len(pieces) != n {
			before, after, found := strings.Cut(p.text, separator)
			if !found {
				break
			}
			pieces[len(pieces)-1] = pieces[len(pieces)-1].plus(before)
			pieces, p.text = append(pieces, nil), after
		}
		pieces[len(pieces)-1] = append(pieces[len(pieces)-1], p)
	}
	return pieces
}

func (t template) fields() (names []string) {
	for _, p := range t {
		if p.field != "" {
			names = append(names, p.field)
		}
	}
	return names
}

func (t template) render(value func(field string) string) string {
	var out strings.Builder
	for _, p := range t {
		if out.WriteString(p.text); p.field != "" {
			out.WriteString(value(p.field))
		}
	}
	return out.String()
}

func (t template) String() string {
	return t.render(func(field string) string { return "{" + field + "}" })
}

// forURL percent-encodes what a URL cannot hold in the fixed text. Given a path with one such character,
// net/url would encode all of it afresh, and so turn an argument's %2F back into a slash.
func (t template) forURL() template {
	for i, p := range t {
		var out strings.Builder
		for at, c := range []byte(p.text) {
			escape := c == '%' && at+2 < len(p.text) && strings.Trim(p.text[at+1:at+3], "0123456789abcdefABCDEF") == ""
			if escape || c > ' ' && c < 0x7f && !strings.ContainsRune("\"%<>\\^`{|}", rune(c)) {
				out.WriteByte(c)
			} else {
				fmt.Fprintf(&out, "%%%02X", c)
			}
		}
		t[i].text = out.String()
	}
	return t
}
