package openapitool_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/estribo-go/estribo/internal/text/schema"
	"github.com/estribo-go/estribo/tools/internal/tooltest"
	"github.com/estribo-go/estribo/tools/openapitool"
)

// This file has documents as people and generators really write them.

const components = `components:
  schemas:
    Wallet: {required: [kind], properties: {kind: {type: string}, wallet: {type: string}}}
    Voucher: {required: [kind], properties: {kind: {type: string}, days: {type: integer}}}
    Flat: {required: [size], properties: {basis: {enum: [flat], default: flat}, size: {}}}
    Share: {required: [size], properties: {basis: {type: string, readOnly: true}, size: {maximum: 100}}}
    Delivery:
      required: [mode]
      properties: {mode: {type: string, enum: [courier, locker, pickup]}}
      discriminator: {propertyName: mode, mapping: {courier: Courier, locker: '#/S/Locker', gone: '#/nowhere'}}
    Courier: {allOf: [{$ref: '#/S/Delivery'}, {required: [street], properties: {street: {}, id: {type: string}}}]}
    Locker: {allOf: [{$ref: '#/S/Delivery'}, {required: [id], properties: {id: {type: integer}}}]}
    Gift: {properties: {type: {type: string}}, discriminator: {propertyName: type}}
    Book: {allOf: [{$ref: '#/S/Gift'}], required: [isbn], properties: {isbn: {}, with: {$ref: '#/S/Gift'}}}
    Payer:
      properties: {name: {type: string}}
      additionalProperties: true
      oneOf: [{$ref: '#/S/Person'}]
      discriminator: {propertyName: is, mapping: {person: '#/S/Person'}}
    Person: {allOf: [{$ref: '#/S/Payer'}, {required: [age]}]}
    Pet: {oneOf: [{$ref: '#/S/Cat'}], discriminator: {propertyName: is}}
    Cat: {allOf: [{$ref: '#/S/Pet'}, {required: [lives]}]}
    Wrap: {type: string, enum: [paper, box]}
`

func inputOf(t *testing.T, body string) (string, *schema.Schema) {
	t.Helper()
	text := strings.NewReplacer("3.1.0", "3.0.3", "#/S/", "#/components/schemas/").Replace(withBody(body) + components)
	input := string(tooltest.Tools(t, &openapitool.API{Spec: save(t, "api.yaml", text)})["post_a"].Input.JSON())
	compiled, err := schema.Compile(input)
	if err != nil {
		t.Fatal(err)
	}
	return input, compiled
}

func TestSchemasTakeWhatTheirAuthorsMeant(t *testing.T) {
	for _, c := range []struct{ schema, good, bad, shown string }{
		{schema: `{oneOf: [{$ref: '#/S/Wallet'}, {$ref: '#/S/Voucher'}]}`, good: `{"kind":"a"}`, bad: `{"days":1}`},
		{schema: `{oneOf: [{type: integer}, {type: number}]}`, good: `1 1.5`, bad: `"1"`},
		{schema: `{oneOf: [{required: [a]}, {required: [b]}]}`, good: `{"a":1}`, bad: `{"a":1,"b":1}`},
		{
			schema: `{oneOf: [{$ref: '#/S/Flat'}, {$ref: '#/S/Share'}], discriminator: {propertyName: basis, mapping: {share: Share}}}`,
			good:   `{"basis":"flat","size":500} {"basis":"share","size":5}`,
			bad:    `{"size":5} {"basis":"share","size":500} {"basis":"other","size":5}`,
		},
		{
			schema: `{$ref: '#/S/Delivery', description: How.}`, shown: `"description":"How."`,
			good: `{"mode":"locker","id":1} {"mode":"courier","street":"a"} {"mode":"pickup"}`,
			bad:  `{"mode":"locker","street":"a"} {"mode":"gone"} {"id":1}`,
		},
		{schema: `{$ref: '#/S/Locker'}`, good: `{"mode":"locker","id":1}`, bad: `{"mode":"courier","street":"a"}`},
		{schema: `{$ref: '#/S/Gift'}`, good: `{} {"type":"Book","isbn":1,"with":{}}`, bad: `{"type":"Book"}`, shown: "kind, Book"},
		{schema: `{$ref: '#/S/Payer'}`, good: `{"is":"person","age":1}`, bad: `{"age":1} {"is":"person","age":1,"name":1}`},

		{schema: `{type: string, nullable: true, enum: [a]}`, good: `null "a"`, bad: `"b"`},
		{schema: `{type: [string, 'null'], enum: [a]}`, good: `null "a"`, bad: `"b"`},
		{schema: `{type: string, enum: [a, null]}`, good: `null "a"`, bad: `"null"`},
		{schema: `{nullable: true, enum: [1]}`, good: `null 1`, bad: `2`},
		{schema: `{$ref: '#/S/Wrap', nullable: true}`, good: `null "box"`, bad: `"foil"`},

		{schema: `{type: string, enum: [001, 010, 1.0, 1e3, true, no]}`, good: `"010" "1.0" "1e3" "true" "no"`, bad: `8 "8"`},
		{schema: `{type: integer, enum: [010, '7', 9007199254740993]}`, good: `10 7 9007199254740993`, bad: `8 9007199254740992`},
		{schema: `{type: Integer, maximum: '9223372036854775807'}`, good: `9223372036854775807`, bad: `9223372036854775808`},
		{schema: `{type: boolean, default: 'false'}`, good: `true`, shown: `"default":false`},
		{schema: `{description: The total, in cents, type: integer}`, bad: `"a"`, shown: "The total, in cents"},
		{schema: `{properties: {n: {required: true}}, additionalProperties: []}`, good: `{"n":1}`, bad: `{}`},

		{schema: `{pattern: '/^\d{2}$/'}`, good: `"12"`, bad: `"123"`, shown: `"pattern":"^`},
		{schema: `{pattern: '/^[a-z]+$/i'}`, good: `"Ab"`},
		{schema: `{pattern: '\A\d+\z'}`, good: `"12"`, bad: `"a"`, shown: `"^\\d+$"`},
		{schema: `{pattern: '^/a/$'}`, good: `"/a/"`, bad: `"a"`},

		{schema: `{format: date-time, description: 'A day, as YYYY-MM-DD.'}`, good: `"2026-03-01"`},
		{schema: `{format: date-time, description: 'Like 2026-03-01 10:00:00'}`, good: `"2026-03-01"`},
		{schema: `{format: date, description: 'dd/mm/aaaa'}`, good: `"01/03/2026"`},
		{schema: `{format: time, description: 'As HH:mm'}`, good: `"10:30"`},
		{schema: `{format: date-time, description: In Unix seconds}`, good: `"1772323200"`},
		{schema: `{format: uuid, description: Its id or slug}`, good: `"tea"`},
		{schema: `{format: uri, example: /thanks}`, good: `"/thanks"`, shown: "For example, /thanks"},
		{schema: `{format: date, description: 'On or after this day, as yyyy-MM-dd', example: 2026-03-01}`, bad: `"soon"`},
		{schema: `{format: date-time, description: "As yyyy-MM-dd'T'HH:mm:ss.SSS'Z'"}`, bad: `"2026-03-01"`},
	} {
		input, compiled := inputOf(t, "{properties: {a: "+c.schema+"}}")
		for values, valid := range map[string]bool{c.good: true, c.bad: false} {
			for value := range strings.FieldsSeq(values) {
				if problems := compiled.Problems(`{"a":` + value + "}"); (problems == nil) != valid {
					t.Errorf("%s on %s: %q\n%s", c.schema, value, problems, input)
				}
			}
		}
		if !strings.Contains(input, c.shown) {
			t.Errorf("%s: %s lacks %s", c.schema, input, c.shown)
		}
	}
}

func TestABodysSubtypesAddArguments(t *testing.T) {
	input, compiled := inputOf(t, `{$ref: '#/S/Delivery'}`)
	for value, valid := range map[string]bool{
		`{"mode":"locker","id":12}`: true, `{"mode":"courier","street":"a","id":"b"}`: true, `{"mode":"pickup"}`: true,
		`{"mode":"locker"}`: false, `{"mode":"courier","id":"b"}`: false, `{"mode":"pickup","other":1}`: false,
	} {
		if problems := compiled.Problems(value); (problems == nil) != valid || !strings.Contains(input, "For mode courier.") {
			t.Errorf("%s: %q\n%s", value, problems, input)
		}
	}
}

// A call's key is made of its arguments, so these keep the form that the first release gave them.
func TestWhichBodiesAreFlat(t *testing.T) {
	for body, argument := range map[string]string{
		`{properties: {a: {}}, items: {}}`: "a", `{$ref: '#/S/Locker'}`: "mode", `{$ref: '#/S/Cat'}`: "body",
	} {
		if input, _ := inputOf(t, body); !strings.HasPrefix(input, `{"type":"object","properties":{"`+argument+`"`) {
			t.Errorf("%s gives %s", body, input)
		}
	}
}

func echo(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %s$", r.RequestURI, body)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestAReferenceMayStandAnywhere(t *testing.T) {
	api := &openapitool.API{BaseURL: echo(t), Spec: save(t,
		"api.yaml", head+"paths: {/a: {post: {$ref: 'my%20ops/a.yml'}}, /b: {$ref: '#/x-b', parameters: [{name: n, in: query}]}}\n"+
			"x-b: {get: {operationId: b}}",
		"my ops/a.yml", "operationId: a\nparameters: {$ref: '../shared.yml#/list'}",
		"shared.yml", "list: [{$ref: '#/tag'}]\ntag: {name: tag, in: query, required: yes}",
	)}
	b := tooltest.New(t, api)
	b.Want(b.Call("a", `{"tag":"tea"}`), "done", "/a?tag=tea $")
	b.Want(b.Call("b", `{"n":1}`), "ok", "/b?n=1 $")
	if name := tooltest.Tools(t, api)["a"].KeyName; name != "post_a" {
		t.Errorf("its keys go by %q, and not by the name that they were stored under", name)
	}
}

func TestAFlawStopsOnlyWhatNeedsIt(t *testing.T) {
	api := &openapitool.API{BaseURL: echo(t), Spec: save(t, "api.yaml", `openapi: 3.0
info: {version: 1.0, title: a, title: b}
tags: [{description: {$ref: 'prose.md#/intro'}}, null]
paths:
  /fine:
    get:
      operationId: 12
      description: {$ref: absent.md}
      responses: {200: oops, 201: {content: [1]}}
      parameters: [{name: q, in: query, schema: {$ref: 'parts.yml#/Fine'}}]
  /type: {get: {parameters: [{name: q, in: query, schema: {$ref: 'parts.yml#/Type'}}]}}
  /map: {get: {parameters: [{name: q, in: query, schema: {$ref: 'parts.yml#/Map'}}]}}
  /comma: {get: {parameters: [{name: q, in: query, schema: {maximum: 1,000}}]}}
  /twice: {get: {parameters: [{name: q, in: query, in: header}]}}
  /loop: {get: {parameters: [{$ref: '#/paths/~1loop/get/parameters/0'}]}}
  /syntax: {get: {$ref: broken.yml}}
  /absent: {$ref: absent.yml}
`, "parts.yml", "Fine: {properties: {id: {readOnly: true, type: oops}}}\nType:\n  type: money\nMap: {properties: oops}",
		"broken.yml", "a: 1\n\tb: 2")}
	tooltest.Refuses(t, api, `not "money" (parts.yml:3)`, `in place of "oops" (parts.yml:4)`, "value of maximum",
		`duplicate key "in": it is already set on line 14`, "only to references", "broken.yml cannot be read: line 2",
		"the path /absent cannot be read")
	api.Include = []string{"12"}
	b := tooltest.New(t, api)
	b.Want(b.Call("12", `{"q":"a"}`), "ok", "/fine?q=a $")
}

func TestAllowReserved(t *testing.T) {
	b := tooltest.New(t, &openapitool.API{BaseURL: echo(t), Spec: save(t, "api.yaml", head+
		"paths: {/a: {get: {parameters: [{name: p, in: query, allowReserved: true, explode: false}]}}}")})
	b.Want(b.Call("get_a", `{"p":"a/b:c?@,(d)%2F 5%&x=1;y#[+]"}`), "ok",
		"/a?p=a/b:c?@,(d)%2F%205%25%26x%3D1%3By%23%5B%2B%5D $")
	b.Want(b.Call("get_a", `{"p":["a,b","c/d"]}`), "ok", "/a?p=a%2Cb,c/d $")
}

const alike = `paths:
  /a:
    post:
      operationId: 转账
      parameters: [{name: Sent, in: query}, {name: Sent<, in: query}, {name: Sent>=, in: query}, {name: año, in: query},
        {name: ids, in: query}, {name: 'ids[]', in: query}]
      requestBody: {content: {application/json: {schema: {properties: {付款人: {}, 收款人: {}}}}}}
`

func TestNamesThatDifferStayApart(t *testing.T) {
	api := &openapitool.API{BaseURL: echo(t), Spec: save(t, "api.yaml", head+alike)}
	b := tooltest.New(t, api)
	b.Want(b.Call("post_a", `{"Sent":1,"Sent_lt":2,"Sent_gte":3,"付款人":"a","收款人":"b"}`), "done",
		`/a?Sent=1&Sent%3C=2&Sent%3E%3D=3 {"付款人":"a","收款人":"b"}$`)
	tool := tooltest.Tools(t, api)["post_a"]
	for _, want := range []string{"转账", `"a_o":{"description":"The API calls it \"año\"."}`, `calls it \"ids[]\"`} {
		if shown := tool.Description + string(tool.Input.JSON()); !strings.Contains(shown, want) {
			t.Errorf("%s lacks %s", shown, want)
		}
	}
}

// The first release made the listing, which has other names for the same arguments.
func TestKeysOutlastAnArgumentsNewName(t *testing.T) {
	const listing = `{"tools":[{"name":"post_a","method":"POST","path":"/a","body_type":"application/json",
		"inputSchema":{"properties":{"value":{},"value_field":{}}},"in":[{"argument":"value","name":"付款人","in":"field"},
		{"argument":"value_field","name":"收款人","in":"field"}]}]}`
	api := &openapitool.API{BaseURL: echo(t), Spec: save(t, "api.yaml", head+alike), Listing: []byte(listing)}
	api.Overrides = map[string]func(*openapitool.Tool){"post_a": func(tool *openapitool.Tool) { tool.KeyScope = "tenant" }}
	before := tooltest.New(t, api).Call("post_a", `{"value":"a","value_field":"b"}`)
	api.Listing = nil
	b := tooltest.New(t, api)
	same, swapped := b.Call("post_a", `{"收款人":"b","付款人":"a"}`), b.Call("post_a", `{"收款人":"a","付款人":"b"}`)
	if key := before.Effects[0].Key; same.Effects[0].Key != key || swapped.Effects[0].Key == key {
		t.Errorf("the key was %s, and is now %s", key, same.Effects[0].Key)
	}
	// An attempt in doubt is sent again with the arguments that it was stored with.
	ctx, tool := t.Context(), tooltest.Tools(t, api)["post_a"]
	if again, err := tool.Run(ctx, []byte(`{"value":"a","value_field":"b"}`)); again.Text != before.Result.Text {
		t.Errorf("it was sent as %s, and now as %s (%v)", before.Result.Text, again.Text, err)
	}
}

func TestAPathValueIsNotEmptyBesideASuffix(t *testing.T) {
	spec := save(t, "api.yaml", "openapi: 3.0.3\npaths: {'/orders/{id}.json': {get: {operationId: order}}}")
	b := tooltest.New(t, &openapitool.API{Spec: spec, BaseURL: echo(t)})
	b.Want(b.Call("order", `{"id":"7"}`), "ok", "/orders/7.json")
	b.Want(b.Call("order", `{"id":""}`), "error", "may not be empty")
}
