package agentfile_test

import (
	"strings"
	"testing"

	"github.com/estribo-go/estribo"
)

const twoTools = `tools:
  - {name: details, description: Gets a gift., effect: read_only, http: {method: GET, url: "http://127.0.0.1:9/gift"}}
  - {name: checkout, description: Pays., effect: destructive, requires: [details], http: {method: POST, url: "http://127.0.0.1:9/pay"}}
`

func TestServeNamesWhatAServerOffers(t *testing.T) {
	file := load(t, write(t, head+twoTools), env())
	equal(t, "by default", file.Served(), []estribo.Definition{file.Agent})
	file = load(t, write(t, head+"serve: [details, a, details]\n"+twoTools), env())
	equal(t, "as named", file.Served(), []estribo.Definition{file.Agent.Tools[0].(*function), file.Agent})

	for key, want := range map[string]string{
		"serve: [detail]":   `a.yaml:4: serve names "detail", which is neither this agent nor a plain tool of it: choose among a, details, checkout`,
		"serve: [checkout]": "requires earlier calls",
		"serve: []":         "serve is empty",
	} {
		if got := refusal(t, write(t, head+key+"\n"+twoTools), env()); !strings.Contains(got, want) {
			t.Errorf("%s gave %q, want %q", key, got, want)
		}
	}
}
