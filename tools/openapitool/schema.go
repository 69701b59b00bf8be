package openapitool

import (
	"cmp"
	"slices"

	"github.com/estribo-go/estribo/internal/text/jsonx"
	"github.com/estribo-go/estribo/internal/text/schema"
	"github.com/estribo-go/estribo/tools/internal/pick"
)

// translator writes shapes as JSON Schema 2020-12. It goes over them twice: first to count their uses, and then to
// write in place those that are used once, and under $defs the recursive and the shared.
type translator struct {
	counting bool
	uses     map[*shape]int
	defined  map[*shape]string
	branches map[*shape][]*shape
	taken    names
	defs     jsonx.Object
	fault    error
}

// inputSchema returns the schema of a tool's arguments, to which root may add rules.
func inputSchema(arguments []argument, root *shape) (string, error) {
	t := &translator{
		uses: map[*shape]int{}, defined: map[*shape]string{}, branches: map[*shape][]*shape{}, taken: names{},
	}
	var fields []field
	for _, arg := range arguments {
		arg.name = arg.Argument
		fields = append(fields, arg.field)
	}
	var o jsonx.Object
	for _, t.counting = range []bool{true, false} {
		o = jsonx.Object{{Name: "type", Value: `"object"`}, {Name: "properties", Value: "{}"}}
		t.setFields(&o, fields)
		t.setChildren(&o, root.children...)
	}
	properties := jsonx.Members(o.Get("properties"))
	for i, arg := range arguments {
		if properties[i].Value != "false" {
			properties[i].Value = arg.described(jsonx.Members(properties[i].Value)).String()
		}
	}
	o.Set("properties", properties.String())
	o.Set("additionalProperties", "false")
	o.SetObject("$defs", t.defs)
	return o.String(), t.fault
}

func (t *translator) setFields(o *jsonx.Object, fields []field) {
	var properties jsonx.Object
	var required []string
	for _, f := range fields {
		properties = append(properties, jsonx.Member{Name: f.name, Value: t.field(f)})
		if f.required {
			required = append(required, f.name)
		}
	}
	if o.SetObject("properties", properties); required != nil {
		o.Set("required", jsonx.Strings(required))
	}
}

func (t *translator) field(f field) string {
	written := make([]string, len(f.shapes))
	for i, s := range f.shapes {
		written[i] = t.use(s, f.name)
	}
	switch len(written) {
	case 0:
		return "{}"
	case 1:
		return written[0]
	}
	return `{"allOf":` + jsonx.List(written) + "}"
}

func (t *translator) use(s *shape, name string) string {
	small := len(s.properties)+len(s.allOf)+len(s.children) == 0 && s.union == nil &&
		len(jsonx.Items(s.keywords.Get("enum"))) < 10
	switch {
	case t.counting:
		if t.uses[s]++; t.uses[s] == 1 {
			t.write(s)
		}
		return "{}"
	case t.uses[s] == 1 || small:
		return t.write(s)
	case t.defined[s] == "":
		t.defined[s] = t.taken.add(cmp.Or(pick.SafeName(cmp.Or(s.title, name)), "schema"))
		written := t.write(s)
		t.defs = append(t.defs, jsonx.Member{Name: t.defined[s], Value: written})
	}
	return `{"$ref":"#/$defs/` + t.defined[s] + `"}`
}

func (t *translator) write(s *shape) string {
	if s.always != "" {
		return s.always
	}
	all, o := s.parts(nil), slices.Clone(s.keywords)
	parent, fields := undecided(all), fieldsOf(all)
	switch {
	case s.onlyAnnotates():
		inner := t.use(s.allOf[0], "")
		if inner == "false" {
			return inner
		}
		o = jsonx.Members(inner)
		for _, m := range s.keywords {
			o.Set(m.Name, m.Value)
		}
	case parent != nil:
		if t.branches[s] == nil {
			t.branches[s] = s.branches(parent)
		}
		o = nil
		o.Set("description", s.keywords.Get("description"))
		t.setChildren(&o, child{keyword: "anyOf", shapes: t.branches[s], isList: true})
	case arePlain(all) && len(fields) > 0:
		// Merged, since a field that one part requires may be read-only in another.
		if s.chosen != nil {
			o = slices.Clone(s.chosen.keywords)
		}
		if t.setFields(&o, fields); o.Get("type") == "" && len(s.allOf)+len(s.properties) > 0 {
			o.Set("type", `"object"`)
		}
		t.setChildren(&o, s.children...)
	case slices.ContainsFunc(all, func(part *shape) bool { return part.union != nil }):
		// Each part is written in place, since by itself it might stand for the whole union again.
		var parts []string
		for _, part := range all {
			parts = append(parts, t.own(part).String())
		}
		o = jsonx.Object{{Name: "allOf", Value: jsonx.List(parts)}}
	default:
		o = t.own(s)
		t.setChildren(&o, child{keyword: "allOf", shapes: s.allOf, isList: true})
	}
	if s.nullable {
		return schema.OrNull(o)
	}
	return o.String()
}

// onlyAnnotates reports whether a schema wraps another for the sake of a description, a default or a null.
func (s *shape) onlyAnnotates() bool {
	return len(s.allOf) == 1 && len(s.properties)+len(s.required)+len(s.children) == 0 && s.union == nil &&
		s.fault == nil && !slices.ContainsFunc(s.keywords, func(m jsonx.Member) bool {
		return m.Name != "description" && m.Name != "default"
	})
}

// own writes a schema without its allOf and its union.
func (t *translator) own(s *shape) jsonx.Object {
	t.fault = cmp.Or(t.fault, s.fault)
	o := slices.Clone(s.keywords)
	t.setFields(&o, fieldsOf([]*shape{s}))
	t.setChildren(&o, s.children...)
	return o
}

func (t *translator) setChildren(o *jsonx.Object, children ...child) {
	for _, c := range children {
		var written []string
		var named jsonx.Object
		for i, s := range c.shapes {
			if written = append(written, t.use(s, "")); c.names != nil {
				named = append(named, jsonx.Member{Name: c.names[i], Value: written[i]})
			}
		}
		switch {
		case written == nil:
		case c.isList:
			o.Set(c.keyword, jsonx.List(written))
		case named != nil:
			o.Set(c.keyword, named.String())
		default:
			o.Set(c.keyword, written[0])
		}
	}
}
