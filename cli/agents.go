package cli

import (
	"io"
	"reflect"
	"slices"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/llm"
)

// nameOf returns the name of an agent or a function. Both are generic, so no type switch can reach it.
func nameOf(def estribo.Definition) string {
	if v := reflect.Indirect(reflect.ValueOf(def)); v.IsValid() {
		return v.FieldByName("Name").String()
	}
	return ""
}

// asAgent returns the struct of a tool that is an agent, whatever its output type.
func asAgent(tool estribo.Tool) (reflect.Value, bool) {
	v := reflect.Indirect(reflect.ValueOf(tool))
	return v, v.Kind() == reflect.Struct && v.FieldByName("Model").IsValid()
}

func asHandoff(tool estribo.Tool) (estribo.Handoff, bool) {
	if pointer, ok := tool.(*estribo.Handoff); ok && pointer != nil {
		tool = *pointer
	}
	handoff, ok := tool.(estribo.Handoff)
	return handoff, ok && handoff.To != nil
}

func toolsOf(agent reflect.Value) []estribo.Tool {
	return agent.FieldByName("Tools").Interface().([]estribo.Tool)
}

// withModel copies an agent, and every agent that it can reach, with another model.
func withModel(tool estribo.Tool, model llm.Model, copies map[estribo.Tool]estribo.Tool) estribo.Tool {
	if handoff, ok := asHandoff(tool); ok {
		handoff.To = withModel(handoff.To, model, copies).(estribo.Definition)
		return handoff
	}
	original, ok := asAgent(tool)
	if !ok {
		return tool
	}
	if copies[tool] == nil {
		agent := reflect.New(original.Type()).Elem()
		agent.Set(original)
		copies[tool] = agent.Addr().Interface().(estribo.Tool)
		tools := slices.Clone(toolsOf(agent))
		for i := range tools {
			tools[i] = withModel(tools[i], model, copies)
		}
		agent.FieldByName("Tools").Set(reflect.ValueOf(tools))
		agent.FieldByName("Model").Set(reflect.ValueOf(model))
	}
	return copies[tool]
}

// eachCloser visits the models and toolsets that can be closed, of an agent and of all that it can reach.
func eachCloser(tool estribo.Tool, seen map[estribo.Tool]bool, visit func(io.Closer)) {
	if handoff, ok := asHandoff(tool); ok {
		tool = handoff.To
	}
	agent, ok := asAgent(tool)
	if !ok || seen[tool] {
		return
	}
	seen[tool] = true
	parts := []any{agent.FieldByName("Model").Interface()}
	for _, toolset := range agent.FieldByName("Toolsets").Interface().([]estribo.Toolset) {
		parts = append(parts, toolset)
	}
	for _, part := range parts {
		if closer, ok := part.(io.Closer); ok && !reflect.ValueOf(part).IsZero() {
			visit(closer)
		}
	}
	for _, inner := range toolsOf(agent) {
		eachCloser(inner, seen, visit)
	}
}
