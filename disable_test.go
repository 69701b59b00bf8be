package estribo_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/runs/view"
)

func TestPromiseADisabledToolBeginsNoAttempt(t *testing.T) {
	onEachStore(t, func(t *testing.T, store estribo.Store) {
		// The operator's Runner is another, so the shop's knows only the switches that it read before.
		s, operator, ctx := newTill(t, store), newRunnerOn(t, store), t.Context()
		s.as("ana", "before", `charge {"cart":1}`)
		s.as("ana", "approved", `refund {"cart":1}`)
		must(operator.Disable(ctx, estribo.Switch{Tool: "*r*", Reason: "a fraud", By: "lee"}))

		if w := waitsFor(t, s.approve("approved"), estribo.PendingDisabled); w.Reason != "a fraud" || !w.Expires.IsZero() {
			t.Errorf("the run waits as %+v", w)
		}
		waitsFor(t, s.as("bob", "new", `charge {"cart":2}`), estribo.PendingDisabled)
		waitsFor(t, resumed(t, s.Runner, "new"), estribo.PendingDisabled)
		for _, verdict := range []estribo.Verdict{estribo.Approve, estribo.Deny, estribo.ResolveDone} {
			if err := resolve(t, s.Runner, "new", verdict); !errors.Is(err, estribo.ErrInvalid) {
				t.Errorf("%s gave %v", verdict, err)
			}
		}
		waitsFor(t, s.as("bob", "dropped", `charge {"cart":3}`), estribo.PendingDisabled)
		must(s.Cancel(ctx, estribo.Ref{ID: "dropped"}))
		says(t, s.as("ana", "repeat", `charge {"cart":1}`), "already done")
		says(t, runShop(t, s.Runner, estribo.Input{Prompt: `charge {"cart":4}`, DryRun: true}), "simulated")
		if len(s.sent) != 1 {
			t.Fatalf("sent %q", s.sent)
		}
		s.as("ana", "other tool", `note {}`)
		runShop(t, s.Runner, estribo.Input{Tenant: "other", Prompt: `charge {"cart":1}`})

		// A run waits until no switch stops its tool.
		must(operator.Disable(ctx, estribo.Switch{Tool: "charge", AllTenants: true, Reason: "an audit"}))
		for id, on := range []estribo.Switch{{Tool: "*r*"}, {Tool: "ch*", AllTenants: true}} {
			queued, want := must(operator.Enable(ctx, on)), []string{"approved", "new"}[id]
			if len(queued) != 1 || queued[0].ID != want || resumed(t, s.Runner, want).Status != estribo.StatusDone {
				t.Fatalf("enabling %s queued %+v", on.Tool, queued)
			}
		}
		if left := must(operator.Disabled(ctx, "", true)); len(s.sent) != 5 || len(left) != 0 {
			t.Errorf("sent %q, and left %+v", s.sent, left)
		}
	})
}

func TestASwitchThatWouldDoNothingIsRefused(t *testing.T) {
	s, ctx := newTill(t, estribo.MemoryStore()), t.Context()
	for way, off := range map[string]estribo.Switch{
		"did you mean refund": {Tool: "refnud", Reason: "x"}, "a glob such as": {Tool: "[", Reason: "x"},
		"a name": {Reason: "x"}, "needs a reason": {Tool: "refund", Reason: " "},
	} {
		if _, err := s.Disable(ctx, off); !errors.Is(err, estribo.ErrInvalid) || !strings.Contains(err.Error(), way) {
			t.Errorf("%+v gave %v", off, err)
		}
	}
	must(s.Disable(ctx, estribo.Switch{Tool: "ref*", AllTenants: true, Reason: "x"}))
	for way, tool := range map[string]string{`the switch "ref*" of all tenants`: "refund", "list those": "note"} {
		if _, err := s.Enable(ctx, estribo.Switch{Tool: tool}); err == nil || !strings.Contains(err.Error(), way) {
			t.Errorf("enabling %s gave %v", tool, err)
		}
	}
}

// enabling has an operator enable every tool just before a run's pause is stored.
type enabling struct {
	journal.Backend
	t *testing.T
}

func (e enabling) Append(ctx context.Context, c *journal.Commit) error {
	if c.Summary.Disabled {
		must(newRunnerOn(e.t, journal.NewHandle(e.Backend)).Enable(ctx, estribo.Switch{Tool: "*"}))
	}
	return e.Backend.Append(ctx, c)
}

func TestARunThatEnableCouldNotSeeYetGoesOn(t *testing.T) {
	s := newTill(t, journal.NewHandle(enabling{journal.NewMemory(), t}))
	must(s.Disable(t.Context(), estribo.Switch{Tool: "note", Reason: "x"}))
	if run := s.as("ana", "a", `note {}`); run.Status != estribo.StatusDone || len(s.sent) != 1 {
		t.Errorf("the run is %s, and sent %q", run.Status, s.sent)
	}
}

func TestADisabledCallDetachesAndADisabledReverseWaits(t *testing.T) {
	var s countingShop
	release := s.tool("release", asItIs)
	runner := newRunner(t, textAgent(ordered, s.tool("reserve", func(f *rawFunc) {
		f.Detach, f.KeyScope = true, estribo.KeyScopeTenant
		f.Undo = &estribo.Undo[json.RawMessage]{Tool: release, Arguments: func(f *estribo.Facts[json.RawMessage]) (any, error) {
			return f.Args, nil
		}}
	})))
	ctx := t.Context()
	must(runner.Disable(ctx, estribo.Switch{Tool: "re*", Reason: "x"}))
	says(t, runShop(t, runner, estribo.Input{ID: "r", Prompt: `reserve {"sku":1}`}), "Pending")
	waitsFor(t, resumed(t, runner, "r.c1"), estribo.PendingDisabled)
	must(runner.Disable(ctx, estribo.Switch{Tool: "release", Reason: "x"}))
	must(runner.Enable(ctx, estribo.Switch{Tool: "re*"}))
	wantEffects(t, resumed(t, runner, "r.c1").Effects, "reserve done")
	undo := must(runner.Undo(ctx, estribo.Ref{ID: "r.c1"}, "", "lee"))
	waitsFor(t, resumed(t, runner, undo.ID), estribo.PendingDisabled)
	must(runner.Enable(ctx, estribo.Switch{Tool: "release"}))
	if resumed(t, runner, undo.ID).Status != estribo.StatusDone || len(s.sent) != 2 {
		t.Errorf("sent %q", s.sent)
	}
}

func TestEnablingAToolIsNoOutcome(t *testing.T) {
	s, ctx := newTill(t, estribo.MemoryStore()), t.Context()
	must(s.Disable(ctx, estribo.Switch{Tool: "charge", Reason: "a fraud"}))
	s.as("bob", "r", `charge {"cart":2}`)
	must(s.Enable(ctx, estribo.Switch{Tool: "charge"}))
	ref, told := resumed(t, s.Runner, "r").Ref(), ""
	for event, err := range s.Events(ctx, ref) {
		if must(event, err).Kind == estribo.EventEffect {
			told += " " + event.Detail
		}
	}
	for _, moment := range must(view.Open(s.Runner).Timeline(ctx, journal.Ref(ref))).Detail("c1").History {
		told += " " + moment.What
	}
	if told != " sent done asked:disabled enabled sent outcome:done" {
		t.Errorf("the events and the inspector tell of:%s", told)
	}
}
