package journal

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
)

// Rewrite changes what one tenant has stored, outside any run. Each part must be as it was when it was read.
type Rewrite struct {
	Tenant string
	// Attempts replace the stored ones of their Key and Attempt, whose Version must be one less.
	Attempts []Entry
	// Runs are erased: each loses its records and notices, and becomes [Summary.Erased]. Sessions are dropped. With
	// both go the turns that are then not among the [NeededTurns].
	Runs     []Summary
	Sessions []Session
}

// ErasedID is the id of an erased run's tombstone. A run's own id may name a person, and has no control character.
func ErasedID(id string) string {
	sum := sha256.Sum256([]byte(id))
	return "\t" + hex.EncodeToString(sum[:20])
}

// Erased returns the tombstone that keeps an erased run's id taken.
func (s *Summary) Erased() Summary {
	id := ErasedID(s.ID)
	return Summary{
		Tenant: s.Tenant, ID: id, KeyRun: id, Agent: s.Agent, Status: s.Status, Records: s.Records,
		Created: s.Created, Updated: s.Updated, Pruned: true,
	}
}

// ErasedArguments stands in for the arguments of an erased attempt. No call has them, so a later call under that key
// is a conflict.
const ErasedArguments = "null"

// Erased returns the attempt with only what keeps its key and its quotas holding: hashes, states, amounts and times.
// It names what stays, so that a field which is added goes.
func (e *Entry) Erased() Entry {
	return Entry{
		Key: e.Key, Version: e.Version, State: e.State, Tool: e.Tool, Scope: e.Scope, Arguments: ErasedArguments,
		Attempt: e.Attempt, Sends: e.Sends, Takes: e.Takes, Topic: e.Topic, Destination: e.Destination,
		FirstSent: e.FirstSent, Reverse: e.Reverse, LinkedLate: e.LinkedLate, ReverseTool: e.ReverseTool,
		ReverseAt: e.ReverseAt, Covers: e.Covers, Unsure: e.Unsure, UndoneBy: e.UndoneBy, AfterUndo: e.AfterUndo,
		Former: e.Former, Outline: e.Outline,
	}
}

// KnownTo returns the attempt as a subject's run may record it: with no name of another's, whose erasure would miss it.
func (e *Entry) KnownTo(subject string) Entry {
	known := *e
	if e.Subject != "" && e.Subject != subject {
		known.Subject, known.Session, known.ScopeID, known.ApprovedBy, known.Words, known.Masked = "", "", "", nil, nil, nil
	}
	return known
}

// SessionIDs names, once each, the sessions whose turns the rewrite may leave unneeded.
func (r *Rewrite) SessionIDs() (ids []string) {
	for _, s := range r.Sessions {
		ids = append(ids, s.ID)
	}
	for _, s := range r.Runs {
		if s.Session != "" {
			ids = append(ids, s.Session)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}
