package estribo_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/estribo-go/estribo"
)

// All models here are scripted.

// booking has reserve, undone by its arguments, and charge, undone by its result.
type booking struct {
	sent, keys                             []string
	failures                               map[string]error
	reserve, release, charge, refund, mail *rawFunc
}

func newBooking() *booking {
	b := &booking{failures: map[string]error{}}
	tool := func(name string) *rawFunc {
		return toolOf(name, estribo.Write, func(ctx context.Context) (string, error) {
			call := estribo.CallFrom(ctx)
			b.sent, b.keys = append(b.sent, name), append(b.keys, call.IdempotencyKey)
			return `{"id":"` + name + `-1"}`, b.failures[name]
		})
	}
	b.reserve, b.release, b.charge, b.refund, b.mail = tool("reserve"), tool("release"), tool("charge"), tool("refund"), tool("mail")
	b.reserve.Undo = &estribo.Undo[json.RawMessage]{Tool: b.release, Arguments: func(f *estribo.Facts[json.RawMessage]) (any, error) { return f.Args, nil }}
	b.charge.Undo = &estribo.Undo[json.RawMessage]{Tool: b.refund, Arguments: func(f *estribo.Facts[json.RawMessage]) (any, error) {
		if id := gjson.GetBytes(f.Result, "id"); id.Exists() {
			return map[string]string{"charge": id.Str}, nil
		}
		return nil, errors.New("no id")
	}}
	return b
}

func (b *booking) agent(undoOnFailure bool) *estribo.Agent[string] {
	agent := textAgent(ordered, b.reserve, b.release, b.charge, b.refund, b.mail)
	agent.UndoOnFailure = undoOnFailure
	return agent
}

func (b *booking) wantSent(t *testing.T, want string) {
	t.Helper()
	if got := strings.Join(b.sent, " "); got != want || len(slices.Compact(slices.Sorted(slices.Values(b.keys)))) != len(b.keys) {
		t.Errorf("the backend got %q under the keys %q; want %q, each under its own", got, b.keys, want)
	}
}

func books(prompt string) estribo.Input { return estribo.Input{ID: "r", Prompt: prompt} }

func undo(t *testing.T, runner *estribo.Runner, call string) *estribo.Run {
	t.Helper()
	return resumed(t, runner, must(runner.Undo(t.Context(), estribo.Ref{ID: "r"}, call, "an operator")).ID)
}

func TestAReverseCallFreesTheKeyAndTheQuota(t *testing.T) {
	onEachStore(t, func(t *testing.T, store estribo.Store) {
		b := newBooking()
		b.reserve.Quotas = []estribo.Quota[json.RawMessage]{{Name: "seats", Max: "1"}}
		b.mail.Requires = []string{"reserve"}
		runner := newRunnerOn(t, store, b.agent(false))
		run := runShop(t, runner, books("reserve {}; release {}; release {}; reserve {}; reserve {}; release {}; release {}; mail {}"))
		says(t, run, "needs a result from reserve")
		wantEffects(t, run.Effects, "reserve undone, release done")
		b.wantSent(t, "reserve release reserve release")
	})
}

func TestAnyoneWhoSharesAnEffectCanUndoIt(t *testing.T) {
	for scope, want := range map[estribo.KeyScope]string{estribo.KeyScopeTenant: "reserve undone", estribo.KeyScopeRun: "reserve done"} {
		b := newBooking()
		b.reserve.KeyScope = scope
		runner := newRunner(t, b.agent(false))
		runShop(t, runner, inSession(books("reserve {}")))
		runShop(t, runner, estribo.Input{Prompt: "release {}"})
		heard := heardIn(t, runner, runShop(t, runner, inSession(estribo.Input{Prompt: "any news?"})))
		if strings.Contains(heard, "reserve {}: undone") != (want == "reserve undone") {
			t.Errorf("with the scope %s, want %s, but the session heard:\n%s", scope, want, heard)
		}
	}
}

func TestPromiseAFailedRunIsUndoneNewestFirst(t *testing.T) {
	onEachStore(t, func(t *testing.T, store estribo.Store) {
		b := newBooking()
		b.failures["mail"] = estribo.NotDone(errors.New("no"))
		runner := newRunnerOn(t, store, b.agent(true))
		run := runShop(t, runner, books("reserve {}; charge {}; mail {}; give_up {}"))
		wantEffects(t, run.Effects, "reserve undone, charge undone, mail not_done")
		says(t, resumed(t, runner, run.Undo), `{"undone":[{"call":"c2","tool":"charge"},{"call":"c1","tool":"reserve"}]}`)
		resumed(t, runner, "r")
		if _, err := runner.Undo(t.Context(), run.Ref(), "", ""); !errors.Is(err, estribo.ErrInvalid) {
			t.Errorf("a second undo gave %v", err)
		}
		b.wantSent(t, "reserve charge mail refund release")
	})
}

func TestAnUndoStopsAtWhatItCannotReverse(t *testing.T) {
	b := newBooking()
	runner := newRunner(t, b.agent(true))
	first := resumed(t, runner, runShop(t, runner, books("reserve {}; mail {}; charge {}; give_up {}")).Undo)
	if wantEffects(t, first.Standing, "mail done, reserve done"); first.Error == nil || first.Error.Code != estribo.CodeUndo {
		t.Errorf("the undo ended with %v", first.Error)
	}
	for call, want := range map[string]string{"": "no reverse", "c2": "no reverse", "c3": "has been undone", "c9": "no call"} {
		if _, err := runner.Undo(t.Context(), estribo.Ref{ID: "r"}, call, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("undoing %q gave %v; want %s", call, err, want)
		}
	}
	b.failures["release"] = estribo.NotDone(errors.New("no"))
	wantEffects(t, undo(t, runner, "c1").Standing, "reserve done")
	b.failures["release"] = nil
	if run := undo(t, runner, "c1"); run.ID != "r.undo.3" || run.Status != estribo.StatusDone || run.Standing != nil {
		t.Errorf("the third undo is %+v", run)
	}
	b.wantSent(t, "reserve mail charge refund release release")
}

func TestAnUndoWaitsForAnUnknownEffectAndForApprovals(t *testing.T) {
	for verdict, want := range map[estribo.Verdict]string{estribo.ResolveDone: "reserve charge refund release", estribo.ResolveNotDone: "reserve charge release"} {
		b := newBooking()
		b.failures["charge"], b.release.Approval = errors.New("timeout"), estribo.ApprovalOperator
		runner := newRunner(t, b.agent(true))
		runShop(t, runner, books("reserve {}; charge {}"))
		if _, err := runner.Undo(t.Context(), estribo.Ref{ID: "r"}, "", ""); !errors.Is(err, estribo.ErrInvalid) {
			t.Errorf("undoing a paused run gave %v", err)
		}
		id := must(runner.Cancel(t.Context(), estribo.Ref{ID: "r"})).Undo
		waitsFor(t, resumed(t, runner, id), estribo.PendingInDoubt)
		must(runner.Confirm(t.Context(), estribo.Confirmation{IdempotencyKey: b.keys[1], Verdict: verdict, Result: json.RawMessage(`{"id":"c"}`)}))
		if status := must(runner.Get(t.Context(), estribo.Ref{ID: id})).Status; status != estribo.StatusQueued {
			t.Errorf("after the confirmation, the undo is %s", status)
		}
		decided(t, runner, resumed(t, runner, id), approval)
		checkJournal(t, runner, estribo.Ref{Tenant: "default", ID: "r"})
		b.wantSent(t, want)
	}
}

func TestPromiseAnUndoLeavesOtherRunsEffectsAlone(t *testing.T) {
	b := newBooking()
	forGood(b.reserve)
	forGood(b.release)
	b.release.Approval = estribo.ApprovalOperator
	runner := newRunner(t, b.agent(true))
	runShop(t, runner, books("reserve {}"))
	if repeat := runShop(t, runner, estribo.Input{Prompt: "reserve {}; give_up {}"}); repeat.Undo != "" {
		t.Errorf("a repeat is undone by %s", repeat.Undo)
	}
	waiting := undo(t, runner, "")
	decided(t, runner, runShop(t, runner, estribo.Input{Prompt: "release {}; reserve {}"}), approval)
	if run := decided(t, runner, waiting, approval); run.Status != estribo.StatusDone {
		t.Errorf("the undo is %s: %v", run.Status, run.Error)
	}
	b.wantSent(t, "reserve release reserve")
}

func TestPromiseAReverseThatWentUnnoticedIsNotSentAgain(t *testing.T) {
	b := newBooking()
	forGood(b.charge)
	forGood(b.refund)
	b.failures["charge"] = errors.New("timeout")
	runner := newRunner(t, b.agent(false))
	runShop(t, runner, books("charge {}"))
	must(runner.Cancel(t.Context(), estribo.Ref{ID: "r"}))
	must(runner.Confirm(t.Context(), estribo.Confirmation{IdempotencyKey: b.keys[0], Verdict: estribo.ResolveDone, Result: json.RawMessage(`{"id":"c"}`)}))
	runShop(t, runner, estribo.Input{Prompt: `refund {"charge":"c"}`})
	wantEffects(t, undo(t, runner, "").Standing, "charge done")
	b.wantSent(t, "charge refund")
}

func TestReopeningAddressesOneAttempt(t *testing.T) {
	b := newBooking()
	forGood(b.mail)
	runner := newRunner(t, b.agent(false))
	run := runShop(t, runner, books("mail {}"))
	wantEffects(t, must(runner.Reopen(t.Context(), run.Ref(), "c1", "it bounced", "an operator")).Effects, "mail undone")
	if err := confirm(t, runner, b.keys[0], estribo.ResolveDone); err != nil {
		t.Error(err)
	}
	runShop(t, runner, estribo.Input{Prompt: "mail {}"})
	if _, err := runner.Reopen(t.Context(), run.Ref(), "c1", "it bounced", ""); !errors.Is(err, estribo.ErrDecided) {
		t.Errorf("a second reopening gave %v", err)
	}
	says(t, runShop(t, runner, estribo.Input{Prompt: "mail {}"}), "already done")
	checkJournal(t, runner, run.Ref())
	b.wantSent(t, "mail mail")
}

func TestBadUndosAndDetachesAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(*booking){
		"a cycle": func(b *booking) {
			b.release.Undo = &estribo.Undo[json.RawMessage]{Tool: b.reserve, Arguments: b.reserve.Undo.Arguments}
		},
		"read_only":  func(b *booking) { b.release.Effect = estribo.ReadOnly },
		"repeatable": func(b *booking) { b.release.Repeatable = true },
		"must be a":  func(b *booking) { b.reserve.Undo.Tool = nil },
		"key_scope":  func(b *booking) { b.mail.Detach = true },
	} {
		b := newBooking()
		spoil(b)
		if _, err := estribo.NewRunner(t.Context(), estribo.Config{Store: estribo.MemoryStore()}, b.agent(false)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %s", err, want)
		}
	}
}

func TestAReverseAtAnotherDestinationUndoesNothing(t *testing.T) {
	b, store := newBooking(), estribo.MemoryStore()
	b.reserve.KeyScope, b.release.KeyScope = estribo.KeyScopeTenant, estribo.KeyScopeTenant
	at := func(reserve, release string) *estribo.Runner {
		b.reserve.Destination, b.release.Destination = reserve, release
		return newRunnerOn(t, store, b.agent(false))
	}
	runShop(t, at("production", "production"), estribo.Input{Prompt: "reserve {}"})
	runShop(t, at("staging", "staging"), estribo.Input{Prompt: "release {}"})
	runShop(t, at("production", "production"), estribo.Input{Prompt: "reserve {}"})
	b.wantSent(t, "reserve release")
	runShop(t, at("production", "production"), books("release {}; reserve {}"))
	b.wantSent(t, "reserve release release reserve")
	// An undo goes by the reverse as it is now, so long as the effect's own tool has not moved.
	if run := undo(t, at("production", "returns"), ""); run.Status != estribo.StatusDone {
		t.Errorf("the undo is %s: %v", run.Status, run.Error)
	}
}
