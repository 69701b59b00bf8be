package schema

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// subschema is a node of a schema, made ready for a [validation].
type subschema struct {
	// own has the keywords that apply no subschema and no pattern, which the library checks. It is nil if
	// there are none.
	own *jsonschema.Schema
	// types is set if own has nothing but them and required, as most nodes do.
	types []string
	// shared says that there is more than one way to the node, so its verdicts are worth keeping.
	shared bool
	// patterns and dependents are in a fixed order, so that a budget always runs out at the same place.
	patterns   []jsonschema.Regexp
	dependents []dependent
	resource   *resource
}

type dependent struct {
	name   string
	schema *jsonschema.Schema
}

// prepare makes a node of s, and of all that it leads to.
func (c *Schema) prepare(s *jsonschema.Schema) {
	if s == nil {
		return
	}
	if n := c.nodes[s]; n != nil {
		n.shared = true
		return
	}
	n := &subschema{own: ownKeywords(s), patterns: slices.Collect(maps.Keys(s.PatternProperties))}
	c.nodes[s] = n
	typed := &jsonschema.Schema{Types: s.Types, Required: s.Required, DraftVersion: s.DraftVersion}
	if s.Types != nil && reflect.DeepEqual(n.own, typed) {
		n.types = s.Types.ToStrings()
	}
	c.annotated = c.annotated || s.UnevaluatedItems != nil || s.UnevaluatedProperties != nil
	slices.SortFunc(n.patterns, func(a, b jsonschema.Regexp) int { return strings.Compare(a.String(), b.String()) })
	for _, name := range slices.Sorted(maps.Keys(s.Dependencies)) {
		if sub, ok := s.Dependencies[name].(*jsonschema.Schema); ok {
			n.dependents = append(n.dependents, dependent{name, sub})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.DependentSchemas)) {
		n.dependents = append(n.dependents, dependent{name, s.DependentSchemas[name]})
	}
	tuple, rest := itemSchemas(s)
	additional, _ := s.AdditionalProperties.(*jsonschema.Schema)
	subs := slices.Concat(s.AllOf, s.AnyOf, s.OneOf, tuple, []*jsonschema.Schema{
		s.Ref, s.RecursiveRef, s.Not, s.If, s.Then, s.Else, rest, s.Contains, s.UnevaluatedItems,
		additional, s.PropertyNames, s.UnevaluatedProperties,
	}, slices.Collect(maps.Values(s.Properties)), slices.Collect(maps.Values(s.PatternProperties)))
	for _, d := range n.dependents {
		subs = append(subs, d.schema)
	}
	if s.DynamicRef != nil {
		subs = append(subs, s.DynamicRef.Ref)
	}
	c.dynamic = c.dynamic || s.DynamicRef != nil || s.RecursiveRef != nil
	for _, sub := range subs {
		c.prepare(sub)
	}
}

func ownKeywords(s *jsonschema.Schema) *jsonschema.Schema {
	own := &jsonschema.Schema{
		Bool: s.Bool, Types: s.Types, Enum: s.Enum, Const: s.Const, Format: s.Format,
		MinProperties: s.MinProperties, MaxProperties: s.MaxProperties,
		Required: s.Required, DependentRequired: s.DependentRequired,
		MinItems: s.MinItems, MaxItems: s.MaxItems, UniqueItems: s.UniqueItems,
		MinLength: s.MinLength, MaxLength: s.MaxLength,
		Minimum: s.Minimum, Maximum: s.Maximum, MultipleOf: s.MultipleOf,
		ExclusiveMinimum: s.ExclusiveMinimum, ExclusiveMaximum: s.ExclusiveMaximum,
		Dependencies: maps.Clone(s.Dependencies),
	}
	maps.DeleteFunc(own.Dependencies, func(_ string, dependency any) bool {
		_, isSchema := dependency.(*jsonschema.Schema)
		return isSchema
	})
	if reflect.ValueOf(own).Elem().IsZero() {
		return nil
	}
	own.DraftVersion = s.DraftVersion
	return own
}

// plainlyFits spares the library a value that has a node's type, and all that it requires. The library costs ten times
// as much, and has the last word on any other.
func (n *subschema) plainlyFits(value any) bool {
	is := func(name string) bool { return slices.Contains(n.types, name) }
	switch value := value.(type) {
	case string:
		return is("string")
	case bool:
		return is("boolean")
	case json.Number:
		return is("number") || is("integer") && !strings.ContainsAny(string(value), ".eE")
	case []any:
		return is("array")
	case map[string]any:
		return is("object") && !slices.ContainsFunc(n.own.Required, func(name string) bool { return value[name] == nil })
	}
	return false
}

// itemSchemas returns the schemas of an array's first items and that of the rest, in any draft.
func itemSchemas(s *jsonschema.Schema) (tuple []*jsonschema.Schema, rest *jsonschema.Schema) {
	switch items := s.Items.(type) {
	case *jsonschema.Schema:
		return nil, items
	case []*jsonschema.Schema:
		rest, _ = s.AdditionalItems.(*jsonschema.Schema)
		return items, rest
	}
	return s.PrefixItems, s.Items2020
}
