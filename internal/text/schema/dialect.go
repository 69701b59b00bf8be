package schema

import (
	"regexp"
	"slices"
	"strings"

	"github.com/estribo-go/estribo/internal/text/jsonx"
)

// This file reads the habits that OpenAPI documents, and the MCP servers made from them, bring into JSON Schema.

var typeNames = map[string]string{
	"string": "string", "integer": "integer", "number": "number", "boolean": "boolean", "array": "array",
	"object": "object", "null": "null", "int": "integer", "long": "integer", "float": "number", "double": "number",
	"bool": "boolean", "file": "string", "any": "",
}

// TypeNamed returns the type that a name stands for, which is "" for any.
func TypeNamed(name string) (_ string, known bool) {
	name, known = typeNames[strings.ToLower(strings.TrimSpace(name))]
	return name, known
}

// OrNull lets null pass an enum too. OpenAPI wants it listed there, and few documents do that.
func OrNull(o jsonx.Object) string {
	types := jsonx.Items(o.Get("type"))
	if o.Text("type") != "" {
		types = []string{o.Get("type")}
	}
	if slices.Contains(types, `"null"`) {
		return o.String()
	}
	if types == nil || o.Get("allOf")+o.Get("oneOf")+o.Get("anyOf")+o.Get("const") != "" {
		return `{"anyOf":[` + o.String() + `,{"type":"null"}]}`
	}
	if values := jsonx.Items(o.Get("enum")); values != nil {
		o.Set("enum", jsonx.List(append(values, "null")))
	}
	o.Set("type", jsonx.List(append(types, `"null"`)))
	return o.String()
}

var (
	inSlashes = regexp.MustCompile(`(?s)^/(.+)/([gimsuxD]*)$`)
	rubyEnds  = regexp.MustCompile(`(?s)^\\A(.*)\\[zZ]$`)
)

// AsPattern returns "" for a pattern that is in the dialect of the API's own language. One that was meant with its
// slashes only matches more without them.
func AsPattern(text string) string {
	if match := inSlashes.FindStringSubmatch(text); match != nil {
		if text = match[1]; strings.ContainsAny(match[2], "imsx") {
			return ""
		}
	}
	if text = rubyEnds.ReplaceAllString(text, "^${1}$$"); text == "" {
		return ""
	}
	if _, err := compilePattern(text); err != nil {
		return ""
	}
	return text
}
