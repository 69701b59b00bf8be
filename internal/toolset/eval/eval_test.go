package eval

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/net/html"

	"github.com/estribo-go/estribo/estribotest"
	"github.com/estribo-go/estribo/internal/core/engine"
	"github.com/estribo-go/estribo/llm"
)

func TestWhatCountsAsRight(t *testing.T) {
	verdicts(t, listOf(obedient), Options{}, [][2]string{
		{`{"input": "a{}", "tool": "a"}`, ""},
		{`{"input": "b{}", "tool": "a"}`, "expected a, got b"},
		{`{"input": "made_up{}", "tool": "a"}`, "expected a, got made_up"},
		{`{"input": "hi", "tool": "a"}`, "expected a, got none"},
		{`{"input": "hi", "tool": null}`, ""},
		{`{"input": "a{}", "tool": null}`, "expected none, got a"},
		{`{"input": "a{}+b{}", "tool": "a"}`, "expected a, got a, b"},
		{`{"input": "a{'n':1}+a{'n':2}", "tool": "a", "arguments": {"n": 2}}`, ""},
		{`{"input": "a{'n':1}", "tool": "a", "arguments": {"n": 2}}`, "a: n should be 2"},
		{`{"input": "a{'n':2", "tool": "a", "arguments": {"n": 2}}`, "not a JSON object"},
		{`{"input": "b{}+a{}", "parallel": ["a", "b"]}`, ""},
		{`{"input": "a{}", "parallel": ["a", "a"]}`, "expected a, a, got a"},
		{`{"input": "a{}+a{}", "parallel": ["a"]}`, "expected a, got a, a"},
		{`{"input": "a{'n':1}+a{'n':2}", "parallel": ["a", {"tool": "a", "arguments": {"n": 1}}]}`, ""},
	})
}

func TestRepliesThatDoNotEndWell(t *testing.T) {
	replies := map[string]llm.Reply{
		"refused":   {Stop: llm.StopRefused},
		"rambled":   {Stop: llm.StopTruncated, Message: llm.Message{Text: "Well,"}},
		"cut":       {Stop: llm.StopTruncated, Message: llm.Message{Calls: []llm.Call{{Name: "a"}}}},
		"malformed": {Stop: llm.StopMalformed},
		"empty":     {Stop: llm.StopDone},
	}
	verdicts(t, listOf(func(req *llm.Request) (*llm.Reply, error) { return new(replies[req.Messages[0].Text]), nil }), Options{}, [][2]string{
		{`{"input": "refused", "tool": null}`, ""},
		{`{"input": "rambled", "tool": null}`, ""},
		{`{"input": "cut", "tool": "a"}`, "cut off"},
		{`{"input": "malformed", "tool": null}`, "could not read"},
		{`{"input": "empty", "tool": null}`, "empty"},
	})
}

func failing(on string, kind llm.ErrorKind) estribotest.Turn {
	return func(req *llm.Request) (*llm.Reply, error) {
		if strings.Contains(req.Messages[0].Text, on) {
			return nil, &llm.Error{Kind: kind, Message: "overloaded"}
		}
		return obedient(req)
	}
}

func TestTheFiguresOfAReport(t *testing.T) {
	v := listOf(failing("boom", llm.ErrorUnavailable))
	v.Prices = map[string]llm.Price{"scripted": {Input: 100, Output: 250}}
	report := run(t, casesOf(t,
		`{"input": "a{'n':1}", "tool": "a", "arguments": {"n": 1}}`,
		`{"input": "a{'n':'x'}", "tool": "a", "arguments": {"n": 1}}`,
		`{"input": "b{}", "tool": "a"}`,
		`{"input": "hi", "tool": "a"}`,
		`{"input": "b{}", "tool": "b"}`,
		`{"input": "hi", "tool": null, "labelled_by": "model"}`,
		`{"input": "hello", "tool": null}`,
		`{"input": "c{}", "tool": null}`,
		`{"input": "boom", "tool": "c"}`,
	), Options{}, v)
	has(t, report, "cases", "9", "answered", "8", "errors", "1", "accuracy", "0.5", "tool_accuracy.value", "0.625",
		"argument_accuracy.value", "0.5", "argument_accuracy.cases", "2", "invalid_calls", "1", "all_right", "null", "model_labelled", "1",
		"confusion", `{"a":{"a":2,"b":1,"none":1},"b":{"b":1},"none":{"c":1,"none":2}}`,
		"tools.#.name", `["a","b","c","none"]`, "tools.#.precision", "[1,0.5,0,0.6666666666666666]", "tools.#.recall", "[0.5,1,null,0.6666666666666666]",
		"usage.input_tokens", "8000", "steps", "8", "cost_usd", "1")
	if text := report.Text(); !strings.Contains(text, "50.0% (21.5 to 78.5) of 8 cases") || !strings.Contains(text, "1 × overloaded") {
		t.Errorf("the text is\n%s", text)
	}
	for minimum, want := range map[float64]string{0.4: "", 0.5: "too many to tell", 0.51: "under the minimum"} {
		if got := report.Shortfall(minimum); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("a minimum of %v gives %q, want %q", minimum, got, want)
		}
	}
	has(t, run(t, casesOf(t, `{"input": "hi", "tool": null}`), Options{}, listOf(obedient)), "cost_usd", "null")
}

func TestStabilityOverRepeats(t *testing.T) {
	wavering := 0
	report := run(t, casesOf(t, `{"input": "a{}", "tool": "a"}`, `{"input": "a{}", "tool": "a"}`, `{"input": "b{}", "tool": "a"}`, `{"input": "?", "tool": "a"}`),
		Options{Repeat: 4}, listOf(func(req *llm.Request) (*llm.Reply, error) {
			if req.Messages[0].Text != "?" {
				return obedient(req)
			}
			wavering++
			return estribotest.Call([]string{"a", "b"}[wavering%2], "{}")(req)
		}))
	has(t, report, "cases", "4", "steps", "16", "accuracy", "0.625", "all_right.value", "0.5", "same_plan.value", "0.75")
}

func TestAListOfToolsIsSentAsItIs(t *testing.T) {
	v := listOf(obedient)
	v.Instructions = "Be brief."
	run(t, casesOf(t, `{"input": "hi", "tool": null}`), Options{}, v)
	if req := requestsOf(v)[0]; len(req.Tools) != 3 || req.Choice != llm.Auto || fmt.Sprint(req.Messages) != fmt.Sprint([]llm.Message{
		{Role: llm.RoleSystem, Text: "Be brief."}, {Role: llm.RoleUser, Text: "hi"},
	}) {
		t.Errorf("the request is %+v", req)
	}
}

type modelFunc func(context.Context, *llm.Request) (*llm.Reply, error)

func (f modelFunc) Generate(ctx context.Context, req *llm.Request) (*llm.Reply, error) {
	return f(ctx, req)
}

func TestCasesRunSideBySide(t *testing.T) {
	var together sync.WaitGroup
	together.Add(4)
	v := listOf(nil)
	v.Model = modelFunc(func(_ context.Context, req *llm.Request) (*llm.Reply, error) {
		together.Done()
		together.Wait()
		return obedient(req)
	})
	has(t, run(t, casesOf(t, `{"input": "a{}", "tool": "a"}`), Options{Repeat: 4, Parallel: 4}, v), "accuracy", "1")
}

func TestAProviderThatIsDownIsNotAskedEveryCase(t *testing.T) {
	set := casesOf(t, slices.Repeat([]string{`{"input": "boom", "tool": "a"}`}, 30)...)
	for kind, want := range map[llm.ErrorKind]int{llm.ErrorAuth: maxErrorsInARow, llm.ErrorRejected: 30} {
		v := listOf(failing("boom", kind))
		report := run(t, set, Options{Parallel: 1}, v)
		has(t, report, "accuracy", "null", "errors", "30", "confusion", "{}")
		if len(requestsOf(v)) != want || !strings.Contains(report.Shortfall(0), "overloaded") || !strings.Contains(report.Text(), "unknown") {
			t.Errorf("%s: %d requests, and %q", kind, len(requestsOf(v)), report.Shortfall(0))
		}
		if _, err := report.HTML(); err != nil {
			t.Error(err)
		}
	}
}

func TestVariantsAreComparedOnTheCasesThatBothAnswered(t *testing.T) {
	base := listOf(func(req *llm.Request) (*llm.Reply, error) {
		if req.Tools[0].Description == "Vague" {
			return estribotest.Call("b", "{}")(req)
		}
		return failing("boom", llm.ErrorRejected)(req)
	})
	vague, err := base.Describing("a", "Vague")
	if err != nil {
		t.Fatal(err)
	}
	set := casesOf(t, append(slices.Repeat([]string{`{"input": "a{}", "tool": "a"}`}, 8), `{"input": "boom", "tool": "b"}`, `{"input": "b{}", "tool": "b"}`, `{"input": "b{}", "tool": "c"}`)...)
	report := run(t, set, Options{}, base, vague, listOf(obedient))
	// Eight to none has a chance of 2/256, which is doubled for the two comparisons.
	has(t, report, "accuracy", "0.9", "variants.#.comparison.cases", "[10,10]", "variants.#.comparison.difference", "[-0.8,0]",
		"variants.#.comparison.worse", "[8,0]", "variants.#.comparison.p", "[0.015625,1]")
	if text := report.Text(); !strings.Contains(text, "0.016  worse") || !strings.Contains(text, "could be chance") {
		t.Errorf("the text is\n%s", text)
	}
}

func TestAnEvaluationGoesOnWhereItStopped(t *testing.T) {
	path := filepath.Join(t.TempDir(), "answers.jsonl")
	lines := []string{`{"input": "a{}", "tool": "a"}`, `{"input": "a{}", "tool": "a"}`, `{"input": "boom", "tool": null}`, `{"input": "c{}", "tool": "b"}`}
	attempt := func(ctx context.Context, v *Variant, repeat int) (*Report, error) {
		saved, err := OpenSaved(path)
		if err != nil {
			t.Fatal(err)
		}
		defer saved.Close()
		return Run(ctx, casesOf(t, lines...), []*Variant{v}, Options{Saved: saved, Parallel: 1, Repeat: repeat})
	}
	asks := func(v *Variant, repeat, want int) *Report {
		t.Helper()
		report, err := attempt(t.Context(), v, repeat)
		if err != nil || len(requestsOf(v)) != want {
			t.Fatalf("%d requests, want %d; %v", len(requestsOf(v)), want, err)
		}
		return report
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	if _, err := attempt(ctx, listOf(func(req *llm.Request) (*llm.Reply, error) { stop(); return obedient(req) }), 1); !errors.Is(err, context.Canceled) {
		t.Fatalf("an interrupted evaluation gives %v", err)
	}
	data, _ := os.ReadFile(path)
	if err := os.WriteFile(path, append(data, `{"key":"torn`...), 0o600); err != nil {
		t.Fatal(err)
	}
	asks(listOf(failing("boom", llm.ErrorUnavailable)), 1, 3)
	has(t, asks(listOf(obedient), 1, 1), "accuracy", "0.75", "usage.input_tokens", "4000", "confusion.b.c", "1")
	slices.Reverse(lines)
	asks(listOf(obedient), 2, 4)
	changed, _ := listOf(obedient).Describing("a", "New")
	asks(changed, 1, 4)
}

func TestAnotherFileIsNeverTakenForSavedAnswers(t *testing.T) {
	path := casesOf(t, `{"input": "hi", "tool": null}`).Path
	_, err := OpenSaved(path)
	if data, _ := os.ReadFile(path); !errors.Is(err, engine.ErrInvalid) || string(data) != `{"input": "hi", "tool": null}` {
		t.Errorf("got %v, and the file holds %s", err, data)
	}
}

func TestWhatCannotBeMeasuredIsRefusedBeforeAnyRequest(t *testing.T) {
	for line, want := range map[string]string{
		`{"input": "x", "tool": "d"}`:    `line 2: no tool is named "d"; the tools are a, b, c`,
		`{"input": "x", "calls": ["a"]}`: "--whole-runs",
	} {
		v := listOf(obedient)
		_, err := Run(t.Context(), casesOf(t, `{"input": "x", "tool": "a"}`, line), []*Variant{v}, Options{})
		if !errors.Is(err, engine.ErrInvalid) || !strings.Contains(err.Error(), want) || requestsOf(v) != nil {
			t.Errorf("%s gives %v, want %q", line, err, want)
		}
	}
}

func TestExpectedArgumentsThatContradictTheSchemaArePointedOut(t *testing.T) {
	has(t, run(t, casesOf(t,
		`{"input": "x", "tool": "a", "arguments": {"n": "one"}}`,
		`{"input": "x", "tool": "a", "arguments": {"m": 1}}`,
		`{"input": "x", "tool": "a", "arguments": {"n": "1"}}`,
		`{"input": "x", "tool": "a", "arguments": {"n": {"$any": [1, 2]}, "m": null}}`,
	), Options{}, listOf(obedient)),
		"notes", `["Line 1 expects \"one\" for n, whose type is integer.","Line 2 expects the argument \"m\", which a does not declare."]`)
}

func TestToolAndModelTextStaysText(t *testing.T) {
	const markup = "\"></svg></title><script>alert(1)</script><img src=x onerror=alert(1)>\x1b[2J"
	v := listOf(func(req *llm.Request) (*llm.Reply, error) {
		if req.Messages[0].Text == "boom" {
			return nil, errors.New(markup)
		}
		return &llm.Reply{Stop: llm.StopDone, Message: llm.Message{Text: markup, Calls: []llm.Call{{Name: markup, Arguments: markup}}}}, nil
	})
	v.Name = markup
	set := casesOf(t, `{"input": "<script>x</script>\u001b[2J", "tool": "a", "<img>": 1}`, `{"input": "boom", "tool": "a"}`)
	report := run(t, set, Options{}, v, v)
	page, err := report.HTML()
	if err != nil {
		t.Fatal(err)
	}
	root, err := html.Parse(strings.NewReader(string(page)))
	if err != nil {
		t.Fatal(err)
	}
	shown, points := 0, 0
	for n := range root.Descendants() {
		if n.Type == html.TextNode && strings.Contains(n.Data, "<script>alert(1)</script>") {
			shown++
		} else if n.Data == "circle" {
			points++
		}
		loads := slices.ContainsFunc(n.Attr, func(a html.Attribute) bool { return a.Key == "src" || a.Key == "href" || a.Key == "onerror" })
		if n.Type == html.ElementNode && (n.Data == "script" || loads) {
			t.Errorf("the page has a %s with %v", n.Data, n.Attr)
		}
	}
	if shown < 5 || points != 3 || strings.Contains(string(page), "ZgotmplZ") || strings.Contains(report.Text(), "\x1b") {
		t.Errorf("the text is shown %d times beside %d points, or an escape reached the terminal:\n%q", shown, points, report.Text())
	}
}

func TestDrafting(t *testing.T) {
	drafted, notes, err := Draft(t.Context(), listOf(func(req *llm.Request) (*llm.Reply, error) {
		switch prompt := req.Messages[1].Text; {
		case strings.Contains(prompt, "for which a,"):
			return estribotest.Say("```json\n" + `{"requests": ["One", "one", "Two", "Three"]}` + "\n```")(req)
		case strings.Contains(prompt, "for which b,"):
			return estribotest.Say(`{"requests": ["Either", "Four"]}`)(req)
		case strings.Contains(prompt, "for which c,"):
			return estribotest.Say("} I cannot {")(req)
		}
		return estribotest.Say(`{"requests": ["either", "Hello"]}`)(req)
	}), 2, Options{})
	var got []string
	for _, c := range drafted {
		got = append(got, fmt.Sprint(c.Input, " ", c.Tool != nil, " ", strings.TrimSpace(c.LabelledBy)))
	}
	if want := []string{"One true model", "Two true model", "Four true model", "Hello false model"}; err != nil || !slices.Equal(got, want) || *drafted[2].Tool != "b" {
		t.Errorf("got %q and %v", got, err)
	}
	if len(notes) != 3 || !strings.Contains(notes[1], "For c, 0 of 2") {
		t.Errorf("the notes are %q", notes)
	}
}
