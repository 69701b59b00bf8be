package loop

import (
	"fmt"
	"slices"
	"strings"

	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/text/jsonx"
	"github.com/estribo-go/estribo/llm"
)

// withOwnEffects returns a session's effects, brought up to date with those of the run within a thread.
func (s *State) withOwnEffects(earlier []journal.SessionEffect, t *Thread) []journal.SessionEffect {
	all := slices.Clone(earlier)
	for _, e := range s.Effects {
		if c := e.Call; c.Thread.within(t) {
			arguments := c.Request.Arguments
			if c.edited {
				arguments = unpinned(c.Tool, c.Arguments)
			}
			all = withEffect(all, journal.SessionEffect{
				Key: c.Key, Tool: c.Tool.Name, State: e.State,
				Arguments: jsonx.Clip(arguments, 200), Result: jsonx.Clip(e.result, 120), Told: e.told(), Attempt: c.Attempt(),
			})
		}
	}
	return all
}

// withEffect puts the latest word on a key in its place. An effect that did not happen leaves the list.
func withEffect(all []journal.SessionEffect, e journal.SessionEffect) []journal.SessionEffect {
	same := func(known journal.SessionEffect) bool {
		return known.Key == e.Key && (e.Key != "" || known.Tool == e.Tool && known.Arguments == e.Arguments)
	}
	switch i := slices.IndexFunc(all, same); {
	case i < 0 && e.State.HoldsKey():
		return append(all, e)
	case i >= 0 && e.State.HoldsKey():
		all[i] = e
	case i >= 0:
		return slices.Delete(all, i, i+1)
	}
	return all
}

// told reports whether the session's conversation shows the effect as it stands.
func (e *Effect) told() bool {
	c := e.Call
	return c.Thread.Parent == nil && !c.Agent.Direct && c.Result != nil && c.Result.Reason != journal.ReasonClosed
}

// mostWatched is how many of a session's latest effects are checked, each turn, for having been undone.
const mostWatched = 100

// MayHaveChanged returns the keys of those of a session's effects that [State.News] needs the entries of.
func MayHaveChanged(effects []journal.SessionEffect) (keys []string) {
	for i, e := range effects {
		if e.Key != "" && (e.State != journal.EffectDone || len(effects)-i <= mostWatched) {
			keys = append(keys, e.Key)
		}
	}
	return keys
}

// News returns the part of a Resume record that tells a run of its session's effects: those that the conversation
// does not show as they now stand.
func (s *State) News(
	effects []journal.SessionEffect, entries map[string]journal.Entry,
) ([]journal.SessionEffect, string) {
	var news []journal.SessionEffect
	for _, e := range effects {
		entry := entries[e.Key]
		if entry.State == journal.EffectHeld {
			entry.State = journal.EffectUnknown
		}
		// A detached call stays pending, to the conversation, until it has an outcome.
		if entry.State != journal.EffectUnused && entry.State != e.State &&
			(e.State != journal.EffectPending || !entry.DetachedFrom("")) {
			// Callers with no subject are told apart by their bindings, which are their session's.
			own := entry.Subject == s.Start.Caller.Subject && (entry.Bound == nil || entry.Session == s.Start.Session)
			if e.State, e.Result, e.Told = entry.State, "", false; own {
				s.describe(&e, &entry)
			}
		}
		e.Attempt = max(e.Attempt, entry.Attempt)
		// A run that is taken up after other turns has not seen their conversation.
		same := func(known journal.SessionEffect) bool { return known.Key == e.Key && known.State == e.State }
		if s.begun {
			e.Told = e.Told && slices.ContainsFunc(s.memory.Effects, same) || s.effect(e.Key) != nil
		}
		if !e.Told {
			e.Told = true
			news = append(news, e)
		}
	}
	if news == nil || s.Root().Agent.Direct {
		return nil, ""
	}
	return news, "[From the ledger, on what this conversation has changed. Do not do again what is done, or what is " +
		"unknown and so may have happened.]\n" + effectList(news, maxNoticeBytes)
}

// describe adds to news what was answered and, where an approver could edit it, what was sent. Both come masked, since
// no record of this run would mark their sensitive values.
func (s *State) describe(news *journal.SessionEffect, entry *journal.Entry) {
	seen, arguments := New(nil), ""
	editable := func(step journal.ApprovalStep) bool { return step.Editable != nil }
	for _, agent := range s.Start.Spec.Agents {
		if tool := agent.Tool(entry.Tool); tool != nil {
			seen.noteSensitiveInText(tool.Sensitive, entry.Result)
			seen.noteSensitive(tool.Sensitive, entry.Arguments)
			if entry.Session == s.Start.Session && slices.ContainsFunc(tool.Approvals, editable) {
				arguments = unpinned(tool, entry.Arguments)
			}
		}
	}
	if news.Result = jsonx.Clip(seen.Masked.Text(entry.Result), 240); arguments != "" {
		news.Arguments = jsonx.Clip(seen.Masked.Text(arguments), 200)
	}
}

// maxNoticeBytes keeps a notice small in any context.
const maxNoticeBytes = 2 << 10

func (s *State) hear(news []journal.SessionEffect) {
	if news != nil {
		s.news, s.memory.Effects = append(s.news, news...), withNews(s.memory.Effects, news)
	}
}

// interject gives a notice to each agent that is at work, with its next request.
func (s *State) interject(notice string) {
	for _, t := range s.Threads {
		if t.unsaid += notice; t.Asking() {
			s.sayNews(t)
		}
	}
}

func (s *State) sayNews(t *Thread) {
	if t.unsaid != "" {
		s.say(t, llm.Message{Role: llm.RoleUser, Text: t.unsaid})
		t.unsaid = ""
	}
}

func (s *State) heard(key string) bool {
	return slices.ContainsFunc(s.news, func(e journal.SessionEffect) bool { return e.Key == key })
}

func withNews(effects, news []journal.SessionEffect) []journal.SessionEffect {
	effects = slices.Clone(effects)
	for _, e := range news {
		effects = withEffect(effects, e)
	}
	return effects
}

// effectsIn returns all that a thread's model must know of: its own and, on the root, its session's.
func (s *State) effectsIn(t *Thread) []journal.SessionEffect {
	if t.Parent != nil {
		return s.withOwnEffects(nil, t)
	}
	return s.withOwnEffects(s.memory.Effects, t)
}

// allEffects is the name under which read_result shows every effect.
const allEffects = "effects"

// effectList describes effects for a model, a line each, in about so many bytes. Where they do not all fit, it keeps
// those that are not simply done and then the newest, and says how to read the rest.
func effectList(effects []journal.SessionEffect, room int) string {
	lines, left := make([]string, len(effects)), len(effects)
	for _, doubts := range []bool{true, false} {
		for i, e := range slices.Backward(effects) {
			if (e.State != journal.EffectDone) == doubts && room > 0 {
				lines[i] = fmt.Sprintf("- %s %s: %s %s", e.Tool, e.Arguments, e.State, e.Result)
				room, left = room-len(lines[i]), left-1
			}
		}
	}
	lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" })
	if left > 0 {
		lines = append(lines, fmt.Sprintf(
			"- and %d earlier ones. Before you repeat anything, look for it with read_result: call %q, and find.", left, allEffects))
	}
	return strings.Join(lines, "\n")
}
