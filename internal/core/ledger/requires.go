package ledger

import (
	"context"
	"slices"

	"github.com/estribo-go/estribo/internal/core/journal"
)

// Met reports whether some effect of a requirement has not been undone, or has been done again by the same caller in
// the same session. Another caller's attempt under the same key meets nothing.
func Met(ctx context.Context, store journal.Backend, tenant string, required journal.Requirement) (bool, error) {
	for _, wire := range required.Keys {
		if wire == "" {
			return true, nil
		}
		key, number := ParseWireKey(wire)
		attempts, err := store.Attempts(ctx, journal.AttemptQuery{Tenant: tenant, Keys: []string{key}})
		i := slices.IndexFunc(attempts, func(e journal.Entry) bool { return e.Attempt == number })
		if err != nil || i < 0 || attempts[i].State != journal.EffectUndone {
			return err == nil, err
		}
		was, last := attempts[i], attempts[len(attempts)-1]
		if last.State == journal.EffectDone && last.Tool == was.Tool && last.Subject == was.Subject && last.Session == was.Session {
			return true, nil
		}
	}
	return false, nil
}

// unmet names the first tool that the call requires and no longer has.
func (r *reading) unmet(ctx context.Context) (string, error) {
	for _, required := range r.Requires {
		if met, err := Met(ctx, r.store, r.tenant, required); !met {
			return required.Tool, err
		}
	}
	return "", nil
}
