package estribo_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/estribotest"
	"github.com/estribo-go/estribo/llm"
)

// All models here are scripted.

func TestAnEffectUndoneDuringAWaitMeetsNoRequires(t *testing.T) {
	for name, takeBack := range map[string]func(*testing.T, *estribo.Runner){
		"reserve": func(t *testing.T, runner *estribo.Runner) {
			must(runner.Reopen(t.Context(), estribo.Ref{ID: "r"}, "c1", "it lapsed", ""))
		},
		"reserve release": func(t *testing.T, runner *estribo.Runner) {
			runShop(t, runner, estribo.Input{Prompt: "release {}"})
		},
	} {
		b := newBooking()
		forGood(b.reserve)
		b.mail.Requires, b.mail.Approval = []string{"reserve"}, estribo.ApprovalOperator
		runner := newRunner(t, b.agent(false))
		run := runShop(t, runner, books("reserve {}; mail {}"))
		takeBack(t, runner)
		says(t, decided(t, runner, run, approval), "needs a result from reserve")
		b.wantSent(t, name)
	}
}

func TestADetachedCallChecksItsRequiresAgain(t *testing.T) {
	for meanwhile, want := range map[string]string{
		"hello": "reserve mail", "release {}": "reserve release", "release {}; reserve {}": "reserve release reserve mail",
	} {
		b := newBooking()
		b.reserve.KeyScope, b.mail.KeyScope = estribo.KeyScopeTenant, estribo.KeyScopeTenant
		b.mail.Requires, b.mail.Approval, b.mail.Detach = []string{"reserve"}, estribo.ApprovalOperator, true
		runner := newRunner(t, b.agent(false))
		runShop(t, runner, books("reserve {}; mail {}"))
		runShop(t, runner, estribo.Input{Prompt: meanwhile})
		run := decided(t, runner, resumed(t, runner, "r.c2"), approval)
		if b.wantSent(t, want); !strings.HasSuffix(want, "mail") && !strings.Contains(run.Error.Message, "requires reserve") {
			t.Errorf("the detached run ended with %v", run.Error)
		}
	}
}

func TestAFailedUndoShowsNoPinnedArgument(t *testing.T) {
	b := newBooking()
	b.reserve.Input = estribo.SchemaJSON(`{"type":"object","properties":{"sku":{},"warehouse":{}}}`)
	b.reserve.Pins = map[string]estribo.Pin{"warehouse": {Value: []byte(`"north-7"`)}}
	b.failures["release"] = estribo.NotDone(estribo.Feedback("It has shipped."))
	runner := newRunner(t, b.agent(false))
	runShop(t, runner, books(`reserve {"sku":"A1"}`))
	if failure := undo(t, runner, "").Error.Message; !strings.Contains(failure, "A1") || strings.Contains(failure, "north-7") {
		t.Errorf("the failure reads: %s", failure)
	}
}

func TestAForkCannotBuildOnAnUndoneEffect(t *testing.T) {
	b := newBooking()
	b.mail.Requires, b.failures["mail"] = []string{"reserve"}, estribo.NotDone(estribo.Feedback("no"))
	runner := newRunner(t, b.agent(true))
	run := runShop(t, runner, books("reserve {}; mail {}; give_up {}"))
	fork, _ := runner.Fork(t.Context(), run.Ref(), estribo.Fork{At: 1, Live: true})
	checkJournal(t, runner, fork.Ref())
	b.wantSent(t, "reserve mail release")
}

func TestAToolThatSharesAReversesKeyUndoesNothing(t *testing.T) {
	for prompt, want := range map[string]string{
		"reserve {}; mail {}; reserve {}; mail {}; release {}": "reserve mail",
		"reserve {}; release {}; reserve {}; mail {}":          "reserve release reserve mail",
	} {
		b := newBooking()
		b.release.KeyName, b.mail.KeyName = "close", "close"
		runShop(t, newRunner(t, b.agent(false)), books(prompt))
		b.wantSent(t, want)
	}
}

func TestADryRunUndoesAsARealOneWould(t *testing.T) {
	for prompt, want := range map[string]string{
		`reserve {}; release {}; reserve {}`:             "was simulated",
		`reserve {}; release {}; reserve {}; release {}`: "was simulated",
		`reserve {}; release {}; release {}`:             "already done",
		`reserve {}; release {"other":1}; reserve {}`:    "already done",
		`reserve {}; release {}; mail {}`:                "needs a result from reserve",
		`reserve {}; release {}; reserve {}; mail {}`:    "was simulated",
	} {
		b := newBooking()
		b.mail.Requires = []string{"reserve"}
		says(t, runShop(t, newRunner(t, b.agent(false)), estribo.Input{Prompt: prompt, DryRun: true}), want)
		b.wantSent(t, "")
	}
}

func TestAnEffectUndoneEarlierInTheStepMeetsNoRequires(t *testing.T) {
	b := newBooking()
	b.mail.Requires = []string{"reserve"}
	agent := b.agent(false)
	agent.Model = estribotest.Turn(func(req *llm.Request) (*llm.Reply, error) {
		if req.Messages[len(req.Messages)-1].Tool == "reserve" {
			return estribotest.Calls(llm.Call{ID: "a", Name: "release"}, llm.Call{ID: "b", Name: "mail"})(req)
		}
		return ordered(req)
	})
	says(t, runShop(t, newRunner(t, agent), books("reserve {}")), "needs a result from reserve")
	b.wantSent(t, "reserve release")
}

func TestPromiseNothingGoesOnARequirementThatWasUndoneMeanwhile(t *testing.T) {
	for _, c := range []struct {
		effect          estribo.Effect
		when, meanwhile string
		want            string
	}{
		{estribo.Write, "step", "release {}", "reserve release"},
		{estribo.ReadOnly, "step", "release {}", "reserve release"},
		{estribo.Write, "rule", "release {}", "reserve release"},
		{estribo.Write, "rule", "release {}; reserve {}", "reserve release reserve"},
	} {
		b := newBooking()
		forGood(b.reserve)
		var runner *estribo.Runner
		at := func(moment string) {
			if moment == c.when {
				c.when = ""
				runShop(t, runner, estribo.Input{Prompt: c.meanwhile, Caller: estribo.Caller{Subject: "bob"}})
			}
		}
		b.mail.Effect, b.mail.Requires = c.effect, []string{"reserve"}
		b.mail.Rules = []estribo.Rule[json.RawMessage]{{Require: func(*estribo.Facts[json.RawMessage]) error { at("rule"); return nil }}}
		agent := b.agent(false)
		agent.Model = estribotest.Turn(func(req *llm.Request) (*llm.Reply, error) {
			if req.Messages[len(req.Messages)-1].Tool == "reserve" {
				at("step")
			}
			return ordered(req)
		})
		runner = newRunner(t, agent)
		run := runShop(t, runner, books("reserve {}; mail {}"))
		says(t, run, "needs a result from reserve")
		wantEffects(t, run.Effects, "reserve undone")
		b.wantSent(t, c.want)
	}
}

func TestADetachedCallDoesNotGoOnAnotherCallersEffect(t *testing.T) {
	b := newBooking()
	b.reserve.KeyScope, b.mail.KeyScope = estribo.KeyScopeTenant, estribo.KeyScopeTenant
	b.mail.Requires, b.mail.Approval, b.mail.Detach = []string{"reserve"}, estribo.ApprovalOperator, true
	runner := newRunner(t, b.agent(false))
	runShop(t, runner, books("reserve {}; mail {}"))
	runShop(t, runner, estribo.Input{Prompt: "release {}; reserve {}", Caller: estribo.Caller{Subject: "bob"}})
	decided(t, runner, resumed(t, runner, "r.c2"), approval)
	b.wantSent(t, "reserve release reserve")
}

func TestARenamedToolsEffectMeetsRequires(t *testing.T) {
	b, store := newBooking(), estribo.MemoryStore()
	b.reserve.KeyScope, b.mail.KeyScope = estribo.KeyScopeTenant, estribo.KeyScopeTenant
	runShop(t, newRunnerOn(t, store, b.agent(false)), estribo.Input{Prompt: "reserve {}"})
	b.reserve.Name, b.reserve.KeyName = "hold", "reserve"
	b.mail.Requires, b.mail.Approval, b.mail.Detach = []string{"hold"}, estribo.ApprovalOperator, true
	runner := newRunnerOn(t, store, b.agent(false))
	runShop(t, runner, books("hold {}; mail {}"))
	decided(t, runner, resumed(t, runner, "r.c2"), approval)
	b.wantSent(t, "reserve mail")
}

func TestTheCheckBeforeASendNeverRevivesAnUndoneEffect(t *testing.T) {
	for _, detached := range []bool{false, true} {
		b := newBooking()
		b.reserve.KeyScope, b.reserve.ReconcileBefore = estribo.KeyScopeTenant, true
		b.reserve.Reconcile = func(context.Context, json.RawMessage) (string, bool, error) { return "released", b.sent != nil, nil }
		store := estribo.MemoryStore()
		runShop(t, newRunnerOn(t, store, b.agent(false)), estribo.Input{Prompt: "reserve {}; release {}"})
		if detached {
			b.reserve.Approval, b.reserve.Detach = estribo.ApprovalOperator, true
			runner := newRunnerOn(t, store, b.agent(false))
			runShop(t, runner, books("reserve {}"))
			decided(t, runner, resumed(t, runner, "r.c1"), approval)
			b.wantSent(t, "reserve release reserve")
			continue
		}
		b.failures["reserve"] = estribo.NotDone(estribo.Feedback("Sold out."))
		says(t, runShop(t, newRunnerOn(t, store, b.agent(false)), books("reserve {}; reserve {}")), "Sold out.")
	}
}

func TestAfterAnUndoOnlyACheckByKeySettlesAnAttempt(t *testing.T) {
	for _, c := range []struct {
		answer error
		byKey  bool
		want   string
	}{
		{errors.New("timeout"), false, "reserve unknown"},
		{estribo.Accepted(nil), false, "reserve accepted"},
		{errors.New("timeout"), true, "reserve done"},
	} {
		b := newBooking()
		b.reserve.KeyScope, b.reserve.ReconcileByKey = estribo.KeyScopeTenant, c.byKey
		b.reserve.Reconcile = func(context.Context, json.RawMessage) (string, bool, error) { return "a reservation", true, nil }
		runner := newRunner(t, b.agent(false))
		runShop(t, runner, estribo.Input{Prompt: "reserve {}; release {}"})
		b.failures["reserve"] = c.answer
		runShop(t, runner, books("reserve {}"))
		wantEffects(t, resumed(t, runner, "r").Effects, c.want)
	}
}
