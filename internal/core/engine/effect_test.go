package engine_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/internal/core/engine"
	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/core/loop"
)

// These hold the real driver to races that the simulation plays with a driver of its own.

type testClock struct{ now atomic.Int64 }

func (c *testClock) Now() journal.Time    { return journal.Time(c.now.Load()) }
func (c *testClock) Reach(t journal.Time) { c.now.Store(max(c.now.Load(), int64(t))) }
func (c *testClock) pass(d time.Duration) { c.Reach(c.Now().Add(d)) }

// interleaved is a store that lets something happen just before a commit.
type interleaved struct {
	journal.Backend
	before, stored func(*journal.Commit)
}

func (s *interleaved) Append(ctx context.Context, c *journal.Commit) error {
	if s.before != nil {
		s.before(c)
	}
	err := s.Backend.Append(ctx, c)
	if err == nil && s.stored != nil {
		s.stored(c)
	}
	return err
}

// till runs one tool with a tenant-wide key, and no model.
type till struct {
	t     *testing.T
	tool  estribo.Func[struct{}, string]
	store interleaved
	clock testClock
	sends int
	// failure is what each send returns.
	failure error
}

func newTill(t *testing.T) *till {
	k := &till{t: t, store: interleaved{Backend: journal.NewMemory()}}
	k.clock.Reach(engine.Now())
	k.tool = estribo.Func[struct{}, string]{
		Name: "charge", Description: "Charge.", Effect: estribo.Write, KeyScope: estribo.KeyScopeTenant,
		Run: func(context.Context, struct{}) (string, error) { k.sends++; return "receipt", k.failure },
	}
	return k
}

func (k *till) runner() *estribo.Runner {
	runner, err := estribo.NewRunner(k.t.Context(), estribo.Config{Store: journal.NewHandle(&k.store), Logger: slog.New(slog.DiscardHandler)}, &k.tool)
	if err != nil {
		k.t.Fatal(err)
	}
	engine.Of(runner).Clock = &k.clock
	return runner
}

func (k *till) run(id string) *estribo.Run {
	run, err := k.runner().Run(k.t.Context(), "charge", estribo.Input{ID: id, Data: []byte("{}")})
	if run == nil {
		k.t.Fatal(err)
	}
	return run
}

// at has f called once, just before the next exchange of the given kind is stored.
func (k *till) at(op journal.EffectOp, f func()) {
	k.store.before = func(c *journal.Commit) {
		if effect, ok := c.Records[len(c.Records)-1].Body.(*journal.Effect); ok && effect.Op == op {
			k.store.before = nil
			f()
		}
	}
}

func (k *till) want(run *estribo.Run, status estribo.Status, sends int) {
	k.t.Helper()
	if run.Status != status || k.sends != sends {
		k.t.Fatalf("after %d sends the run is %+v; want it %s after %d", k.sends, run, status, sends)
	}
}

var errDropped = errors.New("the connection dropped")

func TestARunThatLosesTheRaceForAKeyTakesItsIntentBack(t *testing.T) {
	k := newTill(t)
	k.at(journal.OpIntent, func() { k.run("winner") })
	run := k.run("loser")
	if k.want(run, estribo.StatusDone, 1); !run.Effects[0].Repeat {
		t.Errorf("its effects are %+v", run.Effects)
	}
}

// commits returns a list that gets the kinds of each stored commit's records.
func (k *till) commits() *[]string {
	var all []string
	k.store.stored = func(c *journal.Commit) {
		var kinds []string
		for _, r := range c.Records {
			if effect, ok := r.Body.(*journal.Effect); ok {
				kinds = append(kinds, string(effect.Op))
			} else {
				kinds = append(kinds, r.Body.Kind())
			}
		}
		all = append(all, c.Summary.ID+": "+strings.Join(kinds, " "))
	}
	return &all
}

func TestAKeyAsReadAndAJudgementWaitForTheNextCommit(t *testing.T) {
	holds := []estribo.Rule[struct{}]{{Require: func(*estribo.Facts[struct{}]) error { return nil }}}
	for name, c := range map[string]struct {
		arrange func(*till)
		want    []string
	}{
		"a write": {func(*till) {}, []string{
			"a: start resume check", "a: read judgement intent", "a: outcome", "a: result end"}},
		"a read": {func(k *till) { k.tool.Effect, k.tool.KeyScope = estribo.ReadOnly, "" }, []string{
			"a: start resume check", "a: judgement result end"}},
		"a write that loses its key": {func(k *till) { k.at(journal.OpIntent, func() { k.run("b") }) }, []string{
			"a: start resume check", "b: start resume check", "b: read judgement intent", "b: outcome", "b: result end",
			"a: read judgement read result end"}},
	} {
		k := newTill(t)
		k.tool.Rules = holds
		c.arrange(k)
		got := k.commits()
		if k.want(k.run("a"), estribo.StatusDone, 1); !slices.Equal(*got, c.want) {
			t.Errorf("%s was stored as %q", name, *got)
		}
	}
}

func TestAnIntentIsNotActedOnAfterItsDeadline(t *testing.T) {
	k := newTill(t)
	k.at(journal.OpIntent, func() { k.clock.pass(30 * time.Second) })
	run := k.run("frozen")
	if k.want(run, estribo.StatusFailed, 0); run.Effects[0].State != estribo.OutcomeNotDone {
		t.Errorf("its effects are %+v", run.Effects)
	}
}

func TestAnOwnerFrozenForADayDoesNotSendAgain(t *testing.T) {
	k := newTill(t)
	k.tool.Idempotent, k.failure = true, errDropped
	k.at(journal.OpOutcome, func() { k.clock.pass(24 * time.Hour) })
	if run := k.run("frozen"); k.sends != 1 || run.Effects[0].State != estribo.OutcomeUnknown {
		t.Errorf("after %d sends the run is %+v", k.sends, run)
	}
}

func TestALaterClaimOfIdempotenceDoesNotCoverAnEarlierSend(t *testing.T) {
	k := newTill(t)
	k.failure = errDropped
	k.want(k.run("before"), estribo.StatusPaused, 1)
	k.tool.Idempotent, k.failure = true, nil
	run := k.run("after")
	if k.want(run, estribo.StatusPaused, 1); !strings.Contains(run.Pending[0].Reason, "not idempotent at the time") {
		t.Errorf("the reason is %q", run.Pending[0].Reason)
	}
}

func TestNotDoneDoesNotCoverAnotherRunsLaterSend(t *testing.T) {
	k := newTill(t)
	k.tool.Idempotent, k.failure = true, errDropped
	first := k.run("first")
	k.want(k.run("second"), estribo.StatusPaused, 7)
	k.clock.pass(time.Minute)
	stale := estribo.Decision{Call: first.Pending[0].Call, Verdict: estribo.ResolveNotDone, Operator: true}
	run, err := k.runner().Decide(t.Context(), first.Ref(), stale)
	if !errors.Is(err, estribo.ErrInvalid) || !strings.Contains(err.Error(), "run second has sent this effect again") || run.Effects[0].State != estribo.OutcomeUnknown {
		t.Errorf("got %v, and the effects %+v", err, run.Effects)
	}
}

func TestACheckBeforeThatFindsTheEffectOutlastsARefusal(t *testing.T) {
	k := newTill(t)
	k.tool.ReconcileBefore, k.failure = true, estribo.NotDone(errDropped)
	k.tool.Reconcile = func(ctx context.Context, _ struct{}) (string, bool, error) {
		return "receipt", estribo.CallFrom(ctx).Run.ID == "finder", nil
	}
	k.at(journal.OpReconcile, func() { k.run("refused") })
	k.want(k.run("finder"), estribo.StatusDone, 1)
}

func TestAJudgementDoesNotClearARunThatKeepsCrashing(t *testing.T) {
	k := newTill(t)
	k.tool.Effect, k.tool.KeyScope = estribo.ReadOnly, ""
	k.tool.Rules = []estribo.Rule[struct{}]{{Require: func(*estribo.Facts[struct{}]) error { return nil }}}
	k.run("a")
	records, err := k.store.Read(t.Context(), journal.Ref{Tenant: "default", ID: "a"}, 0)
	if err != nil {
		t.Fatal(err)
	}
	// Each owner gets as far as the judgement, and dies in the read.
	start, resume, check, judgement := records[0], records[1], records[2], records[3]
	s, err := loop.Fold(nil, []journal.Record{start, resume, check, judgement, resume, judgement, resume, judgement})
	if err != nil || s.Crashes() != 3 || s.Proven() {
		t.Errorf("after three deaths it counts %d (%v)", s.Crashes(), err)
	}
}

func TestAGatewaysCallGoesOnIfItsToolIsEnabledAsItPauses(t *testing.T) {
	k := newTill(t)
	front := &estribo.Agent[string]{Name: "front", Serve: []string{"*"}, Tools: []estribo.Tool{&k.tool}}
	runner, err := estribo.NewRunner(t.Context(), estribo.Config{Store: journal.NewHandle(&k.store)}, front)
	if err != nil {
		t.Fatal(err)
	}
	e := engine.Of(runner)
	p := e.Programs[0].Gateway.Served()[0]
	start, err := e.Admit(p, journal.Start{Input: []byte("{}")})
	if _, off := e.Disable(t.Context(), journal.Switch{Tool: "charge", Reason: "a fault"}); err != nil || off != nil {
		t.Fatal(err, off)
	}
	k.store.before = func(*journal.Commit) {
		k.store.before = nil
		if _, err := e.Enable(t.Context(), "", "charge"); err != nil {
			t.Error(err)
		}
	}
	if s, _, err := e.Pass(t.Context(), p, start); err != nil || s.Status != journal.Done || k.sends != 1 {
		t.Errorf("after %d sends the call is %s (%v)", k.sends, s.Status, err)
	}
}
