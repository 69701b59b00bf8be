package jsonx

import (
	"strings"
	"unicode/utf8"
)

// ValidText replaces bytes that are not UTF-8, so that text reads back from JSON as it was written.
func ValidText(text string) string {
	if utf8.ValidString(text) { // ten times as fast as what follows
		return text
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// Cut returns at most the first n bytes of text, never parting a character.
func Cut(text string, n int) string {
	if len(text) <= n {
		return text
	}
	for n > 0 && !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:max(n, 0)]
}

// Clip is like [Cut], and marks a cut with an ellipsis.
func Clip(text string, n int) string {
	if len(text) <= n {
		return text
	}
	return Cut(text, n) + "…"
}
