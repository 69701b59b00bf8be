package yamlx

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

func TestValuesKeepTheirOrderAndDigits(t *testing.T) {
	for text, want := range map[string]string{
		"{z: 007, a: +1415, n: 1.50, big: 12345678901234567890123}": `{"z":"007","a":"+1415","n":1.50,"big":12345678901234567890123}`,
		"[True, ~, NO, '1', !!str 2, 2024-01-01, {1: }]":            `[true,null,"NO","1","2","2024-01-01",{"1":null}]`,
		"- &a {x: 1, y: 2}\n- {w: 0, <<: [*a, {x: 5}], y: 3}":       `[{"x":1,"y":2},{"w":0,"x":1,"y":3}]`,
		`{"<<": "\ud83c\udf81", "n": [1e40]}`:                       `{"<<":"🎁","n":[1e40]}`,
		"# nothing":                                                 `null`,
	} {
		if root, err := One(text, 1<<20); err != nil || JSON(root) != want {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestAValueThatYAMLCutsIsAFault(t *testing.T) {
	for text, want := range map[string]string{
		"{d: El año, en dos, o más, n: 1}":         `1 {"d":"El año, en dos, o más","n":1}`,
		"a:\n  {max: 1,000,\n  d: x, y\n }":        `2 {"a":{"max":"1, 000","d":"x, y"}}`,
		"d: Refund order #12 at once":              `1 {"d":"Refund order #12 at once"}`,
		"{é: x, b: , c: 1, d:\n}":                  `0 {"é":"x","b":null,"c":1,"d":null}`,
		"d: Where is #W2378?\ne: Find #A-7":        `2 {"d":"Where is #W2378?","e":"Find #A-7"}`,
		"id: #W2378\nn: #1 of two\n  a: 1\nm: # 1": `1 {"id":"#W2378","n":{"a":1},"m":null}`,
		"$ref: #/a/b":                  `1 {"$ref":"#/a/b"}`,
		"{a, b}":                       `0 {"a":null,"b":null}`,
		"{a: x, b: '', c: [y, z],}":    `0 {"a":"x","b":"","c":["y","z"]}`,
		"a: 5s #30s\nb: Two words # 2": `0 {"a":"5s","b":"Two words"}`,
	} {
		documents, faults := Parse(text, 1<<20)
		if got := fmt.Sprint(len(faults), " ", JSON(documents[0].Root)); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestHostileTextIsRefusedInLittleMemory(t *testing.T) {
	bomb, chain := "a0: &a0 [x, x]\n", "a0: &a0 [x]\n"
	for i := 1; i < 200; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [*a%d, *a%[3]d]\n", i, i, i-1)
		chain += fmt.Sprintf("a%d: &a%d [*a%d]\n", i, i, i-1)
	}
	for text, want := range map[string]string{
		strings.Repeat("[", 100_000):                              "depth limit",
		strings.Repeat("[", 50_000) + strings.Repeat("]", 50_000): "depth limit",
		strings.Repeat("{a: ", 25_000):                            "depth limit",
		strings.Repeat("- ", 50_000):                              "depth limit",
		chain:                                                     "depth limit",
		bomb:                                                      "over the limit of 1 MB",
		"&a [*a]":                                                 "its own anchor",
		"a: 1\na: 2":                                              `line 2: duplicate key "a"`,
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := One(text, 1<<20)
		runtime.ReadMemStats(&after)
		if spent := after.TotalAlloc - before.TotalAlloc; !strings.Contains(fmt.Sprint(err), want) || spent > 2<<20 {
			t.Errorf("%.20q: got %v after allocating %d bytes, want %s", text, err, spent, want)
		}
	}
}

func TestDecodeNamesAnUnknownKey(t *testing.T) {
	var into struct{ Known int }
	err := Decode("known: 1\nother: 2", 1<<20, &into)
	if fmt.Sprint(err) != `[2:1] unknown field "other"` {
		t.Errorf("got %v", err)
	}
}

func FuzzQuoteReadsBack(f *testing.F) {
	for _, text := range []string{"", "a/b", "No", "1.0", "a: b", "\x00\u2028é", "-", "~"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		root, err := One("a: "+Quote(text), 1<<30)
		if n := Member(root, "a"); err != nil || n.ShortTag() != "!!str" || n.Value != strings.ToValidUTF8(text, "\uFFFD") {
			t.Errorf("%q was written as %s: %v", text, Quote(text), err)
		}
	})
}
