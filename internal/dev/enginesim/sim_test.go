package enginesim

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/internal/core/engine"
	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/core/ledger"
	"github.com/estribo-go/estribo/internal/core/loop"
)

var (
	schedules = flag.Uint64("schedules", 200, "how many fault schedules to play")
	first     = flag.Uint64("seed", 0, "the first of them")
)

// play returns what went wrong, and counts what the schedule came upon.
func play(t *testing.T, seed uint64, sabotage func(*journal.Commit), met map[string]int) (complaints []string) {
	synctest.Test(t, func(*testing.T) {
		w := &world{
			store: journal.NewMemory(), sabotage: sabotage, random: rand.New(rand.NewPCG(seed, 0)), idempotent: seed%2 == 0,
			books: books{reserved: map[string]int{}, released: map[string]bool{}, paid: map[string]bool{}},
		}
		_, w.steady = w.boot(false)
		var all sync.WaitGroup
		for actor := range 3 {
			all.Go(func() {
				time.Sleep(time.Duration(actor))
				p, runner := w.boot(true)
				for n := range 10 {
					if p.life.Err() != nil {
						p, runner = w.boot(true)
					}
					w.act(p.life, runner, fmt.Sprintf("r%d-%d", actor, n))
					w.checkRequests()
				}
			})
		}
		all.Wait()
		w.settle()
		w.auditLedger(met)
		w.auditRuns(met)
		time.Sleep(time.Minute) // for the workers of dead processes
		complaints = w.complaints
	})
	return complaints
}

// checkRequests requires at most one open request for each detached effect.
func (w *world) checkRequests() {
	open := map[string]string{}
	for _, run := range w.runs(journal.Paused) {
		s := must(engine.Of(w.steady).State(context.Background(), run.Ref()))
		if run.Parent == "" || s.Start.Errand.Undo != nil || s.Calls[0].Ask.For != journal.AskApproval {
			continue
		}
		w.mu.Lock()
		if key := s.Calls[0].Key; open[key] != "" {
			w.complain("%s and %s are two requests for one effect", open[key], run.ID)
		} else {
			open[key] = run.ID
		}
		w.mu.Unlock()
	}
}

// settle ends the faults, and has the backend and an operator attend to everything.
func (w *world) settle() {
	w.calm.Store(true)
	time.Sleep(time.Minute)
	p, runner := w.boot(true)
	for range 40 {
		open, settled := w.runs(journal.Paused, journal.Queued, journal.Running), true
		for _, e := range w.attempts() {
			if key := ledger.WireKey(e.Key, e.Attempt); e.State.Unsettled() {
				settled = false
				_, _ = runner.Confirm(p.life, estribo.Confirmation{IdempotencyKey: key, Verdict: w.truth(key)})
			}
		}
		if open == nil && settled {
			return
		}
		for _, run := range open {
			w.attend(p.life, runner, estribo.Ref{ID: run.ID})
		}
	}
	w.complain("these runs never end: %+v", w.runs(journal.Paused, journal.Queued, journal.Running))
}

// auditLedger holds the ledger and the quota to the backend's books.
func (w *world) auditLedger(met map[string]int) {
	attempts, standing, counted := w.attempts(), map[string]int{}, 0
	for _, e := range attempts {
		wire := ledger.WireKey(e.Key, e.Attempt)
		r, happened := w.request(wire), e.State == journal.EffectDone || e.State == journal.EffectUndone
		if happened != (r != nil && r.verdict == estribo.ResolveDone) || !happened && e.State != journal.EffectNotDone {
			w.complain("the ledger has %s %s as %s, and the backend %+v", e.Tool, e.Arguments, e.State, r)
		}
		unsure := slices.ContainsFunc(attempts, func(other journal.Entry) bool { return slices.Contains(other.Unsure, wire) })
		// A release that was begun before a reservation was stored may land after it, and the ledger cannot know.
		raced := slices.ContainsFunc(attempts, func(other journal.Entry) bool {
			return other.Tool == "release" && itemOf(other).ID == itemOf(e).ID &&
				other.FirstSent <= e.FirstSent.Add(2*longestPause)
		})
		if it := itemOf(e); e.Tool == "reserve" && e.State == journal.EffectDone {
			if standing[it.ID], counted = it.Amount, counted+it.Amount; w.reserved[it.ID] == 0 && !unsure && !raced {
				w.complain("%s was released, and the ledger has it as reserved", it.ID)
			}
		}
		if met[string(e.State)]++; e.ConfirmBy != 0 {
			met["accepted"]++
		}
	}
	for id, amount := range w.reserved {
		if amount > 0 && standing[id] != amount {
			w.complain("%s is reserved, and the ledger has lost that", id)
		}
	}
	quota := must(w.store.Quota(context.Background(), "default", ledger.Hash("stock", "")))
	if used := ledger.Used(&quota, 0, 0); used != strconv.Itoa(counted) || strings.Trim(quota.Open, "0") != "" {
		w.complain("%d stands, and the quota has %+v", counted, quota)
	}
}

func (w *world) auditRuns(met map[string]int) {
	for _, run := range w.runs() {
		s, err := loop.Replay(nil, must(engine.Of(w.steady).Read(context.Background(), run.Ref())))
		if err != nil || s.Root().End == nil {
			w.complain("%s does not replay to an end: %v", run.ID, err)
			continue
		}
		switch end := s.Root().End; {
		case end.Undo != "":
			if _, err := w.store.Summary(context.Background(), journal.Ref{Tenant: run.Tenant, ID: end.Undo}); err != nil {
				w.complain("the undo of %s is lost", run.ID)
			}
			met["undone on failure"]++
		case run.Parent != "" && s.Start.Errand.Undo == nil:
			met["detached"]++
		case end.Failure != nil && strings.Contains(end.Failure.Message, "superseded"):
			met["superseded"]++
		}
	}
}

func TestPromiseNothingIsSentTwiceUndoneTwiceOrLostInSimulation(t *testing.T) {
	met, failed := map[string]int{}, 0
	for seed := *first; seed < *first+*schedules; seed++ {
		if complaints := play(t, seed, nil, met); complaints != nil {
			if t.Errorf("seed %d: %s", seed, strings.Join(complaints, "\n")); failed == 4 {
				t.FailNow()
			}
			failed++
		}
	}
	t.Log(met)
	for _, kind := range []string{"accepted", "undone", "undone on failure", "detached", "superseded"} {
		if met[kind] < int(*schedules)/20 {
			t.Errorf("only %d effects or runs were %s", met[kind], kind)
		}
	}
}

func TestRemovingASafeguardFailsTheSimulation(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(sabotages)) {
		var complaints []string
		for seed := uint64(0); seed < 300 && complaints == nil; seed++ {
			complaints = play(t, seed, sabotages[name], map[string]int{})
		}
		if t.Logf("without %s: %q", name, complaints); complaints == nil {
			t.Errorf("nothing went wrong without %s", name)
		}
	}
}
