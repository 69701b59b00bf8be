package cases

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/text/unicode/norm"

	"github.com/estribo-go/estribo/internal/text/jsonx"
	"github.com/estribo-go/estribo/internal/text/schema"
)

// Mismatch says where a JSON value departs from a pattern; "" if it does not. An object's pattern lists the
// members that matter, null also matches a missing one, and an object whose one key is $any, $contains or
// $regex is a test.
func Mismatch(pattern, value string) string {
	return mismatch(gjson.Parse(pattern), gjson.Parse(value), "")
}

func mismatch(want, got gjson.Result, at string) string {
	switch test, operand := testOf(want); {
	case test != "":
		if passes(test, operand, got) {
			return ""
		}
	case want.IsObject() && got.IsObject():
		members := got.Map()
		for name, member := range want.ForEach {
			if problem := mismatch(member, members[name.Str], pathTo(at, name.Str)); problem != "" {
				return problem
			}
		}
		return ""
	case want.IsArray() && got.IsArray() && len(want.Array()) == len(got.Array()):
		items := got.Array()
		for i, item := range want.Array() {
			if problem := mismatch(item, items[i], fmt.Sprintf("%s[%d]", at, i)); problem != "" {
				return problem
			}
		}
		return ""
	case want.Type == got.Type && sameScalar(want, got), want.Type != got.Type && sameScalar(unquoted(want), unquoted(got)):
		return ""
	}
	return differs(at, want, got)
}

// differs never quotes the value found, which may be sensitive. Reports show it masked.
func differs(at string, want, got gjson.Result) string {
	if !got.Exists() {
		return cmp.Or(at, "the value") + " is missing"
	}
	return fmt.Sprintf("%s should be %s", cmp.Or(at, "the value"), jsonx.Clip(want.Raw, 120))
}

func pathTo(at, name string) string { return strings.TrimPrefix(at+"."+name, ".") }

func sameScalar(a, b gjson.Result) bool {
	switch {
	case a.Type != b.Type || a.Type == gjson.JSON:
		return false
	case a.Type == gjson.Number:
		first, errFirst := jsonx.Number(a.Raw)
		second, errSecond := jsonx.Number(b.Raw)
		return errFirst == nil && errSecond == nil && first == second
	}
	return norm.NFC.String(a.Str) == norm.NFC.String(b.Str)
}

// unquoted returns the number or boolean that a text spells. YAML and spreadsheets add and drop quotes, and a tool
// need have no schema that says which was meant.
func unquoted(v gjson.Result) gjson.Result {
	if inner := gjson.Parse(v.Str); inner.Raw == v.Str && isScalar(inner) && inner.Type != gjson.String && jsonx.Valid(v.Str) {
		return inner
	}
	return v
}

func isScalar(v gjson.Result) bool { return v.Type != gjson.Null && v.Type != gjson.JSON }

// textOf returns a scalar as it is written, with its accents composed.
func textOf(v gjson.Result) string { return norm.NFC.String(jsonx.Unquote(v.Raw)) }

// testOf returns the test that a pattern stands for, if it is one.
func testOf(pattern gjson.Result) (name string, operand gjson.Result) {
	if members := jsonx.Members(pattern.Raw); len(members) == 1 && slices.Contains([]string{"$any", "$contains", "$regex"}, members[0].Name) {
		return members[0].Name, gjson.Parse(members[0].Value)
	}
	return "", operand
}

func passes(test string, operand, got gjson.Result) bool {
	switch {
	case test == "$any":
		return slices.ContainsFunc(operand.Array(), func(option gjson.Result) bool { return mismatch(option, got, "") == "" })
	case test == "$contains" && got.IsArray():
		return slices.ContainsFunc(got.Array(), func(item gjson.Result) bool { return mismatch(operand, item, "") == "" })
	case !isScalar(got) || !isScalar(operand):
		return false
	case test == "$contains":
		return containsFold(textOf(got), textOf(operand))
	}
	matched, _ := regexp.MatchString(textOf(operand), textOf(got)) // checkPattern has compiled it
	return matched
}

func containsFold(text, part string) bool {
	return strings.Contains(strings.ToLower(norm.NFC.String(text)), strings.ToLower(norm.NFC.String(part)))
}

func checkPattern(pattern gjson.Result) error {
	switch test, operand := testOf(pattern); {
	case test == "$any" && (!operand.IsArray() || len(operand.Array()) == 0):
		return errors.New("$any takes a list of the acceptable values")
	case test == "$regex" && operand.Type != gjson.String:
		return errors.New("$regex takes a string")
	case test == "$regex":
		_, err := regexp.Compile(operand.Str)
		return err
	case pattern.Type != gjson.JSON:
		return nil
	}
	for _, part := range pattern.ForEach {
		if err := checkPattern(part); err != nil {
			return err
		}
	}
	return nil
}

// Output holds the checks on a whole run's output.
type Output struct {
	Contains, Lacks []string
	Regex           string
	// Matches is a pattern, and Schema a JSON Schema.
	Matches, Schema json.RawMessage
}

func readOutput(value gjson.Result) (*Output, error) {
	texts := func(list gjson.Result) (all []string) {
		for _, item := range list.Array() {
			all = append(all, item.String())
		}
		return all
	}
	if !value.IsObject() {
		return &Output{Contains: texts(value)}, nil
	}
	o := new(Output)
	for key, check := range value.ForEach {
		var err error
		switch key.Str {
		case "contains":
			o.Contains = texts(check)
		case "lacks":
			o.Lacks = texts(check)
		case "regex":
			o.Regex = check.String()
			_, err = regexp.Compile(o.Regex)
		case "matches":
			o.Matches, err = readPattern(check.Raw)
		case "schema":
			o.Schema = json.RawMessage(check.Raw)
			_, err = schema.Compile(check.Raw)
		default:
			err = errors.New("there is no such check: use contains, lacks, regex, matches or schema")
		}
		if err != nil {
			return nil, fmt.Errorf("output.%.40s: %w", key.Str, err)
		}
	}
	return o, nil
}

// Mismatch returns the first check that an output fails; "" if it passes all. Text is a JSON string.
func (o *Output) Mismatch(output string) string {
	text := gjson.Parse(output).String()
	if i := slices.IndexFunc(o.Contains, func(part string) bool { return !containsFold(text, part) }); i >= 0 {
		return fmt.Sprintf("the output should contain %.120q", o.Contains[i])
	}
	if i := slices.IndexFunc(o.Lacks, func(part string) bool { return containsFold(text, part) }); i >= 0 {
		return fmt.Sprintf("the output should not contain %.120q", o.Lacks[i])
	}
	if matched, _ := regexp.MatchString(o.Regex, text); !matched { // readOutput has compiled it
		return fmt.Sprintf("the output should match %.120q", o.Regex)
	}
	if o.Matches != nil {
		if problem := mismatch(gjson.ParseBytes(o.Matches), gjson.Parse(output), "output"); problem != "" {
			return problem
		}
	}
	if o.Schema != nil {
		compiled, err := schema.Compile(string(o.Schema))
		if err != nil {
			return err.Error()
		}
		if problems := compiled.Problems(output); problems != nil {
			return "the output does not fit the schema: " + problems[0]
		}
	}
	return ""
}
