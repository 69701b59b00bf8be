// Package rawjson writes and edits JSON as text. Keys keep their order and numbers their digits: the
// order of a schema's properties is the order in which a model writes them.
package rawjson

import (
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// MaxDepth is the deepest nesting that is read.
const MaxDepth = 128

// AppendString appends s as a JSON string. Invalid UTF-8 becomes U+FFFD, as in encoding/json.
func AppendString(b []byte, s string) []byte {
	const hex = "0123456789abcdef"
	b = append(b, '"')
	start := 0
	for i := 0; i < len(s); {
		c := s[i]
		if c >= ' ' && c < utf8.RuneSelf && c != '"' && c != '\\' {
			i++
			continue
		}
		if c >= utf8.RuneSelf {
			if _, size := utf8.DecodeRuneInString(s[i:]); size > 1 {
				i += size
				continue
			}
		}
		b = append(b, s[start:i]...)
		switch {
		case c == '"' || c == '\\':
			b = append(b, '\\', c)
		case c == '\n':
			b = append(b, '\\', 'n')
		case c < ' ':
			b = append(b, '\\', 'u', '0', '0', hex[c>>4], hex[c&0xf])
		default:
			b = append(b, "\uFFFD"...)
		}
		i++
		start = i
	}
	return append(append(b, s[start:]...), '"')
}

// Quote returns s as a JSON string.
func Quote(s string) string {
	return string(AppendString(make([]byte, 0, len(s)+16), s))
}

// List returns a JSON array of values that are already JSON.
func List(values []string) string { return "[" + strings.Join(values, ",") + "]" }

// Strings returns a JSON array of strings.
func Strings(values []string) string {
	quoted := make([]string, len(values))
	for i, v := range values {
		quoted[i] = Quote(v)
	}
	return List(quoted)
}

// TooDeep reports whether text nests beyond [MaxDepth]. It comes before any recursive parser.
func TooDeep(text string) bool {
	if strings.Count(text, "{")+strings.Count(text, "[") <= MaxDepth {
		return false
	}
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '{' || c == '[':
			if depth++; depth > MaxDepth {
				return true
			}
		case c == '}' || c == ']':
			depth--
		}
	}
	return false
}

// Valid reports whether text is one JSON value within [MaxDepth].
func Valid(text string) bool { return !TooDeep(text) && gjson.Valid(text) }

// IsObject reports whether text is a [Valid] JSON object.
func IsObject(text string) bool {
	return strings.HasPrefix(strings.TrimLeft(text, " \t\r\n"), "{") && Valid(text)
}

// Each calls do for every element of an array, and not at all for any other value.
func Each(array gjson.Result, do func(gjson.Result)) {
	if array.IsArray() {
		array.ForEach(func(_, element gjson.Result) bool {
			do(element)
			return true
		})
	}
}

// Members calls do for every member of an object, and not at all for any other value.
func Members(object gjson.Result, do func(key string, value gjson.Result)) {
	if object.IsObject() {
		object.ForEach(func(key, value gjson.Result) bool {
			do(key.Str, value)
			return true
		})
	}
}
