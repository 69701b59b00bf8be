package cli_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/estribo-go/estribo/internal/dev/e2e"
)

const refunder = `name: clerk
instructions: Serve the shopper.
model: {name: chat/scripted, base_url: "${MODEL_URL}"}
tools:
  - name: get_order
    description: Gets an order.
    effect: read_only
    internal: true
    sensitive: [card]
    input: {type: object, required: [id], properties: {id: {type: string}}}
    http: {method: GET, url: "${SHOP}/orders/{id}"}
  - name: refund
    description: Refunds an order.
    effect: destructive
    key: [id]
    input: {type: object, required: [id, amount], properties: {id: {type: string}, amount: {type: number}}}
    http: {method: POST, url: "${SHOP}/refunds"}
    look: {order: {tool: get_order, arguments: {id: args.id}}}
    rules:
      - {name: positive, require: args.amount > 0, else: Give an amount.}
      - {name: within_paid, require: args.amount <= look.order.paid, else: That is more than was paid.}
    summary: "Refund {args.amount} of {look.order.paid} on {args.id}"
    approvals: [{by: caller}, {by: operator, editable: [amount]}]
`

func refunding(t *testing.T, turns ...e2e.Turn) *world {
	w := newWorld(t, append(turns, e2e.Call("refund", `{"id":"A\u001b[2J","amount":90}`), e2e.Say("Refunded."))...)
	w.Write("clerk.yaml", refunder)
	w.shop(func(rw http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(rw, `{"paid":100,"card":"4242424242424242"}`)
	})
	return w
}

func (w *world) wantRefundOf(amount string) {
	w.t.Helper()
	if w.wantWrites(1); !strings.Contains(w.got(http.MethodPost)[0].body, `"amount":`+amount) {
		w.t.Errorf("the shop got %v, want an amount of %s", w.got(http.MethodPost), amount)
	}
}

func TestARefusalShowsItsGroundsAndStepsAreDecidedInTurn(t *testing.T) {
	w := refunding(t, e2e.Call("refund", `{"id":"A","amount":500}`))
	for _, r := range []e2e.Result{w.Run("run", "clerk.yaml", "Refund", "--id", "o-1").Exits(3), w.Run("show", "o-1")} {
		r.Says("refused c1 refund (within_paid): That is more", "saw look.order.paid = 100", "held: positive",
			"checked: args.amount <= look.order.paid",
			`look order: get_order {"id":"A"} gave {"paid":100,"card":"[masked-1]"}`, `| Refund 90 of 100 on A\u001b[2J`).
			Lacks("4242", "\x1b")
	}
	w.Run("show", "o-1", "--json").Has("judgements.0.refusal.rule", "within_paid").Lacks("4242")
	w.Run("approve", "o-1", "c2", "--set", "amount=1").Exits(2).Says("cannot be edited", "editable fields: none")
	w.Run("approve", "o-1", "c2").Exits(3).Says(" approve o-1 c2.2", "To change amount")
	w.Run("approve", "o-1", "c2").Exits(3).Says("Nothing was changed", "now waits as c2.2")
	w.Run("__complete", "approve", "o-1", "").Says("c2.2")
	w.Run("__complete", "approve", "o-1", "c2.2", "--set", "").Says("amount=")
	for edit, why := range map[string]string{"amount": "FIELD=JSON", "amount=ten": "not JSON", "amount=101": "more than was paid"} {
		w.Run("approve", "o-1", "c2.2", "--set", edit).Exits(2).Says(why)
	}
	w.Run("approve", "o-1", "c2.2", "--set", "amount=20.5").Exits(3).Says("Refund 20.5 of 100")
	w.wantWrites(0)
	w.Run("approve", "o-1", "c2.3").Exits(0)
	w.wantRefundOf("20.5")
	w.Run("show", "o-1").Says("decided c2.2 refund: approved", `edited to {"amount":20.5`)
	w.Run("show", "o-1", "--json").Has("decisions.0.verdict", "approve")
}

func TestARuleOnAnUnboundNameTellsTheModelToFindIt(t *testing.T) {
	w := refunding(t)
	w.Write("clerk.yaml", strings.Replace(refunder, "args.amount > 0", "bound.customer == 'ana'", 1)+`
  - {name: find, effect: read_only, binds: {customer: result.id}, http: {url: "${SHOP}/me"}}
`)
	w.Run("run", "clerk.yaml", "Refund").Exits(0).Says("Give an amount. The customer is not known yet, so first call")
}

func TestEnableSaysThatARunWentOnToAnotherWait(t *testing.T) {
	w := booking(t)
	w.Run("disable", "hold*", "--reason", "a test").Exits(0)
	w.Run("run", "clerk.yaml", "Do hold A", "--id", "o").Exits(3)
	w.Run("enable", "hold*").Exits(0).Says("is paused again", "show o")
	w.wantSent("/hold")
}

func TestThePromptGoesThroughEachStepAndTakesAnEdit(t *testing.T) {
	w := refunding(t)
	p := w.Terminal("run", "clerk.yaml", "Refund")
	for _, turn := range [][2]string{
		{"Approve?", "y"}, {"Call c1.2,", ""}, {"Approve?", "set amount=101"}, {`Approve with {"amount":101}?`, "y"},
		{"more than was paid", ""}, {"Approve?", "set amount=20"}, {`Approve with {"amount":20}?`, "y"},
		{"| Refund 20 of 100", ""}, {"Approve?", "y"},
	} {
		if p.Expect(turn[0]); turn[1] != "" {
			w.wantWrites(0)
			p.Type(turn[1] + "\n")
		}
	}
	p.Wait().Exits(0)
	w.wantRefundOf("20")
}

func TestAYesTypedAheadApprovesNoLaterStep(t *testing.T) {
	for _, command := range [][]string{{"run", "clerk.yaml", "Refund"}, {"chat", "clerk.yaml"}} {
		t.Run(command[0], func(t *testing.T) {
			w := refunding(t)
			p := w.Terminal(command...)
			if command[0] == "chat" {
				p.Expect("> ")
				p.Type("Refund\n")
			}
			p.Expect("Approve?")
			p.Type("y\ny\n")
			p.Expect("Call c1.2,")
			p.Expect("approves nothing")
			p.Expect("Approve?")
			w.wantWrites(0)
			p.Type("y\n")
			if command[0] == "chat" {
				p.Expect("> ")
				p.Type("\x04")
			}
			p.Wait().Exits(0)
			w.wantRefundOf("90")
		})
	}
}

func TestWhatWasLookedUpStaysOutOfTheLog(t *testing.T) {
	w := refunding(t)
	w.Write("clerk.yaml", strings.Replace(refunder, "args.amount > 0", `"args[look.order.card] > 0"`, 1))
	w.Run("run", "clerk.yaml", "Refund", "--id", "o-1", "--quiet").Exits(0).Says("has no value").Lacks("4242", "no such key")
	w.Run("show", "o-1").Says("no such key: [masked-1]")
	for _, status := range []int{http.StatusNotFound, http.StatusInternalServerError} {
		w.shop(func(rw http.ResponseWriter, _ *http.Request) { http.Error(rw, "LOOKED-UP", status) })
		w.Run("run", "clerk.yaml", "Refund", "--quiet").Exits(0).Lacks("LOOKED-UP")
	}
}
