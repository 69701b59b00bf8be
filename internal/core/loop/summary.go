package loop

import (
	"cmp"
	"slices"

	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/text/jsonx"
)

// Summary returns the run's row in lists.
func (s *State) Summary() journal.Summary {
	root, start := s.Root(), s.Start
	summary := journal.Summary{
		Tenant: start.Tenant, ID: start.ID, Agent: start.Spec.Root().Name, Version: start.Spec.Root().Version,
		Subject: start.Caller.Subject, Origin: start.Origin, DryRun: start.DryRun, KeyRun: start.KeyRun,
		Status: s.Status, Records: s.Records, Created: s.Created, Updated: s.Now,
		Steps: root.Spent.Replies, Usage: root.Spent.Usage, CostUSD: root.Spent.CostUSD,
		Sensitive: s.mayKnowSensitive(),
	}
	if s.Fork == nil {
		summary.Session, summary.Log = start.Session, s.log
	}
	if summary.Gateway = start.Spec.Root().Gateway != nil; start.Errand != nil {
		summary.Parent = start.Errand.Parent
	}
	// A prompt may hold a sensitive value that no call has revealed as one yet.
	if !s.HasSensitive() || s.Status.Ended() {
		summary.Title = jsonx.Clip(s.Masked.Text(s.Prompt()), 200)
	}
	if root.End != nil && root.End.Failure != nil {
		summary.Code = root.End.Failure.Code
	}
	for _, e := range s.Effects {
		if e.State.Unsettled() {
			summary.OpenKeys = append(summary.OpenKeys, e.Call.Key)
		}
		if by := e.Call.ConfirmBy(); by != 0 && e.State == journal.EffectAccepted {
			summary.Accepted, summary.ConfirmBy = summary.Accepted+1, min(by, cmp.Or(summary.ConfirmBy, by))
		}
	}
	switch s.Status {
	case journal.Paused:
		summary.Wake = s.wakeAt()
		summary.Confirming = !slices.ContainsFunc(s.Pending(), func(c *Call) bool {
			return c.Ask.For != journal.AskConfirmation
		})
		summary.Disabled = slices.ContainsFunc(s.Pending(), func(c *Call) bool { return c.Ask.For == journal.AskDisabled })
	case journal.Queued:
		summary.Wake = s.retryAt
	}
	if start.Origin == journal.OriginImport {
		// Its session and keys are another store's, and nothing wakes it.
		summary.Session, summary.KeyRun, summary.OpenKeys, summary.Wake = "", start.ID, nil, 0
		summary.Log = journal.Log{}
	}
	return summary
}

// HasSensitive reports whether the run's definition marks any field as sensitive.
func (s *State) HasSensitive() bool { return s.plan.hasSensitive() }

// mayKnowSensitive also counts the values that came from a session, a parent or a fork's source.
func (s *State) mayKnowSensitive() bool { return len(s.Masked.Values()) > 0 || s.HasSensitive() }
