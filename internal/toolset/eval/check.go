package eval

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/estribo-go/estribo/internal/core/engine"
	"github.com/estribo-go/estribo/internal/text/jsonx"
	"github.com/estribo-go/estribo/internal/text/schema"
	"github.com/estribo-go/estribo/internal/toolset/eval/cases"
	"github.com/estribo-go/estribo/llm"
)

// Check returns the error for which [Run] would refuse a variant and its cases.
func Check(set *cases.Set, v *Variant, options Options) error {
	_, err := (&evaluation{Options: options, set: set}).check([]*Variant{v})
	return err
}

// check refuses, before any model is paid, what could only give a meaningless figure. It returns notes on what
// makes a figure mean less than it seems to.
func (e *evaluation) check(variants []*Variant) (notes []string, err error) {
	var known []llm.Tool
	for _, v := range variants {
		if e.Whole && v.Program == nil {
			return nil, engine.Invalid("whole runs need an agent, and %s is a list of tools", v.Name)
		}
		if v.Program != nil && v.Program.Plan.Spec.Root().Direct {
			return nil, engine.Invalid("%s is a function, with no model to evaluate", v.Name)
		}
		known = append(known, v.offered(false)...)
		notes = append(notes, e.notesOn(v)...)
	}
	for _, c := range e.set.Cases {
		for _, turn := range c.All() {
			if err := e.checkCase(turn, variants, known); err != nil {
				return nil, engine.Invalid("%s: line %d: %w", e.set.Path, c.Line, err)
			}
			notes = append(notes, oddArguments(turn, known)...)
		}
	}
	return notes, nil
}

func (e *evaluation) checkCase(c *cases.Case, variants []*Variant, known []llm.Tool) error {
	switch {
	case c.NeedsRun() && !e.Whole:
		return errors.New("a case with calls, output or status takes a whole run: pass --whole-runs, which calls read-only tools")
	case c.Tools != nil && e.Whole:
		return errors.New("the case brings its own tools, which cannot run: leave out --whole-runs")
	case c.Tools != nil && variants[0].Search > 0:
		return errors.New("the case brings its own tools, which are not searched: leave out --tool-search")
	case c.Tools != nil:
		known = c.Tools
	case len(known) == 0 && variants[0].Program == nil:
		return errors.New("the case brings no tools of its own: name a SOURCE before the file of cases")
	}
	for _, want := range c.Calls {
		if toolNamed(known, want.Tool) == nil {
			var names []string
			for _, t := range known {
				names = append(names, t.Name)
			}
			slices.Sort(names)
			return fmt.Errorf("no tool is named %.80q; the tools are %s", want.Tool, jsonx.Clip(namesText(slices.Compact(names)), 600))
		}
	}
	for _, v := range variants {
		if v.Program != nil && c.Tools == nil {
			if _, err := e.admit(v, c); err != nil {
				return err
			}
		}
	}
	return nil
}

// oddArguments points out the expected arguments that a model which follows the schema would never send, such as
// a misspelt name, or words for a number.
func oddArguments(c *cases.Case, known []llm.Tool) (notes []string) {
	for _, want := range c.Calls {
		if want.BFCL || want.Arguments == nil {
			continue
		}
		properties := jsonx.Members(schema.Top(string(toolNamed(known, want.Tool).Input)).Get("properties"))
		for name, value := range gjson.ParseBytes(want.Arguments).ForEach {
			declared := properties.Get(name.Str)
			switch kind := jsonx.Members(declared).Text("type"); {
			case properties == nil || value.Type == gjson.Null || strings.HasPrefix(name.Str, "$"):
			case declared == "":
				notes = append(notes, fmt.Sprintf("Line %d expects the argument %.60q, which %s does not declare.", c.Line, name.Str, want.Tool))
			case kind == "string" && value.IsArray(), kind != "" && kind != "string" && value.Str != "" && !jsonx.Valid(value.Str):
				notes = append(notes, fmt.Sprintf("Line %d expects %.60s for %s, whose type is %s.", c.Line, value.Raw, name.Str, kind))
			}
		}
	}
	return notes
}

func (e *evaluation) notesOn(v *Variant) (notes []string) {
	var missing, late []string
	offered := v.offered(false)
	for _, c := range e.set.Cases {
		for _, want := range c.Calls {
			switch {
			case c.Tools != nil:
			case toolNamed(offered, want.Tool) == nil:
				missing = append(missing, want.Tool)
			case !e.Whole && v.needsEarlierCall(want.Tool):
				late = append(late, want.Tool)
			}
		}
	}
	list := func(names []string) string {
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ")
	}
	if missing != nil {
		notes = append(notes, fmt.Sprintf("%s lacks %s, so it fails every case that expects that.", v.Name, list(missing)))
	}
	if late != nil {
		notes = append(notes, fmt.Sprintf("In %s, a run would refuse %s as a first call, for want of an earlier result. Use --whole-runs.", v.Name, list(late)))
	}
	if v.Program != nil && !e.Whole {
		if forced := v.Program.Plan.Spec.Root().FirstChoice.Tool(); forced != "" {
			notes = append(notes, fmt.Sprintf("%s forces %s first, so its model has no tool to choose there.", v.Name, forced))
		}
	}
	return notes
}

func (v *Variant) needsEarlierCall(name string) bool {
	if v.Program != nil {
		for _, agent := range v.Program.Plan.Spec.Agents {
			if t := agent.Tool(name); t != nil && len(t.Requires) > 0 {
				return true
			}
		}
	}
	return false
}
