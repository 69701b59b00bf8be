package agentfile_test

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/estribo-go/estribo/internal/text/schema"

	"github.com/estribo-go/estribo/agentfile"
)

func TestAFileLoadsTheSameHoweverItIsSaved(t *testing.T) {
	const text = "name: a\nmodel: openai/m\ninstructions: |\n  Añade 😀\n  más/menos\nlimits: {steps: 3, tokens: 1000}\n"
	wide := func(order binary.AppendByteOrder) (out []byte) {
		for _, unit := range utf16.Encode([]rune("\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"))) {
			out = order.AppendUint16(out, unit)
		}
		return out
	}
	for name, saved := range map[string]string{
		"plain": text, "BOM": "\ufeff" + text, "CRLF": strings.ReplaceAll(text, "\n", "\r\n"),
		"UTF-16LE": string(wide(binary.LittleEndian)), "UTF-16BE": string(wide(binary.BigEndian)),
		"markers": "# about\n---\n" + text + "tools: # none yet\n...\n---\n",
		"anchors": "x-a: &a {steps: 9}\nx-b: &b {steps: 8, tokens: 1e3}\n" + strings.Replace(text, "{steps: 3, tokens: 1000}", "{<<: [*a, *b], steps: 3}", 1),
		"JSON":    "{\n\t\"$schema\": \"s.json\",\n\t\"name\":\"a\", \"model\": \"openai\\/m\",\n\t\"instructions\": \"A\\u00f1ade \\ud83d\\ude00\\nmás\\/menos\\n\",\n\t\"tools\": [], \"version\": null, \"limits\": {\"steps\": 3.0, \"tokens\": 1000}\n}",
	} {
		first := load(t, write(t, saved), env()).Agent
		for _, a := range []*agent{first, restore(t, first.Source, env()).Agent} {
			if a.Instructions != "Añade 😀\nmás/menos\n" || a.Limits.Steps != 3 || a.Limits.Tokens != 1000 || a.Version != "" {
				t.Errorf("%s: got %+v", name, a)
			}
		}
	}
}

func TestVariables(t *testing.T) {
	opts := env("A", "1", "EMPTY", "", "YAML", "x\nname: b\n${A} [\"", "T", "true")
	for written, want := range map[string]string{
		"${A}": "1", `"${A}"`: `"1"`, "${T}": "true", "${EMPTY}": `""`, "${NONE:-2.50}": "2.5", "${EMPTY:-d}": `"d"`, "${A:-${NONE}}": "1",
		"${NONE:-${A}{x}}!": `"1{x}!"`, "$${A} $A $$ ${A}": `"${A} $A $$ 1"`, "${YAML}": `"x\nname: b\n${A} [\""`,
		"2024-01-01": `"2024-01-01"`, "no": `"no"`, "0x1F": "31", "+.5": "0.5", "~": "null", "!!str 5": `"5"`, "1e-30": "0." + strings.Repeat("0", 29) + "1",
	} {
		first := load(t, write(t, head+"output:\n  schema:\n    const: "+written), opts).Agent
		equal(t, written, string(first.Output.JSON()), `{"const":`+want+`}`)
		equal(t, written+", restored", restore(t, first.Source, opts).Agent.Output, first.Output)
	}
}

// FuzzLoad holds that no text crashes the loader, and that whatever loads is restored as it was.
func FuzzLoad(f *testing.F) {
	shop, err := os.ReadFile("testdata/shop.yaml")
	must(f, err)
	f.Add(strings.NewReplacer("file: card.html", "file: a.yaml").Replace(string(shop)))
	f.Add(tool + endpoint + "    dry_run_result: [a b, 'c', ? d, {e: }, \"\\t\\x85\", -1.0, - x, \"\": 1]\n")
	f.Add(head + "tools:\n- {name: t, input: {properties: {a: {}}}, sql: {db: x.db, query: 'select :a, \"b\" /* c */'}}\n- handoff: a.yaml\ndescription: >-\n  a\n\n  b")
	f.Add(`{"name": "a", "instructions": "\ud83d\ude00", "output": {"schema": {"enum": [1e2, null, "<<"], "<<": {}}}}`)
	path := write(f, "")
	f.Fuzz(func(t *testing.T, text string) {
		// A mutation must not start a program, reach a server or read outside the folder.
		for _, word := range []string{"mcp", "openapi", "..", ": /", `"/`, "'/"} {
			if strings.Contains(strings.ToLower(text), word) {
				t.Skip()
			}
		}
		must(t, os.WriteFile(path, []byte(text), 0o600))
		opts := shopEnv()
		opts.Inspect = true
		file, err := agentfile.Load(t.Context(), path, opts)
		if err != nil {
			return
		}
		defer file.Close()
		first, second := file.Agent, restore(t, file.Agent.Source, opts).Agent
		equal(t, "source", string(second.Source), string(first.Source))
		equal(t, "texts", second.Instructions+second.Description+second.Version, first.Instructions+first.Description+first.Version)
		equal(t, "output", second.Output, first.Output)
		for i, tool := range first.Tools {
			if f, ok := tool.(*function); ok {
				f.Widget = nil
				equal(t, "tool", data(second.Tools[i]), data(tool))
			}
		}
	})
}

func TestAToolWithNoInputTakesNoArguments(t *testing.T) {
	file := load(t, write(t, head+"tools: [{name: a, effect: write, http: {url: 'http://127.0.0.1:9'}}]"), env())
	input, err := schema.Compile(string(data(file.Agent.Tools[0]).Input.JSON()))
	must(t, err)
	if input.Problems(`{}`) != nil || input.Problems(`{"discount":100}`) == nil {
		t.Error("it must take the empty object, and nothing else")
	}
}

func TestAWidgetHasALimit(t *testing.T) {
	path := write(t, head+"widget: {file: w.html}", "w.html", "")
	must(t, os.Truncate(filepath.Join(filepath.Dir(path), "w.html"), 1<<30))
	if got := refusal(t, path, env()); !strings.Contains(got, "w.html: it is over the limit of 16 MB") {
		t.Error(got)
	}
}

func TestASchemasValuesHaveItsType(t *testing.T) {
	for written, want := range map[string]string{
		"{type: string, enum: [28001, 1.10, 010, true, null]}":               `{"type":"string","enum":["28001","1.10","010","true",null]}`,
		"{type: [string, 'null'], default: 2024}":                            `{"type":["string","null"],"default":"2024"}`,
		`{type: integer, default: "${N}", maximum: "${N}"}`:                  `{"type":"integer","default":20,"maximum":20}`,
		"{type: string, maximum: 5}":                                         `{"type":"string","maximum":5}`,
		"{type: boolean, const: 'true'}":                                     `{"type":"boolean","const":true}`,
		"{type: [string, integer], enum: [1, '1']}":                          `{"type":["string","integer"],"enum":[1,"1"]}`,
		"{anyOf: [{type: string, enum: &e [1]}, {type: integer, enum: *e}]}": `{"anyOf":[{"type":"string","enum":["1"]},{"type":"integer","enum":[1]}]}`,
	} {
		first := load(t, write(t, head+"output: {schema: {items: "+written+"}}"), env("N", "20")).Agent
		equal(t, written, string(first.Output.JSON()), `{"items":`+want+`}`)
		equal(t, written+", restored", restore(t, first.Source, env("N", "20")).Agent.Output, first.Output)
	}
	if got := refusal(t, write(t, head+"output: {schema: {pattern: /^a$/}}"), env()); !strings.Contains(got, "slashes") {
		t.Error(got)
	}
}
