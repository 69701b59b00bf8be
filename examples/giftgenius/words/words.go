// Package words reduces English and Spanish text to terms, so that a search, a taboo and a product agree
// whatever their case, accents or endings.
package words

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Fold returns text in lower case and without accents.
func Fold(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(text)
	}
	return strings.Map(func(r rune) rune {
		switch {
		case r >= 0x300 && r <= 0x36f, unicode.Is(unicode.Cf, r): // accents, and marks that take no space
			return -1
		case r == 'ø':
			return 'o'
		case r == 'ł':
			return 'l'
		}
		return r
	}, norm.NFKD.String(cases.Fold().String(text)))
}

// Split returns the folded words of a text. They hold only letters, digits and their marks.
func Split(text string) []string {
	return strings.FieldsFunc(Fold(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) })
}

// Terms returns the distinct stems of a text's words, in order.
func Terms(text string) (terms []string) {
	all := Split(text)
	seen := make(map[string]bool, len(all))
	for _, word := range all {
		if term := Stem(word); !seen[term] {
			seen[term], terms = true, append(terms, term)
		}
	}
	return slices.Clip(terms)
}

// Stem drops a folded word's ending: gardens, gardener and gardening all give garden; flores gives flor.
func Stem(word string) string {
	switch n := len(word); {
	case n <= 3 || strings.HasSuffix(word, "ss"):
		return word
	case strings.HasSuffix(word, "xes"):
		word = word[:n-2]
	case word[n-1] == 's':
		word = word[:n-1]
	}
	for _, ending := range []string{"ing", "er"} {
		if root, ok := strings.CutSuffix(word, ending); ok && len(root) >= 3 {
			if word = root; len(root) == 3 {
				word += "e" // gaming and gamer give game
			}
			break
		}
	}
	if n := len(word); n > 4 && word[n-1] == 'e' {
		word = word[:n-1]
	}
	switch n := len(word); {
	case n > 3 && word[n-1] == 'y':
		return word[:n-1] + "i" // as candies does
	case n > 3 && word[n-1] == 'z':
		return word[:n-1] + "c" // as nueces does
	}
	return word
}
