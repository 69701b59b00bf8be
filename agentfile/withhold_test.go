package agentfile

import (
	"strings"
	"testing"
)

func TestOnlyCredentialsAreWithheld(t *testing.T) {
	d := newLoader(t.Context(), Options{}).newDocument("a.yaml", "a.yaml")
	text := withhold(d.parse(`
instructions: Say that password=kept
tools:
  - {key: kept, http: {url: "http://shop.test/?key={kept}&token=hush", headers: {key: hush, Authorization: "Bearer ${kept}"}}}
  - sql: {db: "postgres://u:hush@db.test/kept", query: "select 1 where token=kept"}
  - mcp: {command: [kept, --token, hush, --api-key=hush], env: {GITHUB_TOKEN: hush}, auth: {token: hush, token_url: kept}}
  - openapi: {auth: {shop: hush, basic: {username: hush}, oauth: {client_id: kept, client_secret: hush}}}
  - mcp: {command: [--header, "Authorization: Bearer hush", "X-Key:${kept}", "http://auth:80/kept"], env: {H: '{"api-key": "hush", "V": "kept"}'}}
  - mcp: {overrides: {query: {description: "key=kept", reconcile: {http: {url: "http://shop.test/?token=hush"}}}}}
model: {extra: {api_key: hush, prompt_cache_key: kept}}
`), nil).yaml()
	if strings.Contains(text, "hush") || strings.Count(text, "kept") != 14 {
		t.Error(text)
	}
}
