package engine

import (
	"cmp"
	"context"
	"errors"

	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/core/ledger"
	"github.com/estribo-go/estribo/internal/core/loop"
	"github.com/estribo-go/estribo/internal/text/jsonx"
)

// Import stores a journal from elsewhere as a run that is only data, and touches nothing else: no key, no
// session and no other run. With no id in to, the run keeps its own or, if that is taken, gets a longer one.
// The same records under the same name are stored once.
func (e *Engine) Import(ctx context.Context, to journal.Ref, records []journal.Record) (*loop.State, error) {
	s, err := loop.Fold(nil, records)
	if err != nil {
		return nil, invalid{err}
	}
	encoded, err := journal.Marshal(records)
	if err != nil {
		return nil, invalid{err}
	}
	own, root, hash := s.Start.ID, s.Start.Spec.Root(), ledger.Hash(string(encoded))
	ids := []string{cmp.Or(to.ID, own, "imported")}
	if err := errors.Join(
		CheckName("run id", to.ID), CheckStoredID(ids[0]), CheckName("tenant", to.Tenant),
		CheckName("agent's name", root.Name), CheckName("agent's version", root.Version),
	); err != nil {
		return nil, err
	}
	if to.ID == "" {
		ids = append(ids, jsonx.Cut(ids[0], maxNameBytes-20)+"-import-"+hash[:8])
	}
	for _, to.ID = range ids {
		if s, err = e.importAs(ctx, to, records, hash); !errors.Is(err, ErrConflict) {
			break
		}
	}
	return s, err
}

func (e *Engine) importAs(
	ctx context.Context, to journal.Ref, records []journal.Record, hash string,
) (*loop.State, error) {
	renamed := make([]journal.Record, len(records))
	for i, r := range records {
		renamed[i] = loop.WithStart(r, func(start *journal.Start) {
			start.Import = &journal.Import{ID: start.ID, Tenant: start.Tenant, Hash: hash}
			start.ID, start.Tenant, start.Origin = to.ID, to.Tenant, journal.OriginImport
		})
	}
	s, err := loop.Fold(nil, renamed)
	if err != nil {
		return nil, invalid{err}
	}
	switch err := e.Store.Append(ctx, &journal.Commit{Summary: s.Summary(), Records: renamed}); {
	case err == nil:
		return s, nil
	case !errors.Is(err, journal.ErrFenced):
		return nil, err
	}
	switch s, err := e.State(ctx, to); {
	case err != nil && !errors.Is(err, ErrPruned):
		return nil, err
	case err == nil && s.Start.Import != nil && s.Start.Import.Hash == hash:
		return s, nil
	}
	return nil, Invalid("%w: %q is another run, and stays as it is; import under another id", ErrConflict, to.ID)
}
