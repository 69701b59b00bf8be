// Package jsonx handles JSON as text, so that numbers stay exact and objects keep their order.
package jsonx

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// MaxDepth is the deepest nesting accepted from outside.
const MaxDepth = 128

// maxExponent keeps a number such as 1e999999999 from being written out, or compared, in full.
const maxExponent = 400

// ErrTooDeep reports nesting past [MaxDepth].
var ErrTooDeep = fmt.Errorf("nested deeper than the limit of %d levels", MaxDepth)

// Canonical returns the one spelling of a JSON value: no spaces, keys sorted, and numbers in plain
// decimal with no needless zeros. It refuses a repeated key, which two readers could take differently.
//
// Ledger keys are hashes of this form, so it must never change.
func Canonical(text string) (string, error) { return rewrite(text, true) }

// Normal is like [Canonical], but keeps the order of keys.
func Normal(text string) (string, error) { return rewrite(text, false) }

func rewrite(text string, sorted bool) (string, error) {
	if err := Check(text); err != nil {
		return "", err
	}
	// Escapes can treble a text. Only exponents do more, and a reply full of them could fill the memory.
	w := rewriter{sorted: sorted, limit: 3*len(text) + 1<<20}
	out, err := w.appendValue(make([]byte, 0, len(text)), gjson.Parse(text))
	if string(out) == text {
		return text, err // a run keeps both, so they had better be one
	}
	return string(out), err
}

// Check reports why text is not one JSON value within [MaxDepth].
func Check(text string) error {
	if TooDeep(text) {
		return ErrTooDeep
	}
	if gjson.Valid(text) {
		return nil
	}
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
		return err
	}
	return errors.New("invalid JSON")
}

// Comparable returns JSON in its canonical form, and any other text as it is.
func Comparable(text string) string {
	if value, err := Canonical(text); err == nil {
		return value
	}
	return text
}

// Valid reports whether text is one JSON value within [MaxDepth].
func Valid(text string) bool { return !TooDeep(text) && gjson.Valid(text) }

// IsObject reports whether text is a [Valid] JSON object.
func IsObject(text string) bool {
	return strings.HasPrefix(strings.TrimLeft(text, " \t\r\n"), "{") && Valid(text)
}

// TooDeep reports whether text opens more than [MaxDepth] brackets at once, outside its strings.
func TooDeep(text string) bool { return Deeper(text, MaxDepth) }

// Deeper is [TooDeep] with another limit.
func Deeper(text string, limit int) bool {
	if strings.Count(text, "[")+strings.Count(text, "{") <= limit {
		return false
	}
	depth, inString := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case inString && c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '[' || c == '{':
			if depth++; depth > limit {
				return true
			}
		case c == ']' || c == '}':
			depth--
		}
	}
	return false
}

type rewriter struct {
	sorted bool
	limit  int
}

func (w rewriter) appendValue(out []byte, v gjson.Result) ([]byte, error) {
	switch {
	case len(out) > w.limit:
		return nil, errors.New("its numbers are too long when written out")
	case v.Type == gjson.String:
		return AppendString(out, v.Str), nil
	case v.Type == gjson.Number:
		number, err := Number(v.Raw)
		return append(out, number...), err
	case v.IsObject():
		return w.appendObject(out, v)
	case v.IsArray():
		var err error
		out = append(out, '[')
		first := len(out)
		for _, item := range v.ForEach {
			if len(out) > first {
				out = append(out, ',')
			}
			if out, err = w.appendValue(out, item); err != nil {
				return nil, err
			}
		}
		return append(out, ']'), nil
	}
	return append(out, v.Raw...), nil
}

func (w rewriter) appendObject(out []byte, v gjson.Result) ([]byte, error) {
	members := make(Object, 0, 8)
	for name, value := range v.ForEach {
		members = append(members, Member{name.Str, value.Raw})
	}
	byName := members
	if !w.sorted {
		byName = slices.Clone(members)
	}
	slices.SortFunc(byName, func(a, b Member) int { return strings.Compare(a.Name, b.Name) })
	var err error
	out = append(out, '{')
	for i, m := range members {
		if i > 0 {
			if byName[i].Name == byName[i-1].Name {
				return nil, fmt.Errorf("the key %.60q appears twice", byName[i].Name)
			}
			out = append(out, ',')
		}
		out = append(AppendString(out, m.Name), ':')
		if out, err = w.appendValue(out, gjson.Parse(m.Value)); err != nil {
			return nil, err
		}
	}
	return append(out, '}'), nil
}

// Number writes a JSON number in plain decimal, exactly: 1.0, 1e0 and 10e-1 all give 1.
func Number(raw string) (string, error) {
	if len(raw) > 2*maxExponent {
		return "", fmt.Errorf("the number %.20s... has too many digits", raw)
	}
	if !strings.ContainsAny(raw, ".eE") && raw != "-0" {
		return raw, nil
	}
	mantissa, exponent := raw, 0
	if i := strings.IndexAny(raw, "eE"); i >= 0 {
		var err error
		if exponent, err = strconv.Atoi(raw[i+1:]); err != nil || exponent > maxExponent || exponent < -maxExponent {
			return "", fmt.Errorf("the number %.40s is out of range", raw)
		}
		mantissa = raw[:i]
	}
	mantissa, negative := strings.CutPrefix(mantissa, "-")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits, point := whole+fraction, len(whole)+exponent
	if point < 0 {
		digits, point = strings.Repeat("0", -point)+digits, 0
	}
	digits += strings.Repeat("0", max(0, point-len(digits)))
	number := strings.TrimLeft(digits[:point], "0")
	if number == "" {
		number = "0"
	}
	if fraction = strings.TrimRight(digits[point:], "0"); fraction != "" {
		number += "." + fraction
	}
	if negative && number != "0" {
		number = "-" + number
	}
	return number, nil
}
