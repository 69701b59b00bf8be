package loop

import (
	"maps"
	"slices"

	"github.com/estribo-go/estribo/internal/journal"
	"github.com/estribo-go/estribo/llm"
)

// maxFactBytes bounds what a session keeps for grounding. The oldest values of the largest field go first.
const maxFactBytes = 1 << 20

// Begun reports whether the run has ever had an owner, and so has read its session.
func (s *State) Begun() bool { return s.begun }

// TakesTurns reports whether the run holds its session while it lasts, and writes to it at its end.
func (s *State) TakesTurns() bool {
	return s.Start.Session != "" && !s.Start.DryRun && s.Fork == nil
}

// Recall returns the part of a session's memory that the run's journal must hold.
func (s *State) Recall(stored journal.Memory) *journal.Memory {
	if !slices.ContainsFunc(s.Start.Spec.Agents, func(a *journal.Agent) bool {
		return a.Grounded != nil || slices.ContainsFunc(a.Tools, func(t *journal.Tool) bool { return t.Grounded != nil })
	}) {
		stored.Facts = nil
	}
	return &stored
}

// Remember returns a session's memory with this run, which has ended, added to it.
func (s *State) Remember(stored journal.Memory) journal.Memory {
	root := s.Root()
	// An input that a guardrail refused must not reach a model by way of the next run.
	if !s.begun || root.guards(journal.GuardInput) && !root.inputPassed && root.Spent.Steps == 0 {
		return stored
	}
	next := journal.Memory{
		Last: s.Start.ID, Calls: max(stored.Calls, s.memory.Calls+len(s.Calls)), State: journal.State{},
		Facts: s.keptFacts(stored.Facts), Effects: slices.Clone(stored.Effects), Masked: slices.Clone(stored.Masked),
	}
	maps.Copy(next.State, stored.State)
	for name, value := range s.Values {
		if !slices.Equal(value, s.memory.State[name]) {
			next.State[name] = value
		}
	}
	next.Effects = appendNew(next.Effects, s.effectLines(root))
	next.Masked = appendNew(next.Masked, s.Masked.Values())

	own := root.visible()
	switch {
	case root.Agent.Direct:
		next.Messages, own = stored.Messages, nil
	case stored.Last != s.memory.Last && stored.Last != s.Start.ID:
		// This run failed for want of a model and was resumed after others had taken their turns.
		next.Messages, own = slices.Clone(stored.Messages), root.Messages[root.promptAt:]
	}
	for _, m := range own {
		if m.Native = nil; m.Role != llm.RoleSystem {
			next.Messages = append(next.Messages, m)
		}
	}
	return next
}

func appendNew(list, more []string) []string {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

func (s *State) keptFacts(stored []journal.Facts) []journal.Facts {
	all := evidence{byPlace: map[[2]string]*factGroup{}}
	all.addAll(stored)
	for _, group := range s.facts() {
		all.addAll([]journal.Facts{group.Facts})
	}
	kept := make([]journal.Facts, len(all.groups))
	for i, group := range all.groups {
		kept[i] = group.Facts
	}
	// Halve the share of every field until they fit, so that short ids outlast long descriptions.
	for share := maxFactBytes; ; share /= 2 {
		total := 0
		for i := range kept {
			from, used := len(kept[i].Values), 0
			for from > 0 && used+len(kept[i].Values[from-1]) < share {
				from--
				used += len(kept[i].Values[from]) + 1
			}
			if kept[i].Values = kept[i].Values[from:]; used > 0 {
				total += used + len(kept[i].Field)
			}
		}
		if total <= maxFactBytes {
			return slices.DeleteFunc(kept, func(f journal.Facts) bool { return len(f.Values) == 0 })
		}
	}
}
