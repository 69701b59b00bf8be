package agentfile

import (
	"encoding/json"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/internal/text/jsonx"
	"github.com/estribo-go/estribo/internal/text/spelling"
)

// json reads any value as JSON, keeping the order of keys and every digit of numbers.
func (d *document) json(into *json.RawMessage) reader {
	return func(_ string, n *node) { *into = d.appendJSON(nil, n) }
}

func (d *document) appendJSON(out []byte, n *node) []byte {
	if n.isScalar() {
		return append(out, d.scalarJSON(n)...)
	}
	brackets := "{}"
	if n.isList() {
		brackets = "[]"
	}
	out = append(out, brackets[0])
	for _, item := range n.items {
		out = append(d.appendJSON(out, item), ',')
	}
	for _, m := range n.members {
		out = append(d.appendJSON(append(jsonx.AppendString(out, m.key.text), ':'), m.value), ',')
	}
	if len(n.items)+len(n.members) > 0 {
		out = out[:len(out)-1]
	}
	return append(out, brackets[1])
}

var (
	decimalPattern = regexp.MustCompile(`^[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?$`)
	radixPattern   = regexp.MustCompile(`^0(x[0-9a-fA-F]{1,64}|o[0-7]{1,64})$`)
	zeroPattern    = regexp.MustCompile(`^[-+]?0\d+$`)
	endlessPattern = regexp.MustCompile(`^[-+]?\.(?i:inf|nan)$`)
)

// scalarJSON types a value without quotes as YAML 1.2 does, so that NO and 2024-01-01 stay text. A
// variable can give such a value its type, but never a structure.
func (d *document) scalarJSON(n *node) string {
	text, _ := d.expand(n)
	number, isNumber := plainNumber(text)
	switch {
	case !n.plain || text == "" && n.text != "":
	case isNullText(text):
		return "null"
	case slices.Contains([]string{"true", "True", "TRUE", "false", "False", "FALSE"}, text):
		return strings.ToLower(text)
	case zeroPattern.MatchString(text):
		d.problem(n, "%s begins with a zero, so it could be a number or a code: drop the zero, or put it in quotes", describe(n))
	case isNumber:
		return number
	case decimalPattern.MatchString(text) || endlessPattern.MatchString(text):
		d.problem(n, "%s is a number that JSON cannot hold: put it in quotes if it is text", describe(n))
	}
	return jsonx.Quote(text)
}

// plainNumber writes a YAML number as JSON, exactly.
func plainNumber(text string) (string, bool) {
	if radixPattern.MatchString(text) {
		number, _ := new(big.Int).SetString(text, 0)
		return number.String(), true
	}
	if !decimalPattern.MatchString(text) {
		return "", false
	}
	if !strings.ContainsAny(text, ".eE") {
		text += ".0" // so that leading zeros are dropped
	}
	number, err := jsonx.Number(strings.TrimPrefix(text, "+"))
	return number, err == nil
}

// schema reads a JSON Schema. The Runner compiles it.
func (d *document) schema(into *estribo.Schema) reader {
	return func(key string, n *node) {
		var text json.RawMessage
		switch {
		case !n.isMap():
			d.problem(n, "%s must be a JSON Schema, such as {type: object, properties: {...}}, not %s", key, describe(n))
		case len(n.members) == 1 && n.get("schema") != nil:
			d.problem(n, "%s is the JSON Schema itself: remove the key schema from inside it", key)
		default:
			d.checkKeywords(n)
			d.json(&text)(key, n)
			*into = estribo.SchemaJSON(text)
		}
	}
}

// checkKeywords finds misspelt rules. JSON Schema ignores a keyword that it does not know, so "requierd"
// would silently require nothing.
func (d *document) checkKeywords(schema *node) {
	if !d.restored { // which holds what came of this
		d.readAsMeant(schema)
	}
	rules := []string{
		"additionalProperties", "exclusiveMaximum", "exclusiveMinimum", "maxItems", "maxLength", "maximum", "minItems", "minLength",
		"minimum", "multipleOf", "pattern", "properties", "required", "uniqueItems", "description", "format", "items", "enum", "type",
	}
	for _, m := range schema.members {
		var inner []*node
		switch key := m.key.text; key {
		case "properties", "patternProperties", "$defs", "definitions", "dependentSchemas":
			for _, property := range m.value.members {
				inner = append(inner, property.value)
			}
		case "items", "prefixItems", "additionalProperties", "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "contains":
			inner = m.value.each()
		default:
			if strings.Contains(key, " ") && schema.member("description") != nil && !d.restored {
				d.problem(m.key, "unknown key %.60q in a schema: between { }, put quotes around text that has a comma", key)
			}
			if len(key) > 24 || slices.Contains(rules, key) || strings.HasPrefix(key, "x-") {
				continue
			}
			if meant, _ := spelling.Nearest(key, rules); len(key) > 3 && spelling.Distance(strings.ToLower(key), strings.ToLower(meant)) <= 1 && schema.member(meant) == nil {
				d.problem(m.key, "unknown key %q in a schema, where it would check nothing: did you mean %q?", key, meant)
			}
		}
		for _, n := range inner {
			d.checkKeywords(n)
		}
	}
}

var anchoredInSlashes = regexp.MustCompile(`^/\^.*/[a-z]*$`)

// readAsMeant gives a schema's own values its type. As YAML types them, no text would be among [28001, 28002], and a
// default in quotes, which a variable between braces needs, would never be filled in.
func (d *document) readAsMeant(schema *node) {
	if pattern := schema.get("pattern"); pattern.isScalar() && anchoredInSlashes.MatchString(pattern.text) {
		d.problem(pattern, "no text can match a pattern between slashes: remove them, and write (?i) for the flag i")
	}
	types := slices.DeleteFunc(slices.Clone(schema.get("type").each()), func(n *node) bool { return n.text == "null" })
	if len(types) != 1 || !slices.Contains([]string{"string", "integer", "number", "boolean"}, types[0].text) {
		return
	}
	isText := types[0].text == "string"
	for i, m := range schema.members {
		isBound := strings.HasSuffix(m.key.text, "imum")
		if slices.Contains([]string{"enum", "const", "default"}, m.key.text) || isBound && !isText {
			schema.members[i].value = retyped(m.value, isText)
		}
	}
}

// retyped returns a copy, since an anchor's value may serve schemas of two types.
func retyped(n *node, isText bool) *node {
	out := *n
	out.items = nil
	for _, item := range n.items {
		out.items = append(out.items, retyped(item, isText))
	}
	if n.isScalar() && typedPattern.MatchString(n.text) {
		out.plain = !isText
	}
	return &out
}

// typedPattern matches the values that quotes may give another type.
var typedPattern = regexp.MustCompile(`^([-+.\d][-+.\w]*|(?i:true|false)|\$\{[\w:.-]+\})$`)
