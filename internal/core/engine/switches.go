package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/core/ledger"
	"github.com/estribo-go/estribo/internal/core/loop"
	"github.com/estribo-go/estribo/internal/sys/sleep"
	"github.com/estribo-go/estribo/internal/text/jsonx"
)

const maxSwitches, maxReasonBytes = 1000, 4000

// ErrNotDisabled is the error for enabling what no switch of that name has disabled.
var ErrNotDisabled = errors.New("nothing is disabled under that name")

// consultSwitches tells an intent of the switch that stops it, and returns the switches that it went by. It reads them
// only when they stop the tool, or have been found changed.
func (e *Engine) consultSwitches(ctx context.Context, tenant string, c *ledger.Change) (*journal.Switches, error) {
	if c.Record.Op != journal.OpIntent {
		return nil, nil
	}
	known := e.switches.Load()
	if known == nil || known.Stopping(tenant, c.Claim.Tool) != nil {
		stored, err := e.Store.Switches(ctx)
		if err != nil {
			return nil, fmt.Errorf("reading which tools are disabled: %w", err)
		}
		known = &stored
		e.switches.Store(known)
	}
	c.Disabled = known.Stopping(tenant, c.Claim.Tool)
	return known, nil
}

// CheckGlob refuses what is neither a tool's name nor a glob of names.
func CheckGlob(tool string) error {
	if _, err := path.Match(tool, ""); err != nil || strings.TrimSpace(tool) == "" {
		return Invalid("the tool must be a name, or a glob such as refund_*, not %.80q", tool)
	}
	return CheckName("tool", tool)
}

// Disable stores a switch, in place of any with its glob and tenant. No attempt that it stops begins once this has
// returned. It returns how many that had begun are still being sent, after a short wait for them.
func (e *Engine) Disable(ctx context.Context, off journal.Switch) (sending int, err error) {
	if strings.TrimSpace(off.Reason) == "" || len(off.Reason)+len(off.By) > maxReasonBytes {
		return 0, Invalid("disabling needs a reason, of at most %d bytes", maxReasonBytes)
	}
	if err := errors.Join(CheckGlob(off.Tool), CheckName("tenant", off.Tenant)); err != nil {
		return 0, err
	}
	off.Reason, off.By, off.At = jsonx.ValidText(off.Reason), jsonx.ValidText(off.By), e.now()
	err = e.changeSwitches(ctx, func(all []journal.Switch) ([]journal.Switch, error) {
		all = slices.DeleteFunc(all, func(s journal.Switch) bool { return s.Tool == off.Tool && s.Tenant == off.Tenant })
		if len(all) == maxSwitches {
			return nil, Invalid("%d tools are disabled, which is the limit; enable some, or use a glob", maxSwitches)
		}
		return append(all, off), nil
	})
	if err != nil {
		return 0, err
	}
	return e.awaitSends(ctx, &off)
}

const sendPatience = 2 * time.Second

func (e *Engine) awaitSends(ctx context.Context, off *journal.Switch) (int, error) {
	q := journal.AttemptQuery{Tenant: off.Tenant, AllTenants: off.Tenant == "", State: journal.EffectHeld}
	for tries, began := 0, time.Now(); ; tries++ {
		held, err := e.Store.Attempts(ctx, q)
		if err != nil {
			return 0, fmt.Errorf("the tool is disabled, but its sends under way cannot be counted: %w", err)
		}
		held = slices.DeleteFunc(held, func(a journal.Entry) bool {
			return !off.Stops(q.Tenant, a.Tool) || a.Deadline < e.now()
		})
		if len(held) == 0 || time.Since(began) > sendPatience || !sleep.For(ctx, pollDelay(tries)) {
			return len(held), nil
		}
	}
}

func (e *Engine) changeSwitches(ctx context.Context, change func([]journal.Switch) ([]journal.Switch, error)) error {
	for {
		was, err := e.Store.Switches(ctx)
		if err != nil {
			return err
		}
		next := journal.Switches{Version: was.Version + 1}
		if next.Disabled, err = change(slices.Clone(was.Disabled)); err != nil {
			return err
		}
		if err := e.Store.SetSwitches(ctx, next); !errors.Is(err, journal.ErrChanged) {
			return err
		}
	}
}

// Enable drops the switch that has a glob and a tenant or, if none has, those that the glob matches. An empty tenant
// means all. It queues the runs that waited, and returns them; it does not drive them.
func (e *Engine) Enable(ctx context.Context, tenant, tool string) ([]journal.Summary, error) {
	if err := errors.Join(CheckGlob(tool), CheckName("tenant", tenant)); err != nil {
		return nil, err
	}
	err := e.changeSwitches(ctx, func(all []journal.Switch) ([]journal.Switch, error) {
		dropped := namedBy(all, journal.Switch{Tool: tool, Tenant: tenant})
		if dropped == nil {
			return nil, notDisabled(all, tenant, tool)
		}
		return slices.DeleteFunc(all, func(s journal.Switch) bool { return slices.Contains(dropped, s) }), nil
	})
	if err != nil && !errors.Is(err, ErrNotDisabled) {
		return nil, err
	}
	// An earlier Enable may have been killed before it came to the runs.
	queued, wakeErr := e.queueEnabled(ctx, tenant)
	if queued != nil {
		err = nil
	}
	return queued, cmp.Or(wakeErr, err)
}

func namedBy(all []journal.Switch, on journal.Switch) (named []journal.Switch) {
	for _, off := range all {
		if off.Tool == on.Tool && off.Tenant == on.Tenant {
			return []journal.Switch{off}
		} else if on.Stops(off.Tenant, off.Tool) {
			named = append(named, off)
		}
	}
	return named
}

func notDisabled(all []journal.Switch, tenant, tool string) error {
	for _, off := range all {
		if where := "this tenant"; off.Tool == tool && off.Tenant == "" || off.Stops(tenant, tool) {
			if off.Tenant == "" {
				where = "all tenants"
			}
			return Invalid("%w: %q is stopped by the switch %q of %s; enable that as it was disabled",
				ErrNotDisabled, tool, off.Tool, where)
		}
	}
	return Invalid("%w: %q; list those that are with disable", ErrNotDisabled, tool)
}

func (e *Engine) queueEnabled(ctx context.Context, tenant string) (queued []journal.Summary, _ error) {
	q := journal.Query{Tenant: tenant, Statuses: []journal.Status{journal.Paused}, Limit: 500}
	for {
		page, err := e.Store.List(ctx, q)
		if err != nil || len(page) == 0 {
			return queued, err
		}
		for _, run := range page {
			if !run.Disabled {
				continue
			}
			if s, err := e.queueIfEnabled(ctx, run.Ref()); err != nil {
				return queued, err
			} else if s != nil {
				queued = append(queued, s.Summary())
			}
		}
		q.After = page[len(page)-1].Cursor()
	}
}

var errNoneEnabled = errors.New("the run waits for no tool that is enabled")

// queueIfEnabled returns nil for a run that it leaves as it is.
func (e *Engine) queueIfEnabled(ctx context.Context, ref journal.Ref) (*loop.State, error) {
	switches, err := e.Store.Switches(ctx)
	if err != nil {
		return nil, err
	}
	s, err := e.amend(ctx, ref, func(s *loop.State) error {
		if s.Enabled(&switches) == nil {
			return errNoneEnabled
		}
		return nil
	}, func(w *writer) error {
		for _, r := range w.s.Enabled(&switches) {
			if err := w.add(r.Thread, r.Body); err != nil {
				return err
			}
		}
		return w.flush(ctx)
	})
	if errors.Is(err, errNoneEnabled) || errors.Is(err, ErrPruned) {
		return nil, nil
	}
	return s, err
}

// unlessEnabled takes a run on whose tool was enabled just before it paused, when Enable could not find it yet.
func (e *Engine) unlessEnabled(ctx context.Context, paused *loop.State) (*loop.State, error) {
	if !slices.ContainsFunc(paused.Pending(), func(c *loop.Call) bool { return c.Ask.For == journal.AskDisabled }) {
		return paused, nil
	}
	s, err := e.queueIfEnabled(context.WithoutCancel(ctx), RefOf(paused.Start))
	if s == nil || err != nil {
		return paused, err
	}
	return e.goOn(ctx, s, false)
}
