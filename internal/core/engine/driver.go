package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/core/ledger"
	"github.com/estribo-go/estribo/internal/core/loop"
	"github.com/estribo-go/estribo/llm"
)

// driver is one ownership of one run. Only its own goroutine touches the state: workers are given copies of
// what they need, and hand back a completion.
type driver struct {
	writer
	program *Program
	lease   journal.Lease

	move      loop.Move
	workers   map[loop.Action]*worker
	round     int // counts the dispatches
	done      chan completion
	over      chan struct{} // closed when the drive ends
	memos     map[int]*memo
	canceling bool
	// supersededBy is set on a driver that only ends the run, to make room for that one.
	supersededBy string
	recalled     journal.Memory
	recalledLog  journal.Log
	// cleared gives up the place that a suspect holds.
	cleared func()
}

type worker struct {
	action loop.Action
	stop   context.CancelFunc
	// round is the latest in which the action was due.
	round int
}

// completion is an action's result: a change for the ledger, or a record, or neither if it was stopped.
type completion struct {
	worker *worker
	change *ledger.Change
	record func(*loop.State) journal.Body
	// err is a failure of the store, which ends the drive.
	err error
}

type memo struct {
	prefix int
	llm.Memo
	// asked is when the latest request began, and delayed says that it has had to queue or be sent again.
	asked   journal.Time
	delayed atomic.Bool
	onDelay func()
}

func newDriver(e *Engine, p *Program, lease journal.Lease, s *loop.State) *driver {
	return &driver{
		writer: writer{e: e, s: s}, program: p, lease: lease, cleared: func() {},
		done: make(chan completion), over: make(chan struct{}), memos: map[int]*memo{}, workers: map[loop.Action]*worker{},
	}
}

func (d *driver) cancelRequested() bool {
	return d.lease.Canceled().Err() != nil || d.supersededBy != ""
}

// takeOver stores the record that fences earlier owners, with the session's turn and the first decisions.
func (d *driver) takeOver(ctx context.Context, resume *journal.Resume) error {
	resume.Format = journal.Format
	if d.s.Start.Session != "" && d.s.Fork == nil && d.s.Start.Errand == nil && !d.cancelRequested() {
		if err := d.takeTurn(ctx, resume); err != nil {
			return err
		}
	}
	if !d.s.Begun() && d.program != nil && d.s.Start.Errand == nil {
		d.addPreambles(resume)
	}
	if err := d.noticeUndone(ctx); err != nil {
		return err
	}
	if d.e.Observer != nil {
		d.watch, resume.Trace = d.e.Observer.Observe(ctx, d.s)
	}
	if err := d.add(0, resume); err != nil {
		return err
	}
	err := d.decide(ctx)
	if errors.Is(err, journal.ErrFenced) || errors.Is(err, journal.ErrChanged) {
		return errRaced
	}
	return err
}

// decide records every decision that is due, and stores the batch unless it can wait. No action starts before that.
func (d *driver) decide(ctx context.Context) error {
	if !d.canceling && d.cancelRequested() && d.s.Status == journal.Running {
		d.canceling = true
		if err := d.add(0, &journal.Cancel{SupersededBy: d.supersededBy}); err != nil {
			return err
		}
	}
	for d.s.Next(&d.move); d.move.Record.Body != nil; d.s.Next(&d.move) {
		if err := d.planUndo(ctx, d.move.Record); err != nil {
			return err
		}
		if err := d.add(d.move.Record.Thread, d.orPutOff(d.move.Record)); err != nil {
			return err
		}
	}
	if d.s.Status.Ended() && d.s.TakesTurns() {
		if err := d.endTurn(ctx); err != nil {
			return err
		}
	}
	if err := d.releaseKey(ctx); err != nil {
		return err
	}
	if d.s.Status == journal.Done && d.s.SharesSession() && !d.s.Start.DryRun {
		return d.share(ctx)
	}
	if d.canWait() {
		return nil
	}
	return d.flush(ctx)
}

func (d *driver) drive(ctx context.Context) (s *loop.State, err error) {
	defer func() {
		if d.watch != nil && s != nil {
			d.watch.End(s, err)
		}
		if err == nil && s != nil && s.Status == journal.Queued {
			err = fmt.Errorf("%w: %s", ErrOutage, s.Masked.Text(s.Outage().Message))
		}
		close(d.over)
		for _, w := range d.workers {
			w.stop()
		}
	}()
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	for d.s.Status == journal.Running {
		if d.s.Proven() {
			d.cleared()
		}
		// An intent is on disk, so its send goes ahead even in a shutdown: not sending would leave a doubt.
		sending := d.move.Actions[0].Kind == loop.Send
		if ctx.Err() != nil && !sending {
			return d.suspend(ctx)
		}
		d.stopStale()
		d.dispatch(ctx)
		err = d.await(ctx, timer, sending)
		if err == nil {
			err = d.decide(ctx)
		}
		if err != nil {
			return d.stored(ctx), err
		}
	}
	return d.s, nil
}

// dispatch starts a worker for each action that lacks one.
func (d *driver) dispatch(ctx context.Context) {
	for _, a := range d.move.Actions {
		if d.workers[a] != nil {
			continue
		}
		parent := ctx
		if a.Kind == loop.Send {
			parent = context.WithoutCancel(ctx)
		}
		if d.watch != nil {
			parent = d.watch.Act(parent, d.s, a)
		}
		workerCtx, stop := context.WithCancel(parent)
		w, perform := &worker{action: a, stop: stop}, d.job(a)
		d.workers[a] = w
		go func() {
			c := perform(workerCtx)
			c.worker = w
			select {
			case d.done <- c:
			case <-d.over:
			}
		}()
	}
}

// stopStale stops the workers whose actions are no longer due.
func (d *driver) stopStale() {
	d.round++
	for _, a := range d.move.Actions {
		if w := d.workers[a]; w != nil {
			w.round = d.round
		}
	}
	for a, w := range d.workers {
		if w.round != d.round {
			w.stop()
			delete(d.workers, a)
		}
	}
}

// await waits for one thing to happen, and applies it.
func (d *driver) await(ctx context.Context, timer *time.Timer, sending bool) error {
	var interrupted, canceled <-chan struct{}
	if !sending {
		interrupted = ctx.Done()
	}
	if !d.canceling {
		canceled = d.lease.Canceled().Done()
	}
	var due <-chan time.Time
	if deadline, ok := d.s.Deadline(); ok {
		timer.Reset(deadline.Sub(d.e.now()))
		due = timer.C
	}
	select {
	case c := <-d.done:
		return d.complete(ctx, c)
	case <-due:
		return d.tick()
	case <-interrupted:
	case <-canceled:
	}
	return nil
}

func (d *driver) complete(ctx context.Context, c completion) error {
	a := c.worker.action
	if d.workers[a] != c.worker {
		return nil
	}
	delete(d.workers, a)
	c.worker.stop()
	switch {
	case c.err != nil:
		return c.err
	case c.record != nil && a.Kind == loop.Generate:
		err := d.add(a.Thread.ID, c.record(d.s))
		if err != nil || !slices.ContainsFunc(a.Thread.StepCalls(), func(c *loop.Call) bool { return c.Tool != nil && c.Tool.Requires != nil }) {
			return err
		}
		return d.noticeUndone(context.WithoutCancel(ctx))
	case c.record != nil:
		bound := len(d.s.Bound)
		if err := d.add(a.Thread.ID, c.record(d.s)); err != nil || len(d.s.Bound) == bound || !d.s.TakesTurns() {
			return err
		}
		return d.keepBindings(ctx)
	case c.change == nil, (a.Kind == loop.Intend || a.Kind == loop.Detach) && (ctx.Err() != nil || d.cancelRequested()):
		return nil
	case a.Kind == loop.Detach:
		var err error
		if c.change.Claim.Detached, err = d.e.freeID(context.WithoutCancel(ctx), d.s.Start, a.Call.ID); err != nil {
			return err
		}
	}
	if err := d.addFormerKeys(context.WithoutCancel(ctx), a.Call, c.change); err != nil {
		return err
	}
	return d.exchange(ctx, a.Thread.ID, c.change, nil)
}

// suspend leaves the run to be resumed. Workers have been told to stop; one that finishes all the same
// within a moment has its result kept, since a reply has been paid for.
func (d *driver) suspend(ctx context.Context) (*loop.State, error) {
	grace := time.NewTimer(200 * time.Millisecond)
	defer grace.Stop()
	var err error
	for waiting := true; waiting && err == nil && len(d.workers) > 0 && d.s.Status == journal.Running; {
		select {
		case c := <-d.done:
			if !slices.Contains(d.move.Actions, c.worker.action) {
				c = completion{worker: c.worker}
			}
			if err = d.complete(ctx, c); err == nil {
				err = d.decide(ctx)
			}
		case <-grace.C:
			waiting = false
		}
	}
	if err == nil && d.s.Status != journal.Running {
		return d.s, nil
	}
	if err == nil {
		err = d.add(0, &journal.Suspend{})
	}
	if err == nil {
		err = d.flush(ctx)
	}
	if err != nil {
		return d.stored(ctx), err
	}
	return d.s, fmt.Errorf("run %s was interrupted, and can be resumed: %w", d.s.Start.ID, ctx.Err())
}
