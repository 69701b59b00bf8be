package openapitool

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/estribo-go/estribo/internal/text/jsonx"
	"github.com/estribo-go/estribo/internal/text/schema"
	"github.com/estribo-go/estribo/internal/text/yamlx"
)

// This file reads the keywords that hold no other schema, as their authors meant them. A rule that cannot be read
// so is left to the API: one that is too strict refuses every good call, and one too few costs only a 400.

func (s *shape) readKeywords(p part) {
	o := &s.keywords
	s.readTypes(p)
	description, encoded := strings.TrimSpace(p.get("description").text()), p.get("contentMediaType").text()
	o.SetString("description", description)
	s.format = p.get("format").text()
	s.binary = s.format == "binary" || p.get("type").text() == "file" ||
		encoded != "" && !p.get("contentEncoding").exists() && !isJSON(encoded)
	s.readValues(p)
	s.readBounds(p)
	if pattern := p.get("pattern"); pattern.fault == nil {
		o.SetString("pattern", schema.AsPattern(pattern.text()))
	}
	o.SetString("format", s.format)
	s.keywords = withoutContradictedFormat(s.keywords, description, examplesOf(p, "default", "enum"))
	if p.get("uniqueItems").isTrue() {
		o.Set("uniqueItems", "true")
	}
	if open, ok := p.get("additionalProperties").flag(); ok {
		o.Set("additionalProperties", strconv.FormatBool(open))
	}
	if dependent := p.get("dependentRequired"); dependent.is(yaml.MappingNode) {
		o.Set("dependentRequired", yamlx.JSON(dependent.node))
	}
	slices.SortFunc(*o, func(a, b jsonx.Member) int { return strings.Compare(a.Name, b.Name) })
}

func (s *shape) readTypes(p part) {
	s.nullable = p.get("nullable").isTrue() || p.get("x-nullable").isTrue()
	for _, item := range p.get("type").items() {
		name, known := schema.TypeNamed(item.text())
		switch {
		case item.fault != nil:
			s.fault = item.fault
		case !item.exists(), name == "null" && p.get("type").is(yaml.SequenceNode):
			s.nullable = true
		case !known:
			s.fault = item.flawed("the type must be one such as string, integer or object, not %s", item.shown()).fault
		case name != "" && !slices.Contains(s.types, name):
			s.types = append(s.types, name)
		}
	}
	if len(s.types) == 1 {
		s.keywords.SetString("type", s.types[0])
	} else if s.types != nil {
		s.keywords.Set("type", jsonx.Strings(s.types))
	} else if s.nullable && p.get("type").is(yaml.SequenceNode) {
		s.keywords.SetString("type", "null")
		s.nullable = false
	}
}

func (s *shape) readValues(p part) {
	var values []string
	for _, item := range p.get("enum").items() {
		s.fault = cmp.Or(s.fault, item.fault)
		if value := s.value(item); value == "null" && s.types != nil {
			s.nullable = true
		} else if value != "" {
			values = append(values, value)
		}
	}
	if values != nil {
		s.keywords.Set("enum", jsonx.List(values))
	}
	for _, keyword := range []string{"const", "default"} {
		if given := p.get(keyword); given.exists() && given.fault == nil {
			s.keywords.Set(keyword, s.value(given))
		}
	}
}

// value writes a value as JSON of the schema's type. So the code 010 stays text, and the size "10" is a number.
func (s *shape) value(p part) string {
	if p.node == nil {
		return ""
	}
	only := func(names ...string) bool {
		return s.types != nil && !slices.ContainsFunc(s.types, func(t string) bool { return !slices.Contains(names, t) })
	}
	truth, isFlag := p.flag()
	switch number := p.number(); {
	case !p.is(yaml.ScalarNode) || !p.exists():
	case only("string"):
		return jsonx.Quote(p.text())
	case only("integer", "number") && number != "":
		return number
	case only("boolean") && isFlag:
		return strconv.FormatBool(truth)
	}
	normal, _ := jsonx.Normal(yamlx.JSON(p.node)) // a number that is out of range is no value
	return normal
}

var decimal = regexp.MustCompile(`^[-+]?(\.\d+|\d+(_\d+)*(\.\d*)?)([eE][-+]?\d+)?$`)

// number returns a number with all its digits, as JSON; "" for anything else.
func (p part) number() string {
	text := strings.TrimSpace(p.text())
	if strings.HasPrefix(text, "0x") {
		if value, err := strconv.ParseUint(text, 0, 64); err == nil {
			return strconv.FormatUint(value, 10)
		}
	}
	if !decimal.MatchString(text) {
		return ""
	}
	if text = strings.TrimPrefix(strings.ReplaceAll(text, "_", ""), "+"); !strings.ContainsAny(text, ".eE") {
		text += ".0" // so that leading zeros are dropped
	}
	number, _ := jsonx.Number(text)
	return number
}

func (s *shape) readBounds(p part) {
	o := &s.keywords
	for _, keyword := range []string{
		"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength",
		"minItems", "maxItems", "minContains", "maxContains", "minProperties", "maxProperties",
	} {
		bound := p.get(keyword)
		exclusive, isFlag := bound.flag()
		// In OpenAPI 3.0, an exclusive bound is a flag on the plain one.
		switch plain, ok := strings.CutPrefix(keyword, "exclusiveM"); {
		case ok && exclusive:
			o.Set(keyword, o.Get("m"+plain))
			o.Delete("m" + plain)
		case ok && isFlag, !bound.exists():
		case bound.fault != nil:
			s.fault = bound.fault
		case bound.number() == "":
			s.fault = bound.flawed("%s must be a number such as 1000.5, not %s", keyword, bound.shown()).fault
		case bound.number() != "0" || !slices.Contains([]string{"minLength", "minItems", "minProperties"}, keyword):
			o.Set(keyword, bound.number())
		}
	}
}
