package jsonx

import (
	"math/bits"
	"slices"

	"github.com/tidwall/gjson"
)

// Quote returns text as a JSON string.
func Quote(text string) string { return string(AppendString(nil, text)) }

// Unquote returns the content of a JSON string, and any other text as it is.
func Unquote(text string) string {
	if v := gjson.Parse(text); v.Type == gjson.String {
		return v.Str
	}
	return text
}

// AppendString appends text as a JSON string, escaping only what JSON requires.
func AppendString(out []byte, text string) []byte {
	out = append(slices.Grow(out, len(text)+2), '"')
	return append(AppendEscaped(out, ValidText(text)), '"')
}

// AppendEscaped appends the inside of a JSON string. Valid text may be cut anywhere, and escaped in pieces.
func AppendEscaped(out []byte, text string) []byte {
	const hex = "0123456789abcdef"
	for {
		i := plainPrefix(text)
		if out = append(out, text[:i]...); i == len(text) {
			return out
		}
		switch c := text[i]; c {
		case '"', '\\':
			out = append(out, '\\', c)
		case '\n':
			out = append(out, '\\', 'n')
		default:
			out = append(out, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
		text = text[i+1:]
	}
}

// EscapedLen returns the number of bytes that [AppendEscaped] adds.
func EscapedLen(text string) int {
	size := len(text)
	for i := plainPrefix(text); i < len(text); i = plainPrefix(text) {
		if c := text[i]; c >= ' ' || c == '\n' {
			size++
		} else {
			size += len(`u0000`)
		}
		text = text[i+1:]
	}
	return size
}

// plainPrefix counts the bytes before the first that needs an escape. A whole history passes here at each step, so
// it tests eight at a time: subtracting borrows into the top bit of the first byte that is too small.
func plainPrefix(text string) (n int) {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	for ; len(text)-n >= 8; n += 8 {
		b := text[n : n+8]
		word := uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
			uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
		control, quote, backslash := word-ones*' ', (word^ones*'"')-ones, (word^ones*'\\')-ones
		if found := (control | quote | backslash) &^ word & tops; found != 0 {
			return n + bits.TrailingZeros64(found)/8
		}
	}
	for n < len(text) && text[n] >= ' ' && text[n] != '"' && text[n] != '\\' {
		n++
	}
	return n
}
