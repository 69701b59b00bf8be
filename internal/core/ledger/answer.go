package ledger

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/text/jsonx"
)

// Answer is the ledger's: a record, and the rows to store with it in one commit.
type Answer struct {
	Record *journal.Effect
	// Entry is nil if the key stays as it is.
	Entry  *journal.Entry
	Undone []journal.Entry
	Quotas []journal.Quota
}

// AddTo puts the answer's rows in a commit.
func (a *Answer) AddTo(c *journal.Commit) { c.Entry, c.Undone, c.Quotas = a.Entry, a.Undone, a.Quotas }

// Answer reads all that a change depends on, and applies it. It writes nothing.
func (c *Change) Answer(
	ctx context.Context, store journal.Backend, tenant string, now func() journal.Time,
) (Answer, error) {
	r := reading{*c, store, tenant}
	answer, err := r.answer(ctx, now)
	if err != nil {
		return Answer{}, fmt.Errorf("reading the ledger: %w", err)
	}
	answer.Record.Entry = c.asKnownHere(answer.Record)
	return answer, nil
}

// asKnownHere keeps another subject's text out of this run's journal, where erasing that subject would not reach it.
// A run that repeats the attempt, or that may have to settle it, needs its arguments and result.
func (c *Change) asKnownHere(record *journal.Effect) journal.Entry {
	e := record.Entry
	repeats := e.Arguments == c.Claim.Arguments && !record.Stranger
	switch {
	case e.Subject == "" || e.Subject == c.Claim.Subject:
	case e.State.InDoubt() && !record.Stranger || c.Involved || repeats:
		e = e.KnownTo(c.Claim.Subject)
	default:
		e = e.Erased()
		e.Arguments = `""` // like no call's, and not erased either
		if record.Entry.Detached != "" {
			e.Detached = journal.ErasedID(record.Entry.Detached)
		}
	}
	return e
}

type reading struct {
	Change
	store  journal.Backend
	tenant string
}

func (r *reading) answer(ctx context.Context, clock func() journal.Time) (a Answer, err error) {
	entry, live, err := r.look(ctx)
	if err != nil {
		return a, err
	}
	now := clock()
	// An intent that may not go ahead is a read, after which the loop passes the gate again and learns why.
	stale := r.Judged != 0 && now.Sub(r.Judged) > max(r.Timeout, minFreshness) && !entry.State.HoldsKey()
	if r.Record.Op == journal.OpIntent && !entry.State.HoldsKey() {
		r.Record.Disabled = r.Disabled
	}
	if r.Record.Twin != nil || r.Record.Undid != nil || r.Record.Unmet != "" || r.Record.Disabled != nil ||
		r.Record.Op == journal.OpIntent && stale {
		r.Record.Op = journal.OpRead
	}
	if a.Record, a.Entry = r.Apply(entry, live, now); a.Entry != nil {
		fits, err := r.quotas(ctx, &a, &entry, a.Entry, now)
		if err == nil && a.Entry.Attempt != entry.Attempt && a.Entry.State != journal.EffectPending {
			err = r.cover(ctx, a.Entry)
			a.Record.Entry = *a.Entry
		}
		if err != nil {
			return a, err
		}
		if !fits {
			r.Record.Op, a.Quotas = journal.OpRead, nil
			a.Record, a.Entry = r.Apply(entry, live, now)
		}
	}
	r.link(&a)
	if a.Record.Since = nil; a.Record.Entry.State != journal.EffectDone {
		return a, nil
	}
	err = r.undoCovered(ctx, &a, entry.State != journal.EffectDone, now)
	if err == nil && a.Record.Op == journal.OpRead && !r.Watching { // an undo has no model to warn
		a.Record.Since, err = r.doneSince(ctx, &entry)
	}
	return a, err
}

// look returns the key as it is for this call, and whether a held one has a live owner. It notes on the record what
// else would stop a new attempt.
func (r *reading) look(ctx context.Context) (e journal.Entry, live bool, err error) {
	if e, err = r.find(ctx); err == nil && e.State == journal.EffectHeld {
		e, live, err = r.withOwner(ctx, e)
	}
	e.Arguments = jsonx.Without(e.Arguments, r.Secrets)
	if e.State == journal.EffectPending && e.Detached == r.Claim.Run {
		// The run's first send is the attempt that was reserved for it.
		e.State, e.Attempt = journal.EffectUnused, e.Attempt-1
	}
	op := r.Record.Op
	if err != nil || r.Watching || op != journal.OpRead && op != journal.OpIntent && op != journal.OpDetach {
		return e, live, err
	}
	if r.Target != "" && !r.Involved {
		if _, stands, err := r.attemptAt(ctx, r.Target); !stands {
			r.Record.Undid = []string{r.Target}
			return e, live, err
		}
	}
	if e.State == journal.EffectDone && !r.Involved {
		var freed bool
		if freed, err = r.freed(ctx, &e); freed {
			e.State = journal.EffectUndone // it stays done in the store, and keeps its quota
		}
	}
	if err == nil && !e.State.HoldsKey() {
		if r.Record.Twin, err = r.twin(ctx); err == nil {
			r.Record.Unmet, err = r.unmet(ctx)
		}
	}
	return e, live, err
}

// minFreshness is the least time for which a policy's verdict is good. A process that froze for longer asks again.
const minFreshness = 30 * time.Second

// quotas adds the next versions of those that a change of an attempt bears on, and reports whether a new attempt fits
// them.
func (r *reading) quotas(
	ctx context.Context, a *Answer, from, to *journal.Entry, now journal.Time,
) (fits bool, _ error) {
	was := free
	if from.Attempt == to.Attempt {
		was = shareOf(from.State)
	}
	if was == shareOf(to.State) {
		return true, nil
	}
	for _, take := range to.Takes {
		i := slices.IndexFunc(a.Quotas, func(q journal.Quota) bool { return q.Name == take.Quota })
		if i < 0 {
			q, err := r.store.Quota(ctx, r.tenant, take.Quota)
			// Only an intent can be turned down. What has happened counts, whatever the limit.
			if err != nil || r.Record.Op == journal.OpIntent && !Fits(&q, take, now) {
				return false, err
			}
			q.Name, q.Version = take.Quota, q.Version+1
			i, a.Quotas = len(a.Quotas), append(a.Quotas, q)
		}
		a.Quotas[i] = retake(a.Quotas[i], take, was, to, now)
	}
	return true, nil
}

// find returns the call's entry. Of several spellings it takes one that holds its key, or else the plain one. Nothing
// new begins under any other, so two runs that spell an effect differently still race for one key.
func (r *reading) find(ctx context.Context) (found journal.Entry, err error) {
	if r.Spellings == nil {
		return r.store.Entry(ctx, r.tenant, r.Claim.Key)
	}
	var key string
	for i := 0; i < len(r.Spellings) && !found.State.HoldsKey(); i++ {
		if slices.Contains(r.Spellings[:i], r.Spellings[i]) {
			continue
		}
		entry, err := r.store.Entry(ctx, r.tenant, r.Spellings[i])
		if err != nil {
			return found, err
		}
		if i == 0 || entry.State.HoldsKey() {
			found, key = entry, r.Spellings[i]
		}
	}
	if key != r.Claim.Key {
		r.Record.Key, r.Claim.Key = key, key
	}
	return found, nil
}

// withOwner reports whether an attempt's run has a live owner other than the caller, and returns the entry as it is
// then.
func (r *reading) withOwner(ctx context.Context, e journal.Entry) (_ journal.Entry, live bool, err error) {
	if e.Run == r.Claim.Run {
		return e, false, nil
	}
	if live, err = r.store.Owned(ctx, journal.Ref{Tenant: r.tenant, ID: e.Run}); live || err != nil {
		return e, live, err
	}
	// The owner may have recorded its outcome and left between the two reads.
	later, err := r.store.Entry(ctx, r.tenant, e.Key)
	return later, later.Version != e.Version, err
}

// mostTwins bounds the work of one look. The oldest come first, and a call waits until they are settled.
const mostTwins = 16

// twin returns the same caller's same call from another run, if its outcome is not known yet. One whose run has an
// owner counts only on a read, and only if it was under way first: otherwise a stream of equal calls would never let
// one pass.
func (r *reading) twin(ctx context.Context) (*journal.Twin, error) {
	if r.Claim.Twin == "" {
		return nil, nil
	}
	twins, err := r.store.Attempts(ctx, journal.AttemptQuery{Tenant: r.tenant, Twin: r.Claim.Twin, Limit: mostTwins})
	for _, e := range twins {
		if e.Run == r.Claim.Run {
			continue
		}
		e, live, err := r.withOwner(ctx, e)
		if err != nil {
			return nil, err
		}
		first := r.Record.Op == journal.OpRead && (r.Began == 0 || e.FirstSent <= r.Began)
		if e.State.Unsettled() && (!live || first) {
			return &journal.Twin{Run: e.Run, Call: e.Call, Sent: e.FirstSent, Live: live}, nil
		}
	}
	return nil, err
}

// mostLater is how many of the tenant's latest effects are searched for one that bears on an earlier effect.
const mostLater = 500

// doneSince adds to the later effects that the call's own run knows of: those that other runs had on the same thing.
func (r *reading) doneSince(ctx context.Context, done *journal.Entry) ([]string, error) {
	later, err := r.store.Attempts(ctx, journal.AttemptQuery{
		Tenant: r.tenant, State: journal.EffectDone, Since: done.FirstSent + 1, Limit: mostLater,
	})
	tools := slices.Clone(r.Record.Since)
	subject := jsonx.Members(Identity{Arguments: done.Arguments, Fields: r.Fields}.Plain().Arguments)
	id := gjson.Get(done.Result, "id").String()
	for _, e := range later {
		if !slices.Contains(tools, e.Tool) && bearsOn(Identity{Arguments: e.Arguments}.Plain().Arguments, subject, id) {
			tools = append(tools, e.Tool)
		}
	}
	return tools, err
}

// bearsOn reports whether a call was about an earlier effect: it has that one's id, or shares some of the arguments
// that identify it, and differs in none.
func bearsOn(arguments string, subject jsonx.Object, id string) bool {
	shares, differs := false, false
	for _, argument := range jsonx.Members(arguments) {
		if id != "" && gjson.Parse(argument.Value).String() == id {
			return true
		}
		if earlier := subject.Get(argument.Name); earlier != "" {
			shares, differs = true, differs || earlier != argument.Value
		}
	}
	return shares && !differs
}
