package loop

import (
	"maps"
	"slices"

	"github.com/estribo-go/estribo/internal/core/journal"
)

// A gateway's call is a run of its own, and takes no turn in its session: it reads what earlier calls have left there,
// and adds its own part as it ends.

// SharesSession reports whether the run is such a call.
func (s *State) SharesSession() bool {
	return s.Start.Session != "" && s.Start.Spec.Root().Gateway != nil && s.Fork == nil && s.Start.Errand == nil
}

// meet takes an owner's word on which of the required tools have succeeded. An effect may have been undone since the
// last owner's.
func (s *State) meet(met []journal.Requirement) {
	clear(s.succeeded)
	s.met = met
	for _, required := range met {
		s.succeeded[required.Tool] = true
	}
}

// mostMet is how many of one tool's effects a session keeps for requires, in case the latest are undone.
const mostMet = 16

// Share returns a session's memory with what this call, which has succeeded, leaves for later ones.
func (s *State) Share(stored journal.Memory) journal.Memory {
	next, gateway, c := stored, s.Start.Spec.Root().Gateway, s.Calls[0]
	if gateway.Grounds {
		next.Facts = s.keptFacts(stored.Facts)
	}
	if keys := stored.Met[c.Tool.Name]; gateway.Required && !slices.Contains(keys, c.WireKey()) {
		next.Met = map[string][]string{}
		maps.Copy(next.Met, stored.Met)
		next.Met[c.Tool.Name] = append([]string{c.WireKey()}, keys[:min(len(keys), mostMet-1)]...)
	}
	if masked := appendNew(stored.Masked, s.Masked.Values()); len(masked) > len(stored.Masked) {
		next.Masked = masked
	}
	next.State = withValues(stored.State, c.Result.State)
	if last := c.write.outcome; last != nil {
		next.State = withValues(next.State, last.State)
	}
	return next
}

// Parts returns the whole result that the call's tool last gave, if it is an MCP server's behind a gateway.
func (c *Call) Parts() string {
	if c.Result != nil && c.Result.Parts != "" {
		return c.Result.Parts
	} else if o := c.write.outcome; o != nil && (o.Outcome != journal.EffectAccepted || c.write.last.Entry.Receipt) {
		return o.Parts
	}
	return ""
}

// Sender returns the run that sent the call's effect; "" if the call has not read the ledger.
func (c *Call) Sender() string {
	if c.write.last == nil {
		return ""
	}
	return c.write.last.Entry.Run
}
