package cli_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/estribo-go/estribo/internal/dev/e2e"
)

const booker = `name: clerk
instructions: Book.
model: {name: chat/scripted, base_url: "${MODEL_URL}"}
undo_on_failure: true
tools:
  - &write
    name: release
    description: Changes an order.
    effect: write
    key: [id]
    key_scope: tenant
    input: {type: object, required: [id], properties: {id: {type: string}}}
    http: {method: POST, url: "${SHOP}/release"}
    rules: [{require: args.id != 'gone', else: It has left.}]
  - {<<: *write, name: reserve, rules: [], http: {method: POST, url: "${SHOP}/reserve"}, undo: {tool: release, arguments: {id: args.id}}}
  - {<<: *write, name: hold, http: {method: POST, url: "${SHOP}/hold"}, outcome: {accepted: status == 200}, undo: {tool: free, arguments: {id: args.id}}}
  - {<<: *write, name: free, http: {method: POST, url: "${SHOP}/free"}}
  - {<<: *write, name: refund, http: {method: POST, url: "${SHOP}/refund"}, approval: operator, detach: true}
  - {<<: *write, name: pay, http: {method: POST, url: "${SHOP}/pay"}, approval: always}
`

// booking returns a world whose model makes the calls that the latest prompt lists, as "TOOL ID, TOOL ID".
func booking(t *testing.T) *world {
	w := newWorld(t, func(rw http.ResponseWriter, r *e2e.Request) {
		var calls []string
		for _, m := range r.JSON.Get("messages").Array() {
			if _, script, ok := strings.Cut(m.Get("content").Str, "Do "); ok && m.Get("role").Str == "user" {
				calls = strings.Split(strings.Split(script, "\n")[0], ", ")
			} else if m.Get("role").Str == "assistant" && len(calls) > 0 {
				calls = calls[1:]
			}
		}
		if tool, id, ok := strings.Cut(append(calls, "")[0], " "); ok {
			e2e.Call(tool, `{"id":"`+id+`"}`)(rw, r)
		} else {
			e2e.Say("Fine.")(rw, r)
		}
	})
	w.Write("clerk.yaml", booker)
	w.shop(func(rw http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(rw, `{}`) })
	return w
}

func (w *world) wantSent(want string) {
	w.t.Helper()
	var got string
	for _, r := range w.got(http.MethodPost) {
		got += r.uri
	}
	if got != want {
		w.t.Errorf("the shop got %s, want %s", got, want)
	}
}

func TestUndoListsWhatStandsAndReopenFreesIt(t *testing.T) {
	w := booking(t)
	w.Run("run", "clerk.yaml", "Do reserve gone, reserve A", "--id", "o").Exits(0)
	w.Run("undo", "o", "").Exits(2)
	w.Run("undo", "o", "c7").Exits(2).Says("no call")
	w.With("SHOP=").Run("undo", "o").Exits(2).Says("Nothing was undone")
	w.Run("undo", "o").Exits(1).Says("check c1 reserve", "Run o.undo, of run o, failed", "Still standing, of run o:\n  c1 reserve")
	w.Run("show", "o").Says("Undone:\n  c2 reserve", "Its undo is run o.undo, which failed", "It has left")
	w.Run("reopen", "o", "c1").Exits(2).Says("--reason")
	w.Run("reopen", "o", "c1", "--reason", "it came back", "--by", "ana", "--json").Exits(0).Has("effects.0.state", "undone")
	w.Run("run", "clerk.yaml", "Do reserve gone").Exits(0)
	w.Run("reopen", "o", "c1", "--reason", "again").Exits(0).Says("Nothing was changed")
	w.Run("show", "o").Says("undone by ana: it came back").Lacks("Still standing")
	w.wantSent("/reserve/reserve/release/reserve")
}

func TestACanceledRunsUndoGoesOnOnceItsEffectIsResolved(t *testing.T) {
	w := booking(t)
	w.Run("run", "clerk.yaml", "Do reserve A, hold A", "--id", "o").Exits(3).Says("waits for its backend", "resolve --done o c2")
	w.Run("doctor").Lacks("unknown outcome")
	w.Run("cancel", "o").Exits(1).Says("Its undo is run o.undo, which is paused", "Still standing")
	w.Run("resolve", "o", "c2", "--done").Says("Its undo is run o.undo, which is done")
	w.wantSent("/reserve/hold/free/release")
}

func TestAConversationGoesOnAroundItsWaits(t *testing.T) {
	w := booking(t)
	w.Run("run", "clerk.yaml", "Do pay A", "--session", "s").Exits(3)
	w.Run("run", "clerk.yaml", "Do refund A", "--session", "s").Exits(2).Says("supersede")
	r := w.Run("run", "clerk.yaml", "Do refund A", "--session", "s", "--supersede", "--id", "o").Exits(0).Says("goes on as run o.c2, which is paused")
	w.wantSent("")
	r.Says("run o.c2\n  call c1 refund", "run o\n  effect c2 refund: pending: it goes on")
	w.Run("approve", "o", "c2").Exits(2).Says("goes on as run o.c2; decide it there")
	w.paste(r, "approve").Exits(0)
	w.Run("undo", "o").Exits(2).Says("went on as run o.c2; undo that one")
	w.Run("reopen", "o", "c2", "--reason", "bounced").Exits(2).Says("went on as run o.c2; reopen it there")
	w.Run("replay", "o.json").Exits(2).Says("import o.json")
	w.Run("diff", "o", "o").Says("tokens in").Lacks("$0.0000")
	w.Run("show", "o").Says("goes on as run o.c2, which is done")
	w.wantSent("/refund")
}
