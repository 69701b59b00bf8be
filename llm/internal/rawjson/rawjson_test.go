package rawjson

import (
	"encoding/json"
	"testing"
	"unicode/utf8"
)

func FuzzQuote(f *testing.F) {
	for _, seed := range []string{"", "a\"\\\n\t\x00\x1f\x7f", "ñ🐎\u2028\uFFFD", "\xff\xc3", "\xed\xa0\x80"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var got string
		quoted := Quote(text)
		if err := json.Unmarshal([]byte(quoted), &got); err != nil || !utf8.ValidString(quoted) || got != string([]rune(text)) {
			t.Errorf("%q became %s: %v", text, quoted, err)
		}
	})
}

func TestMergeKeepsOrderAndDigits(t *testing.T) {
	o := Parse(`{"z":1.50,"gone":1,"deep":{"b":1,"a":2},"list":[1]}`)
	o.Merge(`{"gone":null,"deep":{"a":null,"c":3},"list":[2],"new":{"const":null}}`)
	if got, want := o.String(), `{"z":1.50,"deep":{"b":1,"c":3},"list":[2],"new":{"const":null}}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
