package estribo

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/text/jsonx"
	"github.com/estribo-go/estribo/internal/text/schema"
	"github.com/estribo-go/estribo/llm"
)

// This file holds the checks on one agent.

var namePattern = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,128}$`)

func (ab *agentBuilder) checkName(tool, name string) {
	if !namePattern.MatchString(name) {
		ab.problem(tool, "name", "must be 1 to 128 letters, digits, _, - or dots (it is %q)", name)
	}
}

func (ab *agentBuilder) checkPaths(tool string, sensitive []string) {
	for _, path := range sensitive {
		if _, err := jsonx.ParsePath(path); err != nil {
			ab.problem(tool, "sensitive", "%v", err)
		}
	}
}

// schema returns a schema in the form that is stored; nil if there is none, or it has a problem.
func (ab *agentBuilder) schema(tool, field string, s Schema) json.RawMessage {
	if s.isZero() {
		return nil
	}
	text, err := jsonx.Normal(s.text)
	if err = cmp.Or(s.err, err); err == nil {
		_, err = ab.program.Plan.Schema(json.RawMessage(text))
	}
	if err != nil {
		ab.problem(tool, field, "%v", err)
		return nil
	}
	return json.RawMessage(text)
}

func (ab *agentBuilder) inputSchema(tool string, s Schema) json.RawMessage {
	text := ab.schema(tool, "input", s)
	switch members := jsonx.Members(string(text)); {
	case text == nil:
	case members.Get("type") == "" && members.Get("$ref") == "" && text[0] == '{':
		members.Set("type", `"object"`) // providers insist on it
		return json.RawMessage(members.String())
	case !schema.IsObject(string(text)):
		ab.problem(tool, "input", "must describe an object: in Go, use a struct")
		return nil
	}
	return text
}

func (ab *agentBuilder) grounded(tool string, all []Grounded, within json.RawMessage) []journal.Grounded {
	if len(all) == 0 {
		return nil
	}
	out := make([]journal.Grounded, len(all))
	for i, g := range all {
		out[i].Path = g.Path
		path, err := jsonx.ParsePath(g.Path)
		switch {
		case err != nil:
			ab.problem(tool, "grounded", "%v", err)
		case within == nil:
			ab.problem(tool, "grounded", "%q needs an output schema to point into", g.Path)
		case !schema.Has(string(within), path):
			ab.problem(tool, "grounded", "the schema has no %q, so nothing would be checked; write a path such as gifts[].id", g.Path)
		}
		if g.From != "" {
			ab.sources = append(ab.sources, source{tool, g.From, &out[i]})
		}
	}
	return out
}

func (ab *agentBuilder) checkAgent() {
	spec := ab.spec
	ab.checkName("", spec.Name)
	ab.checkPaths("", spec.Sensitive)
	if strings.TrimSpace(spec.Instructions) == "" && !ab.gateway {
		ab.problem("", "instructions", "they are missing; say what the agent is for and when it is done")
	}
	if ab.code.Model == nil && !ab.gateway {
		ab.problem("", "model", "it is missing; set Agent.Model, which in a test can be estribotest.Script(t)")
	}
	if l := spec.Limits; min(l.Steps, l.ToolCalls, l.SameError, l.ResultBytes, l.Tokens) < 0 || min(l.Time, l.Pause, l.Outage) < 0 || !(l.CostUSD >= 0) {
		ab.problem("", "limits", "a limit cannot be negative")
	}
	if l := spec.Limits; l.ResultBytes > 0 && l.ResultBytes < 4 {
		ab.problem("", "limits", "result_bytes must hold at least one character, which takes 4")
	}
	for name, price := range ab.code.Prices {
		if !(min(price.Input, price.Output, price.CacheRead, price.CacheWrite) >= 0) {
			ab.problem("", "prices", "the price of %s cannot be negative", name)
		}
	}
	ab.checkChoice("first_tool_choice", spec.FirstChoice)
	if tool := ab.checkChoice("tool_choice", spec.Choice); tool != nil && !tool.Final && tool.Kind != journal.KindHandoff {
		ab.problem("", "tool_choice", "forcing %s on every step could never end; use first_tool_choice, or make the tool final", tool.Name)
	}
	if spec.FirstChoice == llm.Any && len(spec.Tools) == 0 {
		ab.problem("", "first_tool_choice", "any needs a tool to call")
	}
}

func (ab *agentBuilder) dropFinalAnswer() {
	spec := ab.spec
	if spec.Choice != llm.Any || !slices.ContainsFunc(spec.Tools, func(t *journal.Tool) bool { return t.Final }) {
		ab.problem("", "no_final_answer", "it needs a tool choice of any, and a final tool to end the run")
	}
	spec.Tools = slices.DeleteFunc(spec.Tools, func(t *journal.Tool) bool { return t.Kind == journal.KindFinalAnswer })
}

func (ab *agentBuilder) checkChoice(field string, choice llm.Choice) *journal.Tool {
	tool := ab.spec.Tool(choice.Tool())
	if choice.Tool() != "" && tool == nil {
		ab.problem("", field, "must be auto, any, none or one of the agent's tools %q, not %q", toolNames(ab.spec), choice)
	}
	return tool
}

func toolNames(agents ...*journal.Agent) (names []string) {
	for _, agent := range agents {
		for _, tool := range agent.Tools {
			if (tool.Kind == journal.KindFunc || tool.Kind == journal.KindAskUser || tool.Agent != "") && !slices.Contains(names, tool.Name) {
				names = append(names, tool.Name)
			}
		}
	}
	return names
}
