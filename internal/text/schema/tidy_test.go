package schema

import (
	"cmp"
	"testing"
)

func TestTidy(t *testing.T) {
	for given, want := range map[string]string{
		`{"type":"object","properties":[]}`:                            `{"type":"object"}`,
		`{"properties":null,"required":null,"description":null}`:       `{}`,
		`{"properties":{"a":[],"b":{"type":"","anyOf":[]}}}`:           `{"properties":{"a":{},"b":{}}}`,
		`{"required":{},"items":{"enum":null,"default":null}}`:         `{"items":{"default":null}}`,
		`{"required":["a","a"],"properties":{"b":{"required":true}}}`:  `{"required":["a","b"],"properties":{"b":{}}}`,
		`{"minimum":0,"exclusiveMinimum":true}`:                        `{"minimum":0,"exclusiveMinimum":0}`,
		`{ "required": [], "properties": {"a": {"description": ""}} }`: "",
		`{"type":"text"}`: "",

		`{"type":"OBJECT","items":{"type":["int","null"]}}`:           `{"type":"object","items":{"type":["integer","null"]}}`,
		`{"type":"string","enum":["a"],"nullable":true}`:              `{"type":["string","null"],"enum":["a",null]}`,
		`{"items":{"pattern":"/^a$/"}}`:                               `{"items":{"pattern":"^a$"}}`,
		`{"items":{"pattern":"(?P<a>b)\\Z"}}`:                         `{"items":{}}`,
		`{"properties":{"nullable":true,"pattern":{"pattern":"^a"}}}`: "",
	} {
		if got := Tidy(given); got != cmp.Or(want, given) {
			t.Errorf("%s became %s", given, got)
		}
	}
}
