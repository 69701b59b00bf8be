package schema

import (
	"cmp"
	"errors"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/estribo-go/estribo/internal/text/jsonx"
)

// validation applies each subschema to each part of a value at most once. The library's validator starts afresh
// for every alternative, which under a recursive schema takes time and memory exponential in the value's depth.
type validation struct {
	*Schema
	budget
	verdicts map[visit]verdict
	// tooCostly says where the budget ran out.
	tooCostly string
}

type visit struct {
	schema *jsonschema.Schema
	in     *instance
	scope  *scope
}

type verdict struct {
	// failure is nil for a valid value.
	failure *failure
	// evaluated marks the children that unevaluatedProperties and unevaluatedItems leave alone.
	evaluated []bool
}

func (v *validation) check(at visit) verdict {
	n := v.nodes[at.schema]
	if !v.spend(visitSteps) {
		v.tooCostly = cmp.Or(v.tooCostly,
			subject(at.in.path())+": takes too much work to check against the schema; make it smaller or simpler")
		return verdict{}
	}
	at.scope = at.scope.enter(n.resource, &v.budget)
	if !n.shared {
		return v.evaluate(at, n)
	}
	result, known := v.verdicts[at]
	if !known {
		if v.spend(memorySteps); v.verdicts == nil {
			v.verdicts = map[visit]verdict{}
		}
		v.verdicts[at] = verdict{failure: circular}
		result = v.evaluate(at, n)
		v.verdicts[at] = result
	}
	return result
}

// circular is the failure of a subschema that is reached again while it is being applied to the same value.
var circular = &failure{in: &instance{}, kind: &kind.RefCycle{}}

// evaluation is a visit under way.
type evaluation struct {
	*validation
	visit
	failures  []*failure
	evaluated []bool
}

func (v *validation) evaluate(at visit, n *subschema) verdict {
	e := evaluation{validation: v, visit: at}
	if n.own != nil && !n.plainlyFits(at.in.value) {
		if invalid, ok := errors.AsType[*jsonschema.ValidationError](n.own.Validate(at.in.value)); ok {
			own := failureOf(invalid, at.in)
			switch own.kind.(type) {
			case *kind.FalseSchema, *kind.Type, *kind.Const, *kind.Enum, *kind.Format:
				return verdict{failure: own} // more would be beside the point
			}
			e.add(own)
		}
	}
	if v.annotated {
		v.spend(len(at.in.children))
		e.evaluated = make([]bool, len(at.in.children))
	}
	unevaluated := at.schema.UnevaluatedItems
	switch value := at.in.value.(type) {
	case map[string]any:
		e.members(n, value)
		unevaluated = at.schema.UnevaluatedProperties
	case []any:
		e.items()
	case string:
		if pattern := at.schema.Pattern; pattern != nil && !e.match(pattern, value) {
			e.fail(&kind.Pattern{Got: value, Want: pattern.String()})
		}
	}
	e.references()
	e.combinations()
	for i, done := range e.evaluated {
		if !done && unevaluated != nil {
			e.require(unevaluated, i)
		}
	}
	return verdict{all(at.in, e.failures), e.evaluated}
}

func (e *evaluation) add(f *failure) {
	if f != nil {
		e.failures = append(e.failures, f)
	}
}

func (e *evaluation) fail(k jsonschema.ErrorKind, causes ...*failure) {
	e.add(&failure{in: e.in, kind: k, causes: causes})
}

// apply applies a subschema to the same value.
func (e *evaluation) apply(s *jsonschema.Schema) *failure {
	if s == nil {
		return nil
	}
	result := e.check(visit{s, e.in, e.scope})
	if result.failure == nil {
		for i, done := range result.evaluated {
			e.evaluated[i] = e.evaluated[i] || done
		}
	}
	return result.failure
}

// require applies a subschema to a child.
func (e *evaluation) require(s *jsonschema.Schema, i int) {
	e.add(e.check(visit{s, &e.in.children[i], e.scope}).failure)
	e.mark(i)
}

func (e *evaluation) mark(i int) {
	if e.annotated {
		e.evaluated[i] = true
	}
}

func (e *evaluation) match(pattern jsonschema.Regexp, text string) bool {
	matched := e.matches(pattern, text)
	if e.spent() && e.tooCostly == "" {
		e.tooCostly = subject(e.in.path()) + ": takes too much work to check against the pattern " +
			jsonx.Clip(pattern.String(), 200) + "; make it shorter"
	}
	return matched
}

func (e *evaluation) members(n *subschema, object map[string]any) {
	s := e.schema
	var unknown []string
	e.spend(len(object))
	for i := range e.in.children {
		name := e.in.children[i].name
		declared := s.Properties[name] != nil
		if declared {
			e.require(s.Properties[name], i)
		}
		for _, pattern := range n.patterns {
			if e.match(pattern, name) {
				declared = true
				e.require(s.PatternProperties[pattern], i)
			}
		}
		if additional, ok := s.AdditionalProperties.(*jsonschema.Schema); ok && !declared {
			e.require(additional, i)
		} else if allowed, ok := s.AdditionalProperties.(bool); ok && !declared {
			if e.mark(i); !allowed {
				unknown = append(unknown, name)
			}
		}
		if s.PropertyNames != nil {
			key := &instance{value: name, parent: e.in, name: name}
			if e.check(visit{s.PropertyNames, key, e.scope}).failure != nil {
				e.fail(&kind.PropertyNames{Property: name})
			}
		}
	}
	if unknown != nil {
		e.fail(&kind.AdditionalProperties{Properties: unknown})
	}
	for _, d := range n.dependents {
		if _, present := object[d.name]; present {
			e.add(e.apply(d.schema))
		}
	}
}

func (e *evaluation) items() {
	s := e.schema
	tuple, rest := itemSchemas(s)
	allowed, decided := s.AdditionalItems.(bool)
	var matched []int
	e.spend(len(e.in.children))
	for i := range e.in.children {
		switch {
		case i < len(tuple):
			e.require(tuple[i], i)
		case rest != nil:
			e.require(rest, i)
		case decided:
			e.mark(i)
		}
		if s.Contains != nil && e.check(visit{s.Contains, &e.in.children[i], e.scope}).failure == nil {
			if matched = append(matched, i); s.DraftVersion >= 2020 {
				e.mark(i)
			}
		}
	}
	if extra := len(e.in.children) - len(tuple); decided && !allowed && extra > 0 {
		e.fail(&kind.AdditionalItems{Count: extra})
	}
	if s.MinContains != nil && len(matched) < *s.MinContains {
		e.fail(&kind.MinContains{Got: matched, Want: *s.MinContains})
	} else if s.MinContains == nil && s.Contains != nil && matched == nil {
		e.fail(&kind.Contains{})
	}
	if s.MaxContains != nil && len(matched) > *s.MaxContains {
		e.fail(&kind.MaxContains{Got: matched, Want: *s.MaxContains})
	}
}

func (e *evaluation) references() {
	e.add(e.apply(e.schema.Ref))
	if target := e.schema.RecursiveRef; target != nil {
		if target.RecursiveAnchor {
			target = cmp.Or(e.scope.anchors[recursiveAnchor], target)
		}
		e.add(e.apply(target))
	}
	if ref := e.schema.DynamicRef; ref != nil {
		target := ref.Ref
		if target.DynamicAnchor == ref.Anchor {
			target = cmp.Or(e.scope.anchors[ref.Anchor], target)
		}
		e.add(e.apply(target))
	}
}

func (e *evaluation) combinations() {
	s := e.schema
	if s.Not != nil && e.apply(s.Not) == nil {
		e.fail(&kind.Not{})
	}
	for _, part := range s.AllOf {
		e.add(e.apply(part))
	}
	enough := 1
	if e.annotated {
		enough = len(s.AnyOf)
	}
	if fitting, failures := e.fitting(s.AnyOf, enough); fitting == nil && failures != nil {
		e.fail(&kind.AnyOf{}, failures...)
	}
	if fitting, failures := e.fitting(s.OneOf, 2); fitting == nil && failures != nil {
		e.fail(&kind.OneOf{}, failures...)
	} else if len(fitting) > 1 {
		e.fail(&kind.OneOf{Subschemas: fitting})
	}
	if s.If != nil && e.apply(s.If) == nil {
		e.add(e.apply(s.Then))
	} else {
		e.add(e.apply(s.Else))
	}
}

// fitting tries forms until enough of them fit.
func (e *evaluation) fitting(forms []*jsonschema.Schema, enough int) (fitting []int, failures []*failure) {
	for i, form := range forms {
		if f := e.apply(form); f != nil {
			failures = append(failures, f)
		} else if fitting = append(fitting, i); len(fitting) == enough {
			break
		}
	}
	return fitting, failures
}
