//go:build unix

package cluster

import (
	"flag"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.temporal.io/api/enums/v1"
	"google.golang.org/protobuf/proto"

	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/dev/e2e"
)

var runs = flag.Int("runs", 200, "how many runs to start")

// Each held run sends heartbeats, of which Temporal's development server can take only so many on a busy machine.
var gated = flag.Int("gated", 40, "how many of the runs meet every fault; at least 20")

// Gates in the model and the backend hold some runs at the worst place for each fault in turn, however slow the
// machine is. The rest start just before one of the faults, which hits them wherever they are.
func TestNoFaultLosesARunOrDoublesAnEffect(t *testing.T) {
	r := newRig(t)
	r.shut(inCharge, beforeShip, beforeReceipt, inReceipt, beforeEnd)
	r.startServer()
	for range 3 {
		r.hire()
	}
	r.order(*gated, true)
	r.killAWorkerInMidWrite()
	r.freezeAWorker()
	r.loseAcknowledgementsAndRestartPostgres()
	r.crashBeforeTheWorkflowStartsAndRestartTemporal()
	r.deployANewVersion()
	r.runWithALongHistory()
	canceled := r.decideWithEveryWorkerDown()
	r.audit(canceled)
}

// traffic starts a quarter of the runs that go freely.
func (r *rig) traffic() { r.order((*runs-*gated+3)/4, false) }

func (r *rig) killAWorkerInMidWrite() {
	r.gather(inCharge)
	r.traffic()
	victim := r.busiest(inCharge)
	charges, killed := r.held(inCharge, victim), time.Now()
	r.workers[victim].Signal(syscall.SIGKILL)
	r.workers[victim].Wait()
	delete(r.workers, victim)
	took := r.moved(charges, beforeShip, killed)
	r.t.Logf("KILL: the last of a worker's %d runs went on elsewhere after %s", len(charges), took)
	if took > 3*time.Minute {
		r.t.Errorf("the takeover took %s", took)
	}
	r.hire()
	r.open(inCharge)
}

func (r *rig) freezeAWorker() {
	r.gather(beforeShip)
	r.traffic()
	victim := r.busiest(beforeShip)
	p, steps, frozen := r.workers[victim], r.held(beforeShip, victim), time.Now()
	p.Signal(syscall.SIGSTOP)
	r.t.Logf("FREEZE: the last of a worker's %d runs went on elsewhere after %s", len(steps), r.moved(steps, beforeShip, frozen))
	// It wakes to replies that tell it to ship, while the new owners still wait for theirs.
	for _, v := range steps {
		close(v.answer)
	}
	seen := len(p.Stderr())
	p.Signal(syscall.SIGCONT)
	carts := slices.Collect(maps.Keys(steps))
	r.until("the woken worker to give up each run", func() bool {
		for line := range strings.Lines(p.Stderr()[seen:]) {
			if _, rest, _ := strings.Cut(line, " run="); strings.Contains(rest, journal.ErrFenced.Error()) {
				delete(steps, strings.Fields(rest)[0])
			}
		}
		return len(steps) == 0
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, cart := range carts {
		if r.requests["/ship "+cart] > 0 {
			r.t.Errorf("the woken worker shipped %s", cart)
		}
	}
}

func (r *rig) loseAcknowledgementsAndRestartPostgres() {
	const cuts = 6
	r.traffic()
	r.proxy.cuts.Store(cuts)
	// Half the gated runs lose acknowledgements, and the other half find Postgres down.
	half := 0
	for _, v := range r.held(beforeShip, "") {
		if half++; half%2 == 0 {
			close(v.answer)
		}
	}
	r.until("commits to lose their answers", func() bool { return r.proxy.lost.Load() == cuts && r.count(r.effects, "/ship") > 0 })
	r.postgres.Stop("immediate")
	r.t.Logf("POSTGRES: %d acknowledgements were lost, and it crashed after %d of %d shipments", cuts, r.count(r.effects, "/ship"), len(r.carts))
	r.open(beforeShip)
	r.postgres.Start()
	r.gather(beforeReceipt)
}

func (r *rig) crashBeforeTheWorkflowStartsAndRestartTemporal() {
	r.traffic()
	r.temporal.Kill()
	r.order(10, true) // stored and acknowledged, but Temporal cannot have heard of them
	r.server.Signal(syscall.SIGKILL)
	r.server.Wait()
	r.open(beforeReceipt)
	r.until("the runs under way to go on without Temporal", func() bool { return len(r.held(inReceipt, "")) > 0 })
	r.temporal.Start()
	r.gather(inReceipt) // with no server up, so the workers have made the missed starts
}

func (r *rig) deployANewVersion() {
	r.release("2")
	r.startServer()
	r.order(10, true)
	r.gather(inReceipt)
	for _, old := range r.names() {
		r.hire()
		var receipts map[string]*visit
		var answered time.Time
		r.dismiss(old, func() {
			receipts, answered = r.held(inReceipt, old), time.Now()
			r.answerAll(inReceipt, old)
		})
		r.t.Logf("DRAIN: the last of a worker's %d runs went on elsewhere %s after its write", len(receipts), r.moved(receipts, beforeEnd, answered))
		if n := r.count(r.abandoned, inReceipt+" "+old); n > 0 {
			r.t.Errorf("a draining worker hung up on %d writes", n)
		}
	}
	r.open(inReceipt)
	r.open(beforeEnd)
	r.settle()
	r.resolveDoubts()
}

// resolveDoubts is the operator. A fault between a charge's intent and its send leaves a doubt, since the backend's
// "not found" may only mean "not yet". "Not done" would have to wait out the charge's timeout, which the gates need
// to be long, so the operator makes a missing charge by hand. The audit still finds it if it is sent as well.
func (r *rig) resolveDoubts() {
	for _, id := range r.with(journal.Paused) {
		pending := r.get(id).Get("pending.0")
		if pending.Get("kind").Str != "in_doubt" {
			continue
		}
		r.mu.Lock()
		made := r.keys[pending.Get("idempotency_key").Str]
		if !made && pending.Get("tool").Str == "charge" {
			r.effects["/charge "+id]++
		}
		r.mu.Unlock()
		r.t.Logf("DOUBT: the %s of %s had reached the backend: %t", pending.Get("tool"), id, made)
		r.shell.Run("resolve", id, pending.Get("call").Str, "--done").Exits(0)
	}
	r.settle()
}

const readerFile = `name: reader
instructions: Read every page.
model: {name: chat/scripted, base_url: "%s"}
limits: {result_bytes: 2000000, time: 1h}
tools:
  - {name: read, description: Read a page., effect: read_only, timeout: 5m,
     input: {type: object, properties: {page: {type: integer}}, required: [page]}, http: {method: GET, url: "%s/{page}"}}
`

// newReader returns an agent that reads pages of 1 MB until its history has 10 MB.
func newReader(t testing.TB) string {
	pages := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, strings.Repeat("word and ", 1<<20/9+1))
	}))
	t.Cleanup(pages.Close)
	model := e2e.Script(t, func(w http.ResponseWriter, r *e2e.Request) {
		if len(r.JSON.Raw) < 10<<20 {
			e2e.Call("read", fmt.Sprintf(`{"page":%d}`, r.Replies()))(w, r)
		} else {
			e2e.Say("Read 10 MB.")(w, r)
		}
	})
	return fmt.Sprintf(readerFile, model.URL, pages.URL)
}

func (r *rig) runWithALongHistory() {
	_, err := r.request(http.MethodPost, "/v1/runs", `{"agent":"reader","id":"long","prompt":"`+promptPrefix+`book"}`)
	check(r.t, err)
	r.settle()
	if run := r.get("long"); run.Get("output").Str != "Read 10 MB." {
		r.t.Errorf("the run with a long history: %.1000s", run.Raw)
	}
}

func (r *rig) decideWithEveryWorkerDown() (canceled string) {
	paused := r.with(journal.Paused)
	if want := (len(r.carts) + 9) / 10; len(paused) != want {
		r.t.Fatalf("%d runs are paused, want %d: %s", len(paused), want, paused)
	}
	for _, name := range r.names() {
		r.dismiss(name, func() {})
	}
	canceled, byCommand := paused[0], paused[1]
	call := r.get(byCommand).Get("pending.0.call").Str
	for _, id := range paused[2:] {
		_, err := r.request(http.MethodPost, "/v1/runs/"+id+"/decisions", fmt.Sprintf(`{"call":%q,"verdict":"approve"}`, r.get(id).Get("pending.0.call").Str))
		check(r.t, err)
	}
	r.server.Signal(syscall.SIGTERM)
	r.server.Wait().Exits(0)
	// These two know only the store.
	r.shell.Run("approve", byCommand, call, "--json").Exits(0).Has("status", "queued")
	r.shell.Run("cancel", canceled, "--json").Exits(1).Has("status", "canceled")
	if n := r.count(r.requests, "/refund"); n > 0 {
		r.t.Fatalf("%d refunds were sent with no worker up", n)
	}
	r.hire()
	r.settle()
	r.t.Logf("APPROVAL: %d given with every worker down, %d refunds made", len(paused)-1, r.count(r.effects, "/refund"))
	r.temporal.AwaitIdle() // the canceled run's too
	return canceled
}

func (r *rig) audit(canceled string) {
	r.startServer()
	for cart, version := range r.carts {
		run, steps, refunds := r.get(cart), 4, 0
		if needsRefund(cart) && cart != canceled {
			steps, refunds = 5, 1
		}
		if int(run.Get("steps").Int()) != steps || cart != canceled && !strings.Contains(run.Get("output").Str, "version "+version) {
			r.t.Errorf("want %d steps under version %s: %s", steps, version, run.Raw)
		}
		r.mu.Lock()
		for path, want := range map[string]int{"/charge": 1, "/ship": 1, "/receipt": 1, "/refund": refunds} {
			if got := r.effects[path+" "+cart]; got != want {
				r.t.Errorf("%s %s happened %d times, want %d", path, cart, got, want)
			}
		}
		r.mu.Unlock()
		if done := len(run.Get(`effects.#(state=="done")#`).Array()); done != 3+refunds {
			r.t.Errorf("want %d effects: %s", 3+refunds, run.Raw)
		}
	}
	r.t.Logf("AUDIT: %d runs, %d effects, %d writes sent", len(r.carts), r.count(r.effects, "/"), r.count(r.requests, "/"))
	for _, id := range []string{"cart-1", "cart-10", "long"} {
		r.checkHistory(id)
	}
}

// checkHistory holds a workflow to ids alone, however long its run is.
func (r *rig) checkHistory(id string) {
	var history []byte
	events := 0
	for it := r.temporal.Client.GetWorkflowHistory(r.t.Context(), "estribo/default/"+id, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); it.HasNext(); events++ {
		event, err := it.Next()
		check(r.t, err)
		history, err = proto.MarshalOptions{}.MarshalAppend(history, event)
		check(r.t, err)
	}
	r.t.Logf("HISTORY: %s has %d events of %d bytes in all", id, events, len(history))
	if text := string(history); !strings.Contains(text, id) || strings.Contains(text, promptPrefix) || len(text) > 100<<10 {
		r.t.Errorf("the workflow of %s should hold its id and little else: %.2000q", id, text)
	}
}
