package openapitool_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/tools/internal/tooltest"
	"github.com/estribo-go/estribo/tools/openapitool"
)

func TestAnArgumentStaysInItsPlace(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.RequestURI) }))
	defer server.Close()
	spec := save(t, "api.yaml", head+`components: {securitySchemes: {key: {type: apiKey, in: query, name: api_key}}}
paths:
  /a/{m}:
    parameters:
      - {name: owner, in: query}
      - {name: tenant, in: query}
      - {name: limit, in: query, schema: {maximum: 10}}
      - {name: filter, in: query, schema: {type: object}}
      - {name: deep, in: query, style: deepObject, explode: true}
      - {name: "deep[shop]", in: query}
      - {name: prefs, in: cookie, explode: true}
      - {name: m, in: path, style: matrix, explode: true}
    post:
      operationId: form
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema: {properties: {amount: {}, extra: {type: object}}}
            encoding: {extra: {style: form, explode: true}}
    patch:
      operationId: text
      requestBody: {content: {application/x-www-form-urlencoded: {}}}
    put:
      operationId: whole
      requestBody: {content: {application/json: {schema: {additionalProperties: true, properties: {m: {}}}}}}
`)
	pin := func(tool *openapitool.Tool) {
		tool.Pins = map[string]estribo.Pin{"owner": {Value: []byte(`"ana"`)}}
	}
	tools := tooltest.Tools(t, &openapitool.API{
		Spec: spec, BaseURL: server.URL + "?tenant=acme", Headers: map[string]string{"Cookie": "a=1; user=ana"},
		Auth: map[string]openapitool.Credential{"key": {Token: "k"}}, Overrides: map[string]func(*openapitool.Tool){"form": pin},
	})
	for arguments, refused := range map[string]bool{
		`"filter":{"colour":"red","method":1},"deep":{"owner":1},"tenant":"acme","extra":{"a2":1}`: false,
		`"body":{"m":1,"other":2}`:        false,
		`"filter":{"owner":"bob"}`:        true,
		`"filter":{"OWNER[]":"bob"}`:      true,
		`"filter":{"tenant":"other"}`:     true,
		`"filter":{"api.key":"other"}`:    true,
		`"filter":{"limit":1000}`:         true,
		`"filter":{"_method":"DELETE"}`:   true,
		`"tenant":"other"`:                true,
		`"deep":{"shop":"other"}`:         true,
		`"deep":{"a":{"b]&owner[":1}}`:    true,
		`"prefs":{"user":"bob"}`:          true,
		`"m":{"owner":"bob"}`:             true,
		`"amount":1,"extra":{"amount":9}`: true,
		`"body":{"tenant":"other"}`:       true,
		`"body":"a=1&tenant=other"`:       true,
	} {
		tool := tools[map[bool]string{true: "whole", false: "form"}[strings.HasPrefix(arguments, `"body"`)]]
		if strings.HasPrefix(arguments, `"body":"`) {
			tool = tools["text"]
		}
		got, err := tool.Run(t.Context(), []byte(`{`+arguments+`,"m":"1","owner":"ana"}`))
		if strings.Contains(fmt.Sprint(err), "not its own") != refused || !refused && err != nil {
			t.Errorf("%s: got %s, %v", arguments, got.Text, err)
		}
	}
}
