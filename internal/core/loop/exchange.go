package loop

import (
	"cmp"
	"slices"

	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/core/ledger"
	"github.com/estribo-go/estribo/internal/text/jsonx"
)

func (s *State) identity(c *Call, arguments string) ledger.Identity {
	return ledger.IdentityOf(s.Start, c.Tool, c.ID, arguments)
}

// made reports whether an attempt with these arguments was this very call. One of format 1 has the filled ones too,
// and no defaults.
func (c *Call) made(arguments string) bool {
	return arguments == c.Arguments || c.Tool.KeyedAs != nil && arguments == ledger.AsKeyed(c.Tool, c.Arguments) ||
		c.plan.WithDefaults(c.Tool, jsonx.Without(arguments, c.Tool.Filled)) == c.Arguments
}

// standsFor reports whether the attempt that a read found is the very request that the call would send.
func (c *Call) standsFor(read *journal.Effect) bool {
	return !read.Moved && !read.OtherTool && !read.Stranger && c.made(read.Entry.Arguments)
}

func (s *State) keyOf(c *Call, arguments string) string {
	if s.format1 {
		return s.identity(c, arguments).Key()
	}
	return s.identity(c, arguments).Plain().Key()
}

// Change returns the exchange with the ledger that an action on a call's key begins. destination is a hash
// of where the tool points now; now is when the action begins. The caller adds what the action found.
func (s *State) Change(a Action, destination string, now journal.Time) ledger.Change {
	c := a.Call
	id, subject := s.identity(c, c.Arguments), s.Start.Caller.Subject
	change := ledger.Change{
		Record: journal.Effect{Call: c.ID, Op: journal.OpRead},
		Claim: journal.Entry{
			Key: c.Key, Tool: c.Tool.Name, Scope: id.Scope, ScopeID: id.ScopeID, Arguments: c.Arguments,
			Run: s.Start.ID, Call: c.ID, Destination: destination, Idempotent: c.Tool.Idempotent,
			Subject: subject, Session: s.Start.Session, ApprovedBy: c.Approvers(), Twin: id.Twin(subject),
			Topic: id.Topic(c.Tool), Sensitive: s.mayKnowSensitive(),
		},
		Timeout: c.Tool.Timeout, Lifetime: cmp.Or(c.Tool.IdempotentFor, ledger.DefaultLifetime),
		FormerName: s.formerName(c.Tool), Fields: c.Tool.Key, Secrets: c.Tool.Secrets, Began: c.write.began,
		Private: c.Tool.Ruled || s.Start.Private, Requires: s.requirementsOf(c),
	}
	change.ConfirmWithin = cmp.Or(c.Tool.ConfirmWithin, ledger.DefaultConfirmWithin)
	change.Involved, change.Watching, change.Reverses = c.write.involved, c.watches(), id.KeysFrom(id.Scope, s.Start)
	if c.Tool.Undo != nil {
		change.ReverseTool = c.Tool.Undo.Name
	}
	if c.Reverses != nil {
		change.Target = c.Reverses.watched()
	} else if c.Open != nil && !c.watches() {
		change.Claim.Detached = s.Start.ID
	}
	if c.Tool.Ruled && s.Bound != nil {
		change.Claim.Bound = map[string]string{}
		for name, value := range s.Bound {
			change.Claim.Bound[name] = ledger.Hash(string(value))
		}
	}
	if c.judgedAt != 0 {
		change.Judged, change.Claim.Takes = c.judgedAt, c.Judgement.Takes
	}
	if c.write.last != nil {
		change.Seen = c.write.last.Entry
	}
	switch a.Kind {
	case ReadKey, AwaitKey:
		change.Spellings, change.Record.Since = s.spellings(c, id), s.doneSince(c)
	case Intend:
		change.Record.Op = journal.OpIntent
	case Detach:
		change.Record.Op = journal.OpDetach
	case Send:
		change.Record.Op = journal.OpOutcome
	case Reconcile:
		due, counts := settlesAt(c)
		change.Record.Op, change.Record.Final = journal.OpReconcile, counts && max(now, a.NotBefore) >= due
	}
	return change
}

// requirementsOf returns the effects by which a call meets its tool's requires.
func (s *State) requirementsOf(c *Call) (all []journal.Requirement) {
	if c.Open != nil {
		return c.Open.Requires
	} else if s.met != nil {
		return s.met
	}
	for _, name := range c.Tool.Requires {
		var keys []string
		for _, e := range s.Effects {
			if e.Call.Tool.Name == name && e.State == journal.EffectDone {
				keys = append(keys, e.Call.WireKey())
			}
		}
		if keys != nil {
			all = append(all, journal.Requirement{Tool: name, Keys: keys})
		}
	}
	return all
}

// Topic returns a call's [journal.Entry.Topic].
func (s *State) Topic(c *Call) string { return s.identity(c, c.Arguments).Topic(c.Tool) }

// spellings returns the keys under which format 1 may have stored a call's effect; nil if there is only its own.
func (s *State) spellings(c *Call, id ledger.Identity) []string {
	if c.write.involved || c.watches() || c.Tool.Repeatable || id.Scope == journal.ScopeRun && s.Start.Format > 1 {
		return nil
	}
	return append(id.Spellings(), c.Key)
}

// formerName returns a tool's key name, unless that is another tool which shares its keys.
func (s *State) formerName(tool *journal.Tool) string {
	if slices.ContainsFunc(s.Start.Spec.Agents, func(a *journal.Agent) bool { return a.Tool(tool.KeyName) != nil }) {
		return ""
	}
	return tool.KeyName
}

// doneSince names the tools with which the run has had other effects since it had, or came upon, that of a call.
func (s *State) doneSince(c *Call) (tools []string) {
	first := s.effect(c.Key)
	if first == nil {
		return nil
	}
	for _, e := range s.Effects {
		later := e.Call.index > first.Call.index && e.State.HoldsKey() && e.State != journal.EffectPending && !e.Repeat
		if name := e.Call.Tool.Name; later && !slices.Contains(tools, name) {
			tools = append(tools, name)
		}
	}
	return tools
}
