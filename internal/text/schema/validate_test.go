package schema

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/estribo-go/estribo/internal/text/jsonx"
)

func mustCompile(tb testing.TB, text string) *Schema {
	tb.Helper()
	s, err := Compile(text)
	if err != nil {
		tb.Fatalf("%s: %v", text, err)
	}
	return s
}

// work returns the steps that a validation takes, and its problems.
func work(s *Schema, value string) (int64, string) {
	v := validation{Schema: s, budget: budgetFor(value)}
	problems := v.problems(newInstance(value))
	return budgetFor(value).steps - v.steps, strings.Join(problems, "; ")
}

// expand replaces each @ in a template, chosen at random, by another expansion.
func expand(random *rand.Rand, leaves, inner []string, depth int) string {
	if depth == 0 || random.IntN(5) == 0 {
		return leaves[random.IntN(len(leaves))]
	}
	parts := strings.Split(inner[random.IntN(len(inner))], "@")
	text := parts[0]
	for _, part := range parts[1:] {
		text += expand(random, leaves, inner, depth-1) + part
	}
	return text
}

func TestVerdictsAreTheLibrarys(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	leaves := []string{
		`true`, `false`, `{}`, `{"type":"object"}`, `{"type":["integer","array"]}`, `{"const":1}`, `{"enum":["a",null]}`,
		`{"minimum":2}`, `{"required":["a"]}`, `{"pattern":"^(?!b)"}`, `{"minItems":2,"uniqueItems":true}`,
		`{"maxLength":1,"maxProperties":1}`, `{"dependentRequired":{"a":["b"]}}`, `{"properties":{"a":{"$ref":"#"}}}`,
		`{"items":{"$ref":"#/$defs/d"}}`, `{"format":"date"}`, `{"type":"object","required":["a"]}`,
		`{"type":"integer"}`, `{"type":["string","number"]}`, `{"type":"boolean"}`, `{"type":"string","maxLength":1}`,
	}
	inner := []string{
		`{"allOf":[@,@]}`, `{"anyOf":[@,@]}`, `{"oneOf":[@,@,@]}`, `{"not":@}`, `{"if":@,"then":@,"else":@}`,
		`{"properties":{"a":@},"additionalProperties":@}`, `{"patternProperties":{"^a":@,"(?=b)":@}}`,
		`{"propertyNames":@}`, `{"dependentSchemas":{"a":@},"dependencies":{"b":@,"a":["ab"]}}`, `{"items":@}`,
		`{"prefixItems":[@]}`, `{"contains":@}`, `{"contains":@,"minContains":0,"maxContains":1}`,
		`{"anyOf":[@,@],"unevaluatedProperties":@}`, `{"if":@,"allOf":[@],"unevaluatedItems":@}`,
		`{"oneOf":[@,@],"unevaluatedProperties":false,"unevaluatedItems":false}`, `{"properties":{"a":@,"b":@}}`,
	}
	values := []string{`1`, `2.5`, `2.0`, `1e-1`, `true`, `"a"`, `"bb"`, `null`, `[]`, `{}`}
	containers := []string{`[@]`, `[@,@]`, `{"a":@}`, `{"a":@,"b":@}`, `{"ab":@,"c":@}`}
	valid, total := 0, 0
	for i := range 600 {
		draft, inner := "https://json-schema.org/draft/2020-12/schema", inner
		if i%3 > 0 {
			draft = []string{"http://json-schema.org/draft-07/schema",
				"https://json-schema.org/draft/2019-09/schema"}[i%3-1]
			inner = append([]string{`{"items":[@],"additionalItems":@}`}, inner...)
		}
		text := fmt.Sprintf(`{"$schema":%q,"allOf":[%s],"$defs":{"d":%s}}`,
			draft, expand(random, leaves, inner, 3), expand(random, leaves, inner, 2))
		s := mustCompile(t, text)
		for range 30 {
			value := expand(random, values, containers, 3)
			problems, err := s.Problems(value), s.root.Validate(jsonx.Decode(value))
			if (problems == nil) != (err == nil) {
				t.Fatalf("%s against %s: got %q, and the library %v", value, text, problems, err)
			}
			if total++; err == nil {
				valid++
			}
		}
	}
	if valid < total/5 || valid > total*4/5 {
		t.Errorf("%d of %d values were valid, which tests little", valid, total)
	}
}

func TestDynamicReferences(t *testing.T) {
	const list = `"list":{"$id":"list","items":{"$dynamicRef":"#item"},"$defs":{"item":{"$dynamicAnchor":"item"}}}`
	for _, c := range []struct{ schema, valid, invalid string }{
		{`{"$ref":"list","$defs":{"a b/c":{"$dynamicAnchor":"item","type":"string"},` + list + `}}`, `["a"]`, `[1]`},
		{`{"$id":"https://example.com/root","oneOf":[{"$ref":"texts"},{"$ref":"numbers"}],"$defs":{` + list + `,
			"texts":{"$id":"texts","$ref":"list","$defs":{"i":{"$dynamicAnchor":"item","type":"string"}}},
			"numbers":{"$id":"numbers","$ref":"list","$defs":{"i":{"$dynamicAnchor":"item","type":"number"}}}}}`,
			`[1,2]`, `[1,"a"]`},
		{`{"$schema":"https://json-schema.org/draft/2019-09/schema","$recursiveAnchor":true,"$ref":"tree","maxItems":1,
			"$defs":{"tree":{"$id":"tree","$recursiveAnchor":true,"items":{"$recursiveRef":"#"}}}}`, `[[1]]`, `[[1,2]]`},
		{`{"$ref":"https://json-schema.org/draft/2020-12/schema"}`, `{"items":{"type":"null"}}`, `{"items":{"type":1}}`},
	} {
		if s := mustCompile(t, c.schema); s.Problems(c.valid) != nil || s.Problems(c.invalid) == nil {
			t.Errorf("%s gave %q and %q", c.schema, s.Problems(c.valid), s.Problems(c.invalid))
		}
	}
}

const (
	recurse  = `{"type":"object","properties":{"args":{"items":{"$ref":"#"}},"field":{"type":"string"}}}`
	branches = `{"required":["x"],"allOf":[` + recurse + `]},` + recurse
)

func tagged(op string) string {
	return `{"required":["op"],"properties":{"op":{"const":"` + op + `"},"args":{"items":{"$ref":"#"}},
		"field":{"type":"string"}}}`
}

func recursiveSchemas() map[string]string {
	return map[string]string{
		"tagged":      `{"oneOf":[` + tagged("or") + `,` + tagged("and") + `,` + tagged("not") + `]}`,
		"oneOf":       `{"oneOf":[` + branches + `]}`,
		"anyOf":       `{"anyOf":[` + branches + `]}`,
		"allOf":       `{"allOf":[` + recurse + `,` + recurse + `]}`,
		"if":          `{"if":` + recurse + `,"then":` + recurse + `,"else":` + recurse + `}`,
		"not":         `{"allOf":[` + recurse + `],"not":{"not":` + recurse + `}}`,
		"unevaluated": `{"anyOf":[` + branches + `],"unevaluatedProperties":{"type":"string"}}`,
		"dynamic": `{"$dynamicAnchor":"f","anyOf":[` +
			strings.ReplaceAll(branches, `"$ref":"#"`, `"$dynamicRef":"#f"`) + `]}`,
	}
}

func nested(depth int, field string) string {
	return strings.Repeat(`{"op":"and","args":[`, depth) + `{"op":"and","field":` + field + `}` +
		strings.Repeat(`]}`, depth)
}

func TestRecursiveSchemasTakeLinearWork(t *testing.T) {
	for name, text := range recursiveSchemas() {
		s := mustCompile(t, text)
		for field, valid := range map[string]bool{`"x"`: true, `1`: false} {
			shallow, _ := work(s, nested(15, field))
			deep, problems := work(s, nested(jsonx.MaxDepth/2-1, field))
			if deep > 5*shallow || (problems == "") != valid || len(problems) > 5000 ||
				strings.Contains(problems, "too much") {
				t.Errorf("%s with %s: %d steps, then %d, and %.300q", name, field, shallow, deep, problems)
			}
		}
	}
}

func TestDeepMistakeIsNamed(t *testing.T) {
	s := mustCompile(t, recursiveSchemas()["tagged"])
	if _, got := work(s, nested(2, "1")); got != "args[0].args[0].field: must be of type string, not number" {
		t.Errorf("got %s", got)
	}
	if _, got := work(s, nested(60, "1")); !strings.HasSuffix(got, "args[0].field: must be of type string, not number") {
		t.Errorf("got %s", got)
	}
}

// doubling returns definitions of which each uses the next one twice.
func doubling(keyword string, levels int, last string) string {
	defs := ""
	for i := range levels {
		defs += fmt.Sprintf(`"d%d":{%q:[{"$ref":"#/$defs/d%[3]d"},{"$ref":"#/$defs/d%[3]d"}]},`, i, keyword, i+1)
	}
	return fmt.Sprintf(`{"$ref":"#/$defs/d0","$defs":{%s"d%d":%s}}`, defs, levels, last)
}

func TestSharedDefinitionsAreAppliedOnce(t *testing.T) {
	for _, keyword := range []string{"allOf", "anyOf"} {
		s := mustCompile(t, doubling(keyword, 80, `{"type":"string"}`))
		if _, bad := work(s, `1`); s.Problems(`"a"`) != nil || bad == "" || strings.Contains(bad, "too much") {
			t.Errorf("%s gave %q and %q", keyword, s.Problems(`"a"`), bad)
		}
	}
	if got := problems(t, `{"allOf":[{"$ref":"#"}]}`, `1`); got != "the schema refers to itself without end" {
		t.Errorf("got %s", got)
	}
}

func TestSpentBudgetRefusesEvenUnderNot(t *testing.T) {
	s := mustCompile(t, `{"not":{"items":{"type":"number"}}}`)
	for steps := range int64(4 * visitSteps) {
		v := validation{Schema: s, budget: budget{steps}}
		if got := v.problems(newInstance(`[1,"a"]`)); len(got) != 1 || !strings.Contains(got[0], "too much work") {
			t.Fatalf("with %d steps: %q", steps, got)
		}
	}
}

func TestEditDoesNotMultiplyAlternatives(t *testing.T) {
	filter := strings.ReplaceAll(recursiveSchemas()["tagged"], `"#"`, `"#/$defs/f"`)
	var path jsonx.Path
	for range 30 {
		path = append(path, "args", jsonx.Each)
	}
	narrow := func(o *jsonx.Object) { o.Set("enum", `["x"]`) }
	edited, found := Edit(`{"$ref":"#/$defs/f","$defs":{"f":`+filter+`}}`, append(path, "field"), narrow)
	if !found || len(edited) > 1<<20 {
		t.Fatalf("found is %v, in %d bytes", found, len(edited))
	}
	edited, _ = Edit(`{"$ref":"#/$defs/f","$defs":{"f":`+filter+`}}`, append(path[:8:8], "field"), narrow)
	s := mustCompile(t, edited)
	if s.Problems(nested(4, `"x"`)) != nil || s.Problems(nested(4, `"y"`)) == nil ||
		s.Problems(nested(3, `"y"`)) != nil {
		t.Errorf("the enum is not at its place alone in %s", edited)
	}
	cycle := `{"anyOf":[` + strings.Repeat(`{"$ref":"#"},`, 50) + `{"properties":{"a":{}}}]}`
	if !Has(cycle, jsonx.Path{"a"}) || Has(cycle, jsonx.Path{"b"}) {
		t.Error("a cycle of alternatives hides or invents a field")
	}
}

// growth reports how many times longer the second job takes than the first.
func growth(b *testing.B, small, large func()) {
	var took [2]float64
	for b.Loop() {
		for i, job := range []func(){small, large} {
			before := b.Elapsed()
			job()
			took[i] += float64(b.Elapsed() - before)
		}
	}
	b.ReportMetric(took[1]/took[0], "times")
}

func BenchmarkFourTimesTheDepth(b *testing.B) {
	for name, text := range recursiveSchemas() {
		for _, field := range []string{`"x"`, `1`} {
			s, small, large := mustCompile(b, text), nested(15, field), nested(60, field)
			b.Run(name+"/valid="+strconv.FormatBool(field != "1"), func(b *testing.B) {
				growth(b, func() { s.Problems(small) }, func() { s.Problems(large) })
			})
		}
	}
}
