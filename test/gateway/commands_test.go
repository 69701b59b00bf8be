package gateway

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/estribo-go/estribo/internal/dev/e2e"
	"github.com/estribo-go/estribo/internal/dev/testenv"
)

const shopAPI = `openapi: 3.0.0
info: {title: Shop, version: "1"}
servers: [{url: "http://127.0.0.1:9"}]
paths:
  /orders/{order_id}:
    parameters: [&order {name: order_id, in: path, required: true, schema: {type: string}, description: The order.}]
    get: {operationId: get_order, summary: Use to see an order., responses: &ok {"200": {description: OK}}}
  /orders/{order_id}/refund:
    parameters: [*order]
    post: {operationId: refund_order, summary: Use to refund an order., responses: *ok}
  /orders/{order_id}/wrapping:
    parameters: [*order]
    put: {operationId: set_wrapping, summary: Use to have an order wrapped., responses: *ok}
`

func TestTheCommandsTakeWhatInitWrites(t *testing.T) {
	sh := e2e.New(t)
	sh.Write("shop.yaml", shopAPI)
	sh.Run("init", "front", "--gateway", "shop.yaml").Exits(0).Says("3 tools (2 writing)", "REVIEW")
	sh.Run("init", "front", "--gateway", "shop.yaml").Exits(2).Says("nothing was written")
	const file, key = "front/agent.yaml", "key_scope: tenant"
	text := string(must(os.ReadFile(filepath.Join(sh.Dir, file))))
	if !strings.Contains(text, "key: [order_id]  # REVIEW") || !strings.Contains(text, "repeatable: true  # REVIEW") {
		t.Fatalf("init proposed:\n%s", text)
	}
	sh.Run("doctor", file).Lacks("model")
	sh.Run("lint", file).Exits(0).Lacks("no-stop-criterion")
	sh.Run("drill", file).Exits(0).Says("refund_order", "job_retried")
	sh.Run("run", file, "Hello").Exits(2).Says("is a gateway")

	sh.Write("cases.yaml", "tool: refund_order\narguments: {order_id: A}\nexpect: refused\n")
	sh.Run("check", file, "cases.yaml").Exits(1)
	sh.Write(file, strings.Replace(text, key, `rules: [{name: open, require: "args.order_id != 'A'", else: Not that one.}]`, 1))
	sh.Run("check", file, "cases.yaml").Exits(0)
	sh.Run("drill", file).Exits(1).Says(key)

	c := connect(t, sh.Command("serve", file, "--stdio"))
	if got := c.request("tools/call", `{"name":"refund_order","arguments":{"order_id":"A"}}`); got.Get("content.0.text").Str != "Not that one." {
		t.Errorf("the refusal is %s", got.Raw)
	}
	sh.Write(file, text)
	sh.Run("check", file, "--history").Exits(1).Says("refund_order")
}

func TestAnUpstreamThatIsDownAtTheStart(t *testing.T) {
	sh, url := e2e.New(t), "http://127.0.0.1:"+testenv.FreePort(t)
	sh.Run("init", "front", "--gateway", url+"/mcp").Exits(2).Says(url, "connection refused")
	sh.Write("agent.yaml", "name: front\nserve: ['*']\ntools: [mcp: {url: '"+url+"/mcp'}]")
	sh.Run("serve", "agent.yaml", "--stdio").Exits(2).Says("agent.yaml:3", url, "connection refused").Lacks("matches none")
	if _, err := os.Stat(filepath.Join(sh.Dir, "front")); err == nil {
		t.Error("init left a folder")
	}
}

func TestAServedCallIsLeftToItsServer(t *testing.T) {
	sh := e2e.New(t)
	sh.Write("agent.yaml", `name: front
serve: ["*"]
tools:
  - {name: refund, description: Refunds., effect: write, approval: operator, input: {type: object}, http: {url: "http://127.0.0.1:9/", method: POST}}
`)
	c := connect(t, sh.Command("serve", "agent.yaml", "--stdio"))
	run := c.request("tools/call", `{"name":"refund","arguments":{}}`).Get("_meta.estribo/run.id").Str
	sh.Run("deny", run, "c1").Lacks(" resume ")
}
