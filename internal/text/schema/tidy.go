package schema

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/estribo-go/estribo/internal/text/jsonx"
)

// Tidy mends another program's schema, if it is invalid or refuses good calls in ways that have one meaning: a keyword
// with nothing in it, as PHP writes [] for {} and Go null for a list, or one in the form of an older draft or of OpenAPI.
func Tidy(text string) string {
	normal, err := jsonx.Normal(text)
	if err != nil {
		return text
	}
	var t tidier
	if tidied := t.tidy(gjson.Parse(normal)); tidied != normal {
		if _, err := Compile(text); err != nil {
			return jsonx.Members(tidied, "$schema").String()
		} else if _, err := Compile(tidied); t.tooStrict && err == nil {
			return tidied
		}
	}
	return text
}

// tidier notes whether the schema, read to the letter, refuses what its author meant it to take.
type tidier struct{ tooStrict bool }

func tidyType(value gjson.Result) string {
	var names []string
	for _, item := range value.Array() {
		name, known := TypeNamed(item.Str)
		if !known {
			return value.Raw
		} else if name == "" {
			return ""
		}
		names = append(names, name)
	}
	if value.IsArray() {
		return jsonx.Strings(names)
	}
	return jsonx.Quote(names[0])
}

func (t *tidier) tidy(node gjson.Result) string {
	if node.Raw == "[]" || node.Type == gjson.Null {
		return "{}"
	} else if !node.IsObject() {
		return node.Raw
	}
	var out jsonx.Object
	var required []string
	require := func(name string) {
		if !slices.Contains(required, name) {
			required = append(required, name)
		}
	}
	jsonx.EachMember(node, func(keyword string, value gjson.Result) {
		text := value.Raw
		switch {
		case keyword == "const" || keyword == "default":
		case slices.Contains([]string{"null", "[]", `""`}, text):
			return
		case keyword == "nullable":
			return
		case keyword == "type":
			text = tidyType(value)
		case keyword == "pattern" && value.Str != "":
			pattern := AsPattern(value.Str)
			t.tooStrict = t.tooStrict || pattern != value.Str
			out.SetString(keyword, pattern)
			return
		case keyword == "required":
			jsonx.EachItem(value, func(name gjson.Result) { require(name.Str) })
			text = "[]" // which keeps its place
		case slices.Contains([]string{"properties", "patternProperties", "$defs", "definitions"}, keyword) && value.IsObject():
			var members jsonx.Object
			jsonx.EachMember(value, func(name string, member gjson.Result) {
				if keyword == "properties" && member.Get("required").Type == gjson.True {
					require(name)
				}
				members = append(members, jsonx.Member{Name: name, Value: t.tidy(member)})
			})
			text = members.String()
		case slices.Contains([]string{"allOf", "anyOf", "oneOf", "prefixItems", "items"}, keyword) && value.IsArray():
			var items []string
			jsonx.EachItem(value, func(item gjson.Result) { items = append(items, t.tidy(item)) })
			text = jsonx.List(items)
		case slices.Contains([]string{"items", "additionalProperties", "not", "if", "then", "else"}, keyword):
			text = t.tidy(value)
		case strings.HasPrefix(keyword, "exclusiveM") && value.IsBool():
			if text = ""; value.Bool() {
				text = node.Get("m" + strings.TrimPrefix(keyword, "exclusiveM")).Raw
			}
		}
		out.Set(keyword, text)
	})
	if out.Set("required", jsonx.Strings(required)); required == nil {
		out.Delete("required")
	}
	if node.Get("nullable").Type == gjson.True {
		t.tooStrict = true
		return OrNull(out)
	}
	return out.String()
}
