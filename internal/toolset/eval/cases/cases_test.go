package cases

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/estribo-go/estribo/internal/dev/testenv"
	"github.com/estribo-go/estribo/internal/text/schema"
)

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func read(t *testing.T, name, text string) *Set {
	t.Helper()
	set, err := Read(write(t, t.TempDir(), name, text), "", "windows-1252")
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func brief(set *Set) string {
	var lines []string
	for _, c := range set.Cases {
		line := c.Input
		for _, call := range c.Calls {
			line += " > " + call.Tool + string(call.Arguments)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func TestEveryFormatGivesTheSameCases(t *testing.T) {
	const want = "¿Dónde está, ya?" + ` > track{"id":"007"}` + "\nA 12\" pan > search\nHi"
	const a, b, c = `{"input": "¿Dónde está, ya?", "tool": "track", "arguments": {"id": "007"}}`, `{"input": "A 12\" pan", "tool": "search"}`, `{"input": "Hi", "tool": null}`
	const list = "- {input: '¿Dónde está, ya?', tool: track, arguments: {id: 007}}\n- input: A 12\" pan\n  tool: search\n- input: >-\n    Hi\n  tool:\n"
	for name, text := range map[string]string{
		"plain.jsonl":    a + "\n" + b + "\n" + c,
		"windows.jsonl":  "\ufeff// ours\r\n" + a + ",\r\n\r\n# two\r\n" + b + "\r\n" + c + "\r\n\x1a",
		"chat.jsonl":     "```jsonl\n" + a + "\n" + b + "\n" + c + "\n```\n",
		"list.json":      "[\n" + a + ",\n" + b + ",\n" + c + "]",
		"drafted.json":   `{"cases": [` + a + "," + b + "," + c + "]}",
		"logged.jsonl":   `{"prompt": "¿Dónde está, ya?", "expected_tool": "track", "arguments": "{\"id\": \"007\"}"}` + b + `{"input": "Hi", "tool": "none", "arguments": {}}`,
		"list.yaml":      "# ours\n" + list,
		"no-extension":   list,
		"anchors.yml":    "common: &track {tool: track, arguments: {id: !!str 007}}\ncases:\n- {<<: *track, input: '¿Dónde está, ya?'}\n- " + b + "\n- " + c,
		"documents.yaml": "---\n" + a + "\n---\n" + b + "\n---\n" + c + "\n---\n",
		"plain.csv":      "input,tool,arguments\n\"¿Dónde está, ya?\",track,\"{\"\"id\"\": \"\"007\"\"}\"\n\"A 12\"\" pan\",search,\nHi,,\n",
		"excel.csv":      "sep=;\r\nOur cases;;\r\n\r\n;Input ;Expected Tool;Arguments\r\n;\xbfD\xf3nde est\xe1, ya?;track;{\"id\": \"007\"}\r\n;;;\r\n;A 12\" pan; search\r\n;Hi;N/A;-\r\n",
		"pasted.tsv":     "#\ttool\tinput\targuments\n1\ttrack\t¿Dónde está, ya?\t{\"id\": \"007\"}\n2\tsearch\tA 12\" pan\n#\ttool\tinput\targuments\n3\t\tHi\n",
	} {
		t.Run(name, func(t *testing.T) {
			if got := brief(read(t, name, text)); got != want {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
		})
	}
}

func TestAFaultyFileIsRefusedWithItsLine(t *testing.T) {
	const good = `{"input": "a", "tool": null}` + "\n"
	bomb := "a0: &a0 [" + strings.Repeat("x", 1000) + "]\n"
	for i := 1; i < 10; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for _, c := range []struct{ name, text, want string }{
		{"c.jsonl", " \n", "has no cases"},
		{"c.jsonl", good + `{"input": "b", "tool": "x"` + "\n" + good, "line 2: invalid JSON"},
		{"c.jsonl", good + `{"input": "b`, "line 2: the JSON that starts here is never closed"},
		{"c.jsonl", good + `{"input": "b", "tol": "x"}`, "line 2: the case expects nothing"},
		{"c.jsonl", `{"tool": "x"}`, `needs an "input"`},
		{"c.jsonl", `{"input": "a", "tool": ["x", "y"]}`, "several calls go under"},
		{"c.jsonl", `{"input": "a", "tool": "x", "tool": "y"}`, "given twice"},
		{"c.jsonl", `{"input": "a", "tool": "x", "calls": ["y"]}`, "only one of"},
		{"c.jsonl", `{"input": "a", "tool": null, "arguments": {"a": 1}}`, "no tool that they are for"},
		{"c.jsonl", `{"input": "a", "tool": "x", "arguments": [1]}`, "must be an object"},
		{"c.jsonl", `{"input": "a", "tool": "x", "arguments": {"q": {"$regex": "("}}}`, "missing closing )"},
		{"c.jsonl", `{"input": "a", "calls": [{"tool": "x", "args": {}}]}`, `not "args"`},
		{"c.jsonl", `{"input": "a", "output": {"contain": "x"}}`, "no such check"},
		{"c.jsonl", strings.Repeat(`{"id": 1, "input": "a", "tool": null}`+"\n", 2), "also that of line 1"},
		{"c.jsonl", strings.Repeat("[", 200), "128 levels"},
		{"c.jsonl", `{"id": "multiple_1", "question": [[{"role": "user", "content": "a"}]], "function": []}`, "--answers"},
		{"c.jsonl", `{"id": "multi_turn_1", "question": [[{"role": "user", "content": "a"}], []]}`, "single-turn"},
		{"c.jsonl", `{"id": "multiple_1", "ground_truth": []}`, "file of BFCL's answers"},
		{"c.yaml", "- input: a\n  tool: x\n- input: [b\n", "line 3: invalid YAML"},
		{"c.yaml", bomb, "over the limit"},
		{"c.csv", "a,b\n1,2\n", "columns input and tool"},
		{"c.csv", "input,tool\nHello, you,x\n", "line 2: the row has more cells"},
		{"c.csv", "input,tool\na,x\nExported on Monday\n", "line 3: the row ends before"},
		{"c.csv", "input,tool\n\"a,x\nb,y\n", "line 2: a cell's quotes"},
		{"c.csv", "input,tool,arguments\na,x,{'id': 1}\n", "line 2: the column arguments must hold JSON"},
		{"c.csv", "input,tool\nma\xf1ana,x\n", "line 2 is not UTF-8: save the file as UTF-8, or name its encoding"},
		{"c.xlsx", "PK\x03\x04\x00", "save the cases as CSV"},
	} {
		if _, err := Read(write(t, t.TempDir(), c.name, c.text), "", ""); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60q gives %v, want %q", c.text, err, c.want)
		}
	}
}

func TestAMisspeltFieldIsPointedOut(t *testing.T) {
	set := read(t, "c.jsonl", `{"input": "a", "tool": "x", "argumnets": {}, "note": "fine"}`)
	if len(set.Notes) != 1 || !strings.HasSuffix(set.Notes[0], ": argumnets.") {
		t.Errorf("the notes are %q", set.Notes)
	}
}

func TestALargerSampleHoldsASmallerOne(t *testing.T) {
	var text string
	for i := range 50 {
		text += fmt.Sprintf(`{"input": "q%d", "tool": null}`, i)
	}
	small, large := read(t, "c.jsonl", text), read(t, "c.jsonl", text)
	small.Sample(5)
	large.Sample(20)
	if len(small.Cases) != 5 || len(large.Cases) != 20 || small.Cases[4].Input == "q4" {
		t.Fatalf("the samples are\n%s\nand\n%s", brief(small), brief(large))
	}
	for _, c := range small.Cases {
		if !slices.ContainsFunc(large.Cases, func(other *Case) bool { return other.ID == c.ID }) {
			t.Errorf("the larger sample lacks %s", c.Input)
		}
	}
}

func TestPatterns(t *testing.T) {
	for _, c := range []struct{ pattern, value, want string }{
		{`{"a": 1}`, `{"a": 1.0, "b": 2}`, ""},
		{`{"a": 9007199254740993}`, `{"a": 9007199254740992}`, "a should be 9007199254740993"},
		{`{"a": 1, "b": "2.50", "c": "true"}`, `{"a": "1", "b": 2.5, "c": true}`, ""},
		{`{"a": 7}`, `{"a": "007"}`, "a should be 7"},
		{`{"a": "1.10"}`, `{"a": "1.1"}`, `a should be "1.10"`},
		{`{"a": {"$contains": 1042}}`, `{"a": "A-1042"}`, ""},
		{`{"a": {"$regex": "^10"}}`, `{"a": 1042}`, ""},
		{`{"a": "an\u0303o", "b": {"$contains": "N\u0303"}}`, `{"a": "año", "b": "año"}`, ""},
		{`{"a": true}`, `{"a": false}`, "a should be true"},
		{`{"a": "x"}`, `{"a": "X"}`, `a should be "x"`},
		{`{"a": null}`, `{}`, ""},
		{`{"a": null}`, `{"a": 0}`, "a should be null"},
		{`{"a.b": {"c": [1, {"d": 2}]}}`, `{"a.b": {"c": [1, {}]}}`, "a.b.c[1].d is missing"},
		{`{"a": [1]}`, `{"a": [1, 2]}`, "a should be [1]"},
		{`{"a": {"$any": ["x", null]}}`, `{}`, ""},
		{`{"a": {"$any": ["x"]}}`, `{"a": "y"}`, `a should be {"$any": ["x"]}`},
		{`{"a": {"$contains": "SISTER"}}`, `{"a": "my sister"}`, ""},
		{`{"a": {"$contains": {"id": 2}}}`, `{"a": [{"id": 1}, {"id": 2}]}`, ""},
		{`{"a": {"$regex": "^A"}}`, `{"a": "BA"}`, `a should be {"$regex": "^A"}`},
	} {
		if got := Mismatch(c.pattern, c.value); got != c.want {
			t.Errorf("%s against %s: got %q, want %q", c.value, c.pattern, got, c.want)
		}
	}
}

func TestChecksOnAnOutput(t *testing.T) {
	const picks = `{"gifts":[{"id":"g1","title":"Trowel"}]}`
	for _, c := range []struct{ checks, output, want string }{
		{`"trowel"`, picks, ""},
		{`{"contains": ["a \"b\"", "c"]}`, `"A \"B\""`, `should contain "c"`},
		{`{"lacks": "sorry"}`, `"Sorry."`, "should not contain"},
		{`{"regex": "^Paid"}`, `"Not paid"`, "should match"},
		{`{"matches": {"gifts": {"$contains": {"id": "g1"}}}, "schema": {"required": ["gifts"]}}`, picks, ""},
		{`{"matches": {"total": 1}}`, picks, "output.total is missing"},
		{`{"schema": {"required": ["total"]}}`, picks, "does not fit the schema"},
	} {
		got := read(t, "c.jsonl", `{"input": "a", "output": `+c.checks+`}`).Cases[0].Output.Mismatch(c.output)
		if !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s against %s: got %q, want %q", c.output, c.checks, got, c.want)
		}
	}
}

func TestAFileInBFCLsFormat(t *testing.T) {
	dir := t.TempDir()
	const function = `"function": [{"name": "trip.plan", "description": "Plans.", "parameters": {"type": "dict", "optional": ["km"], "properties": ` +
		`{"type": {"type": "any"}, "km": {"type": "float"}, "stops": {"type": "tuple", "items": {"type": "dict"}}}}}]}` + "\n"
	const question = `"question": [[{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Plan it"}]], `
	write(t, dir, "possible_answer/q.json", `{"id": "multiple_1", "ground_truth": [{"trip.plan": {"type": ["By car"], "km": [5.0, ""], "stops": [[{"at": ["A", "B"]}]]}}]}`)
	set, err := Read(write(t, dir, "q.json", `{"id": "multiple_1", `+question+function+`{"id": "live_irrelevance_2", `+question+function+`{"id": "live_relevance_3", `+question+function), "", "")
	if err != nil {
		t.Fatal(err)
	}
	c := set.Cases[0]
	if want := `{"type":"object","properties":{"type":{},"km":{"type":"number"},"stops":{"type":"array","items":{"type":"object"}}}}`; string(c.Tools[0].Input) != want {
		t.Errorf("the schema is %s", c.Tools[0].Input)
	}
	if c.Input != "Plan it" || len(c.Before) != 1 || set.Cases[1].Calls != nil || set.Cases[1].Mode != Parallel || set.Cases[2].Mode != AnyCall {
		t.Errorf("the cases are %+v, %+v and %+v", c, set.Cases[1], set.Cases[2])
	}
	for arguments, want := range map[string]string{
		`{"type": "by-car", "stops": [{"at": "b"}]}`:            "",
		`{"type": "By car", "km": 5, "stops": [{"at": "A"}]}`:   "",
		`{"type": "By car", "km": "5", "stops": [{"at": "A"}]}`: `km should be one of [5.0, ""]`,
		`{"type": "By car", "stops": [{"at": "C"}]}`:            `stops should be one of [[{"at": ["A", "B"]}]]`,
		`{"stops": [{"at": "A"}]}`:                              "type is missing",
		`{"type": "By car", "stops": [{"at": "A"}], "x": 1}`:    "x should be left out",
	} {
		if got := c.Calls[0].Mismatch(arguments); got != want {
			t.Errorf("%s: got %q, want %q", arguments, got, want)
		}
	}
}

// firstChoice makes arguments out of the first value that BFCL accepts for each parameter.
func firstChoice(v gjson.Result) any {
	switch {
	case v.IsObject():
		object := map[string]any{}
		for name, options := range v.ForEach {
			if first := options.Array()[0]; first.Raw != `""` {
				object[name.Str] = firstChoice(first)
			}
		}
		return object
	case v.IsArray():
		items := []any{}
		for _, item := range v.Array() {
			items = append(items, firstChoice(item))
		}
		return items
	}
	return json.RawMessage(v.Raw)
}

func TestBFCLsOwnFiles(t *testing.T) {
	for name, want := range map[string]int{"multiple": 100, "parallel": 100, "irrelevance": 140, "live_multiple": 150} {
		set, err := Read(testenv.Data(t, "tools", "bfcl", "BFCL_v4_"+name+".json"), "", "")
		if err != nil || len(set.Cases) != want {
			t.Fatalf("%s: %v, or not %d cases", name, err, want)
		}
		for _, c := range set.Cases {
			for _, tool := range c.Tools {
				if _, err := schema.Compile(string(tool.Input)); err != nil {
					t.Errorf("%s, %s: %v", c.ID, tool.Name, err)
				}
			}
			if (name == "irrelevance") != (c.Calls == nil) {
				t.Errorf("%s expects %d calls", c.ID, len(c.Calls))
			}
			for _, call := range c.Calls {
				arguments, _ := json.Marshal(firstChoice(gjson.ParseBytes(call.Arguments)))
				if problem := call.Mismatch(string(arguments)); problem != "" {
					t.Errorf("%s refuses its own answer: %s", c.ID, problem)
				}
			}
		}
	}
}
