package estribo_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/estribo-go/estribo"
)

// All models here are scripted.

func TestRulesComeBeforeTheCheckForAnEarlierEffect(t *testing.T) {
	d := newDesk()
	d.refund.ReconcileBefore = true
	d.refund.Reconcile = func(context.Context, refundArgs) (string, bool, error) { return "refund R-12", true, nil }
	runner := newRunner(t, textAgent(ordered, d.refund))
	says(t, runShop(t, runner, asks("bob", "A", 80)), "not your order")
	says(t, runShop(t, runner, asks("ana", "A", 80)), "R-12")
	d.wantRefunds(t)
}

func TestARunNeverTakesOnAStrangersLaterAttempt(t *testing.T) {
	b := newBank()
	b.payout.Rules = []estribo.Rule[json.RawMessage]{{Require: func(*estribo.Facts[json.RawMessage]) error { return nil }}}
	runner := newRunner(t, textAgent(ordered, b.payout))
	first := runShop(t, runner, inSession(payout))
	if err := confirm(t, runner, b.keys[0], estribo.ResolveNotDone); err != nil {
		t.Fatal(err)
	}
	waitsFor(t, runShop(t, runner, payout), estribo.PendingConfirmation)
	first = resumed(t, runner, first.ID)
	says(t, first, "another caller's request")
	wantEffects(t, first.Effects, "payout not_done")
}

func TestASessionHearsADetachedCallsEditsAndNoSensitiveValue(t *testing.T) {
	d := newDesk()
	d.refund.Run = func(context.Context, refundArgs) (string, error) { return `{"voucher":"V-93817264"}`, nil }
	d.refund.Approvals = []estribo.ApprovalStep[refundArgs]{{Operator: true, Editable: []string{"cents"}}}
	d.refund.Detach, d.refund.Sensitive = true, []string{"voucher"}
	runner := newRunner(t, textAgent(ordered, d.refund))
	parent := runShop(t, runner, inSession(asks("ana", "A", 80)))
	child := must(runner.Get(t.Context(), estribo.Ref{ID: parent.Effects[0].Run}))
	decided(t, runner, child, estribo.Decision{Verdict: estribo.Approve, Arguments: json.RawMessage(`{"cents":35}`)})
	if output := string(must(runner.Get(t.Context(), child.Ref())).Output); output != `{"voucher":"[masked-1]"}` {
		t.Errorf("the detached run shows %s", output)
	}
	next := runShop(t, runner, inSession(estribo.Input{Prompt: "any news?"}))
	hears(t, runner, next, `"cents":35`)
	if shown := checkJournal(t, runner, next.Ref()).Masked.Text(heardIn(t, runner, next)); strings.Contains(shown, "V-9381") {
		t.Errorf("the next turn does not mask the voucher:\n%s", shown)
	}
}

func TestALookupKeepsAStoredResultFromStrangers(t *testing.T) {
	d := newDesk()
	d.refund.Rules = nil
	runner := newRunner(t, textAgent(ordered, d.refund))
	runShop(t, runner, asks("ana", "A", 80))
	says(t, runShop(t, runner, asks("bob", "A", 80)), "another caller's request")
	d.wantRefunds(t, 80)
}

func TestPromiseASessionNeverTakesAStrangersEffectForItsOwn(t *testing.T) {
	bobs := func(prompt string) estribo.Input {
		return estribo.Input{Prompt: prompt, Caller: estribo.Caller{Subject: "bob"}}
	}
	b := newBooking()
	b.reserve.KeyScope, b.mail.KeyScope = estribo.KeyScopeTenant, estribo.KeyScopeTenant
	b.mail.Approval, b.mail.Detach = estribo.ApprovalOperator, true
	runner := newRunner(t, b.agent(false))
	runShop(t, runner, inSession(books("reserve {}; mail {}")))
	decided(t, runner, resumed(t, runner, "r.c2"), estribo.Decision{Verdict: estribo.Deny})
	his := runShop(t, runner, bobs("release {}; reserve {}; mail {}"))
	decided(t, runner, resumed(t, runner, his.ID+".c3"), approval)
	next := runShop(t, runner, inSession(estribo.Input{Prompt: "any news?"}))
	hears(t, runner, next, "reserve {}: undone")
	hears(t, runner, next, "mail {}: not_done")
}

func TestNewsOfAStrangersEffectDoesNotNameThem(t *testing.T) {
	b := newBooking()
	b.reserve.KeyScope = estribo.KeyScopeTenant
	b.mail.Requires, b.mail.Approval = []string{"reserve"}, estribo.ApprovalOperator
	runner := newRunner(t, b.agent(false))
	runShop(t, runner, estribo.Input{ID: "r", Prompt: "reserve {}", Caller: estribo.Caller{Subject: "bob@shop.example"}})
	hers := runShop(t, runner, inSession(estribo.Input{Prompt: "reserve {}; mail {}"}))
	undo(t, runner, "")
	decided(t, runner, hers, approval)
	if stored := string(must(json.Marshal(recordsOf(t, runner, hers.Ref())))); strings.Contains(stored, "bob@") {
		t.Errorf("erasing bob would leave his name in %s", stored)
	}
}

func TestAConflictKeepsNoTextOfAnotherSubjectsOpenRequest(t *testing.T) {
	for _, ruled := range []bool{false, true} {
		b := newBooking()
		b.mail.Input = estribo.SchemaJSON(`{"type":"object","required":["order"],"properties":{"order":{},"to":{}}}`)
		b.mail.Key, b.mail.KeyScope = []string{"order"}, estribo.KeyScopeTenant
		b.mail.Approval, b.mail.Detach = estribo.ApprovalOperator, true
		if ruled {
			b.mail.Rules = []estribo.Rule[json.RawMessage]{{Require: func(*estribo.Facts[json.RawMessage]) error { return nil }}}
		}
		runner := newRunner(t, b.agent(false))
		runShop(t, runner, inSession(estribo.Input{ID: "ana-1", Prompt: `mail {"order":1,"to":"ana@shop.example"}`}))
		his := runShop(t, runner, estribo.Input{Prompt: `mail {"order":1}`, Caller: estribo.Caller{Subject: "bob"}})
		says(t, his, "Conflict")
		if stored := string(must(json.Marshal(recordsOf(t, runner, his.Ref())))); strings.Contains(stored, "ana@") || strings.Contains(stored, "ana-1") {
			t.Errorf("with rules %t, erasing ana would leave her text in bob's run", ruled)
		}
	}
}
