package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/core/ledger"
	"github.com/estribo-go/estribo/internal/sys/sleep"
)

// The reasons for which a confirmation is refused.
var (
	ErrUnknownKey   = errors.New("no effect was sent under this idempotency key")
	ErrContradicted = errors.New("the effect has ended otherwise")
)

// Confirm records a backend's verdict on the attempt with a wire key, and returns the attempt. It needs no lease, since
// a backend may wait for it before it answers the send. It queues the run that waits, and does not drive it.
func (e *Engine) Confirm(
	ctx context.Context, tenant, wireKey string, verdict journal.EffectState, result, by string,
) (journal.Entry, error) {
	key, _ := ledger.ParseWireKey(wireKey)
	if CheckName("key", key) != nil || key == "" {
		return journal.Entry{}, Invalid("%w: %.60q", ErrUnknownKey, wireKey)
	}
	for {
		attempts, err := e.Store.Attempts(ctx, journal.AttemptQuery{Tenant: tenant, Keys: []string{key}})
		if err != nil {
			return journal.Entry{}, err
		}
		attempt, err := e.confirm(ctx, tenant, wireKey, attempts,
			journal.Effect{Op: journal.OpConfirm, Outcome: verdict, By: by}, result)
		if errors.Is(err, journal.ErrChanged) {
			continue
		}
		if err == nil {
			err = e.announceAttempts(ctx, tenant, attempts)
		}
		return attempt, err
	}
}

// confirm brings the one of a key's attempts that it is about up to date.
func (e *Engine) confirm(
	ctx context.Context, tenant, wireKey string, attempts []journal.Entry, word journal.Effect, result string,
) (journal.Entry, error) {
	_, number := ledger.ParseWireKey(wireKey)
	i := slices.IndexFunc(attempts, func(a journal.Entry) bool { return a.Attempt == number })
	if i < 0 || attempts[i].Sends == 0 && attempts[i].State != journal.EffectDone &&
		attempts[i].State != journal.EffectAccepted {
		return journal.Entry{}, Invalid("%w: %.60q in the tenant %q", ErrUnknownKey, wireKey, tenant)
	}
	attempt := attempts[i]
	change := ledger.Change{Record: word, Seen: attempt, Claim: attempt, Result: result}
	answer, err := change.Answer(ctx, e.Store, tenant, e.now)
	if latest := answer.Record; err == nil && latest.Entry.Attempt == number {
		attempt, attempts[i] = latest.Entry, latest.Entry
	} else if err == nil && attempt.State.Unsettled() {
		return attempt, journal.ErrChanged // it ended between the two reads
	}
	if err == nil && answer.Entry != nil {
		commit := journal.Commit{Summary: journal.Summary{Tenant: tenant}}
		answer.AddTo(&commit)
		err = e.Store.Append(ctx, &commit)
	}
	if err == nil && ledger.Contradicts(&attempt, word.Outcome) {
		err = invalid{conflict{fmt.Errorf("%w: %s of run %s is %s, and stays so. The verdict %s is recorded beside it; "+
			"look in the backend",
			ErrContradicted, attempt.Tool, attempt.Run, attempt.State, word.Outcome)}}
	} else if err == nil && ledger.ConfirmedOtherwise(&attempt, result) {
		err = fmt.Errorf("%w: %s of run %s was confirmed with another result, which stands; this one was not recorded",
			journal.ErrDecided, attempt.Tool, attempt.Run)
	}
	return attempt, err
}

// announce tells the run that a key's latest attempt names, and that run's undo, of what has become of the key.
func (e *Engine) announce(ctx context.Context, tenant, key string) error {
	attempts, err := e.Store.Attempts(ctx, journal.AttemptQuery{Tenant: tenant, Keys: []string{key}})
	if err != nil || len(attempts) == 0 {
		return err
	}
	return e.announceAttempts(ctx, tenant, attempts)
}

func (e *Engine) announceAttempts(ctx context.Context, tenant string, attempts []journal.Entry) error {
	sender := journal.Ref{Tenant: tenant, ID: attempts[len(attempts)-1].Run}
	undos, _, err := e.errandsOf(ctx, sender, "undo")
	if err != nil {
		return err
	}
	err = e.notify(ctx, sender, attempts)
	for _, undo := range undos {
		err = errors.Join(err, e.notify(ctx, undo.Ref(), attempts))
	}
	return err
}

// noticePatience is how long a notice waits for a run's owner. One that keeps the run for longer reads the ledger
// itself.
const noticePatience = 3 * time.Second

// notify records in a run what it does not know of some attempts. That queues it, if it was paused on one.
func (e *Engine) notify(ctx context.Context, ref journal.Ref, attempts []journal.Entry) error {
	s, err := e.State(ctx, ref)
	if errors.Is(err, ErrPruned) || errors.Is(err, journal.ErrNotFound) {
		return nil
	}
	for tries, began := 0, time.Now(); err == nil && time.Since(began) < noticePatience; tries++ {
		if s.Behind(attempts) == nil {
			return nil
		}
		var lease journal.Lease
		if lease, err = e.Store.Acquire(ctx, ref); err == nil {
			defer lease.Release()
			return e.writeNotices(ctx, &writer{e: e, s: s}, attempts)
		}
		if errors.Is(err, journal.ErrOwned) && sleep.For(ctx, pollDelay(tries)) {
			err = e.catchUp(ctx, s)
		}
	}
	return err
}

func (e *Engine) writeNotices(ctx context.Context, w *writer, attempts []journal.Entry) error {
	if err := e.catchUp(ctx, w.s); err != nil {
		return err
	}
	if err := w.addNotices(attempts); err != nil {
		return err
	}
	return w.flush(ctx)
}

// noticeUndone tells a run of the required effects that others have undone meanwhile.
func (w *writer) noticeUndone(ctx context.Context) error {
	keys := w.s.Required()
	if keys == nil {
		return nil
	}
	attempts, err := w.e.Store.Attempts(ctx, journal.AttemptQuery{Tenant: w.s.Start.Tenant, Keys: keys})
	if err != nil {
		return err
	}
	return w.addNotices(attempts)
}

func (w *writer) addNotices(attempts []journal.Entry) error {
	for _, notice := range w.s.Behind(attempts) {
		if err := w.add(notice.Thread, notice.Body); err != nil {
			return err
		}
	}
	return nil
}
