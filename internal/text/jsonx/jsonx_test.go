package jsonx

import (
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestCanonical(t *testing.T) {
	for text, want := range map[string]string{
		` { "b" : [1.0, 1e2, -0, 0.10, 15E-4, -0.0e5], "a" : {"z":null,"y":true} } `: `{"a":{"y":true,"z":null},"b":[1,100,0,0.1,0.0015,0]}`,
		`9007199254740993`:                   `9007199254740993`,
		`0.1000000000000000055511`:           `0.1000000000000000055511`,
		`"\u00e9\/\u003c\t\n\ud83c\udf81"`:   `"é/<\u0009\n🎁"`,
		`{"a":1,"\u0061":2}`:                 `error: the key "a" appears twice`,
		`1e401`:                              `error: the number 1e401 is out of range`,
		`{"a":1} {}`:                         `error: invalid character '{' after top-level value`,
		strings.Repeat("[", 129):             `error: nested deeper than the limit of 128 levels`,
		`"` + strings.Repeat("[", 200) + `"`: `"` + strings.Repeat("[", 200) + `"`,
	} {
		got, err := Canonical(text)
		if err != nil {
			got = "error: " + err.Error()
		}
		if got != want {
			t.Errorf("Canonical(%.60s) = %s, want %s", text, got, want)
		}
	}
	if got, _ := Normal(`{"b":1.50, "a":2}`); got != `{"b":1.5,"a":2}` {
		t.Errorf("Normal gave %s", got)
	}
}

// exact makes numbers comparable by value.
func exact(value any) any {
	switch v := value.(type) {
	case json.Number:
		r, _ := new(big.Rat).SetString(string(v))
		return [1]string{r.String()}
	case []any:
		for i := range v {
			v[i] = exact(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = exact(v[key])
		}
	}
	return value
}

func FuzzCanonicalKeepsTheValue(f *testing.F) {
	for _, seed := range []string{`{"b":[1.50,-2e-3,"\u00e9\n"],"a":null}`, `120E+2`, `[[],{}]`, `"\\"`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		canonical, err := Canonical(text)
		if err != nil {
			return
		}
		if again, err := Canonical(canonical); again != canonical || !json.Valid([]byte(canonical)) {
			t.Fatalf("%q gave %q, and then %q, %v", text, canonical, again, err)
		}
		if text == ValidText(text) && !strings.Contains(strings.ToLower(text), `\ud`) {
			var want any
			decoder := json.NewDecoder(strings.NewReader(text))
			decoder.UseNumber()
			if err := decoder.Decode(&want); err != nil || !reflect.DeepEqual(exact(want), exact(Decode(canonical))) {
				t.Fatalf("%q became %q (%v)", text, canonical, err)
			}
		}
	})
}

func TestSelect(t *testing.T) {
	const value = `{"gifts":[{"id":"a","tags":["x"]},{"id":7.0},{"id":null}],"id":"top"}`
	for path, want := range map[string]string{
		"gifts[].id":    "[{gifts[0].id a} {gifts[1].id 7}]",
		"$.gifts[*].id": "[{gifts[0].id a} {gifts[1].id 7}]",
		"gifts.id":      "[{gifts[0].id a} {gifts[1].id 7}]",
		"gifts[].tags":  "[{gifts[0].tags[0] x}]",
		"id[]":          "[{id top}]",
		"id.deeper":     "[]",
		"":              "error",
		"gifts[0].id":   "error",
		"gifts.[].id":   "error",
	} {
		got := "error"
		if p, err := ParsePath(path); err == nil {
			got = fmt.Sprint(p.Select(value))
		}
		if got != want {
			t.Errorf("%q selects %s, want %s", path, got, want)
		}
	}
}

func TestCutKeepsCharactersWhole(t *testing.T) {
	if got := Cut("añb", 2) + Clip("añb", 3) + Clip("añb", 4); got != "aañ…añb" {
		t.Errorf("got %q", got)
	}
}

func TestEveryByteIsEscapedAlikeAtEveryPlace(t *testing.T) {
	for _, filler := range []string{"a", " ", "#", "]", "\x80", "\xff"} {
		for c := range 256 {
			alone := string(AppendEscaped(nil, string([]byte{byte(c)})))
			for at := range 17 {
				before, after := strings.Repeat(filler, at), strings.Repeat(filler, 16-at)
				text, want := before+string([]byte{byte(c)})+after, before+alone+after
				if got := AppendEscaped(nil, text); string(got) != want || EscapedLen(text) != len(want) {
					t.Fatalf("%q became %q, said to have %d bytes", text, got, EscapedLen(text))
				}
			}
		}
	}
}

func FuzzQuote(f *testing.F) {
	for _, seed := range []string{"", "a\"\\\n\t\x00\x1f\x7f", "ñ🐎\u2028\uFFFD", "\xff\xc3", "\xed\xa0\x80"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var got string
		quoted := Quote(text)
		if err := json.Unmarshal([]byte(quoted), &got); err != nil || !utf8.ValidString(quoted) || got != strings.ToValidUTF8(text, "\uFFFD") {
			t.Errorf("%q became %s: %v", text, quoted, err)
		}
	})
}
