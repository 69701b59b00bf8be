package view

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/estribo-go/estribo/internal/core/engine"
	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/core/loop"
	"github.com/estribo-go/estribo/internal/core/mask"
)

// Timeline is a reading with its steps and calls laid out in time.
type Timeline struct {
	*Reading
	// threads holds each thread's spans in order, and latest its last step.
	threads map[int][]*span
	latest  map[int]*span
	byID    map[string]*span
	// open holds the calls that have no result yet.
	open                []*span
	judged              []judged
	steps, calls, notes int
}

// span is a [Span] before it is masked.
type span struct {
	Span
	agent *journal.Agent
	// A step has a request, last sent at asked, and then a reply or a failure.
	request Request
	asked   journal.Time
	reply   *journal.Reply
	// refusal is that of a call, or of a step's whole reply.
	refusal *journal.Mistake
	call    *loop.Call
	history []Moment
	judged  []judged
}

// NewTimeline lays out a journal.
func NewTimeline(records []journal.Record) (*Timeline, error) {
	t := &Timeline{
		Reading: Read(loop.New(nil)), threads: map[int][]*span{}, latest: map[int]*span{}, byID: map[string]*span{},
	}
	return t, t.add(records)
}

// Timeline reads a run.
func (rs Runs) Timeline(ctx context.Context, ref journal.Ref) (*Timeline, error) {
	if err := rs.Check(ctx, ref); err != nil {
		return nil, err
	}
	records, err := rs.e.Read(ctx, ref)
	if err != nil {
		return nil, err
	}
	return NewTimeline(records)
}

// CatchUp adds the records that were stored since t was read. After an error t is of no use.
func (rs Runs) CatchUp(ctx context.Context, t *Timeline) error {
	records, err := rs.e.ReadFrom(ctx, engine.RefOf(t.s.Start), t.s.Records)
	return cmp.Or(err, t.add(records))
}

// MaskAlike gives two timelines one mask, so that a token means the same in both and neither shows the other's
// secrets. They must not grow afterwards.
func MaskAlike(a, b *Timeline) {
	both := new(mask.Set)
	for _, secret := range slices.Concat(a.hidden.Values(), b.hidden.Values()) {
		both.Add(secret)
	}
	a.hidden, b.hidden = both, both
}

func (t *Timeline) add(records []journal.Record) error {
	for _, record := range records {
		if err := t.s.Apply(record); err != nil {
			return err
		}
		thread := t.s.Threads[record.Thread]
		t.noteStep(thread, record.Body)
		t.noteRuntime(thread, record.Body)
		t.noteCall(thread, record)
	}
	return nil
}

func (t *Timeline) begin(thread *loop.Thread, kind SpanKind, id string) *span {
	s := &span{agent: thread.Agent, asked: t.s.Now, Span: Span{
		ID: id, Kind: kind, Agent: thread.Agent.Name, Label: thread.Agent.Name, Thread: thread.ID,
		Depth: thread.Depth(), Step: thread.Step, Began: t.s.Now, Start: t.s.Elapsed.Milliseconds(),
	}}
	t.threads[thread.ID], t.byID[id] = append(t.threads[thread.ID], s), s
	return s
}

func (t *Timeline) finish(s *span) {
	if s.End == nil {
		s.End = new(t.s.Elapsed.Milliseconds())
	}
}

func (t *Timeline) beginStep(thread *loop.Thread) {
	t.steps++ // a step may be sent several times, so its number cannot name it
	step := t.begin(thread, StepSpan, "s"+strconv.Itoa(t.steps))
	step.request, t.latest[thread.ID] = t.Request(thread.ID), step
}

// takeUp goes on with the steps and calls that a crash or an outage cut off.
func (t *Timeline) takeUp() {
	for _, thread := range t.s.Threads {
		if step := t.latest[thread.ID]; step != nil && step.End == nil {
			step.asked = t.s.Now
		} else if thread.Asking() {
			t.beginStep(thread)
		}
		for _, c := range thread.StepCalls() {
			if s := t.byID[c.ID]; s != nil && s.End != nil && c.Result == nil {
				s.End, t.open = nil, append(t.open, s)
			}
		}
	}
}

func (t *Timeline) noteStep(thread *loop.Thread, body journal.Body) {
	step := t.latest[thread.ID]
	switch b := body.(type) {
	case *journal.Step:
		t.beginStep(thread)
	case *journal.Resume:
		t.takeUp()
	case *journal.Reply:
		step.reply, step.Took = b, max(0, t.s.Now.Sub(step.asked))
		t.finish(step)
	case *journal.ModelError:
		step.Text = cmp.Or(b.Message, "The model failed.")
		t.finish(step)
	case *journal.Mistake:
		if step != nil {
			step.refusal = b
		}
	case *journal.End:
		for id, step := range t.latest {
			if t.s.Threads[id].End != nil {
				t.finish(step)
				delete(t.latest, id)
			}
		}
	}
}

func (t *Timeline) noteRuntime(thread *loop.Thread, body journal.Body) {
	var label, text string
	switch b := body.(type) {
	case *journal.Compact:
		label, text = "Context compacted", b.Summary
	case *journal.Handoff:
		label = "Handed off to " + b.Agent
	case *journal.Found:
		if b.Failure != "" {
			label, text = "Tool search failed", b.Failure
		} else if b.Call == "" {
			label, text = "Tools found", cmp.Or(strings.Join(b.Tools, ", "), "none")
		}
	case *journal.Fork:
		label, text = "Forked", fmt.Sprintf("from %s after step %d", b.From, b.Step)
	case *journal.Cancel:
		if label = "Cancel requested"; b.SupersededBy != "" {
			label, text = "Superseded", "by run "+b.SupersededBy
		}
	case *journal.Suspend:
		if label = "Interrupted"; b.Outage != "" {
			label, text = "Put off by an outage", b.Outage
		}
	case *journal.Guard:
		if b.Failure != "" {
			label, text = "Stopped by a guardrail", b.Failure
		}
	}
	if label != "" {
		t.notes++
		note := t.begin(thread, NoteSpan, "n"+strconv.Itoa(t.notes))
		note.Label, note.Text = label, text
		t.finish(note)
	}
}

func (t *Timeline) noteCall(thread *loop.Thread, record journal.Record) {
	for _, c := range t.s.Calls[t.calls:] {
		s := t.begin(c.Thread, CallSpan, c.ID)
		s.call, t.open = c, append(t.open, s)
	}
	t.calls = len(t.s.Calls)
	switch b := record.Body.(type) {
	case *journal.Check:
		for i, c := range thread.StepCalls() {
			s := t.byID[c.ID]
			if s.refusal = b.Calls[i].Refusal; c.Repairs != nil {
				s.history = append(s.history, Moment{At: record.At, What: "repaired", Text: strings.Join(c.Repairs, "; ")})
			}
		}
	case *journal.Judgement:
		s, made := t.byID[b.Call], judged{record.At, b}
		t.judged, s.judged = append(t.judged, made), append(s.judged, made)
	case *journal.Result:
		if b.Rule != "" {
			t.byID[b.Call].refusal = &journal.Mistake{Reason: b.Reason, Text: b.Text}
		}
	}
	if call, m := momentOf(record); m.What != "" {
		m.Wait = t.record(record).Wait()
		t.byID[call].history = append(t.byID[call].history, m)
	}
	t.open = slices.DeleteFunc(t.open, func(s *span) bool {
		if s.call.Result != nil {
			t.finish(s)
		}
		return s.End != nil
	})
}

func momentOf(record journal.Record) (call string, m Moment) {
	m.At = record.At
	switch b := record.Body.(type) {
	case *journal.Ask:
		call, m.What, m.Text, m.Summary = b.Call, "asked:"+string(b.For), b.Reason, b.Summary
		if b.Question != nil {
			m.Text = b.Question.Text
		}
	case *journal.Decision:
		call, m.What, m.Text, m.By = b.Call, string(b.Ruling), b.Text, b.By
		m.Edited, m.Summary = string(b.Arguments), b.Summary
	case *journal.Effect:
		call, m.Text, m.By = b.Call, b.Feedback, b.By
		m.settles = b.Entry.Attempt > 0 && !b.Entry.State.Unsettled()
		if b.Op == journal.OpIntent {
			m.What = "sent"
		} else if b.Enables() {
			m.What = "enabled"
		} else if b.Op == journal.OpDetach {
			m.What, m.Text = "detached", b.Entry.Detached
		} else if b.Op == journal.OpResolve && b.Outcome != b.Entry.State {
			m.What, m.By = "found:"+string(b.Entry.State), "" // the ledger knew better, and refused the word
		} else if b.Op != journal.OpRead {
			m.What = string(b.Op) + ":" + string(cmp.Or(b.Outcome, b.Entry.State, journal.EffectUnknown))
		}
		for _, word := range b.Entry.Words {
			if b.Op == journal.OpNotice && word.Attempt == b.Entry.Attempt && word.Verdict == b.Entry.State {
				m.By, m.Text = word.By, word.Reason
			}
		}
	}
	return call, m
}
