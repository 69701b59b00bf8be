package journal

import (
	"encoding/json"
	"regexp"

	"github.com/estribo-go/estribo/llm"
)

// Session is a conversation of several runs. The zero Session is one that was never used.
type Session struct {
	ID string `json:"id"`
	// Version counts the changes to the session, from 1. Every change is a compare-and-swap on it.
	Version int `json:"version"`
	// Active is the run whose turn it is; "" between runs.
	Active string `json:"active,omitempty"`
	// Subject is whose conversation it is; "" until a caller with a subject has taken a turn.
	Subject string `json:"subject,omitempty"`
	// Scopes are those that opened a tool to a caller with no subject. The next such caller needs them too.
	Scopes []string `json:"scopes,omitempty"`
	// Bound holds the values that results have fixed for the session.
	Bound Values `json:"bound,omitempty"`
	// Memory is kept here while it is small. Once it has grown it is in Log, whose turns take LogBytes.
	Memory   Memory `json:"memory"`
	Log      Log    `json:"log,omitzero"`
	LogBytes int    `json:"log_bytes,omitempty"`
}

// Memory is what one run of a session leaves for the next.
type Memory struct {
	// Last is the run that wrote it.
	Last string `json:"last,omitempty"`
	// Late says that Last was resumed after other runs, so that Messages holds turns that it never saw.
	Late     bool          `json:"late,omitempty"`
	Messages []llm.Message `json:"messages,omitempty"`
	// Calls counts the calls so far, so that a call id in Messages is never given out again.
	Calls int    `json:"calls,omitempty"`
	State Values `json:"state,omitempty"`
	// Speakers names the agents through whom the conversation was handed, from the root to the one who spoke last.
	Speakers []string `json:"speakers,omitempty" mask:"keep"`
	// Matches names the tools that a search last chose for the offer, which the next turn keeps if it can.
	Matches []string `json:"matches,omitempty" mask:"keep"`
	// Facts are the values seen in tool results, which later runs may ground on.
	Facts []Facts `json:"facts,omitempty"`
	// Met holds the tools that a gateway's calls may require, each with the [Requirement.Keys] of its latest effects.
	Met map[string][]string `json:"met,omitempty" mask:"keep"`
	// Effects lists those that stand or may stand, oldest first.
	Effects []SessionEffect `json:"effects,omitempty"`
	// Masked holds the sensitive values in Messages, so that later runs hide them too.
	Masked []string `json:"masked,omitempty" mask:"drop"`
}

// Facts are the values seen at one field of one tool's results, oldest first.
type Facts struct {
	Tool   string   `json:"tool" mask:"keep"`
	Field  string   `json:"field,omitempty"`
	Values []string `json:"values"`
	// Turn says which turn saw them. Each turn has its own, so that old ones can be let go.
	Turn int `json:"turn,omitempty"`
}

// SessionEffect is the key of one of a session's effects, with as much as the session last read of it.
type SessionEffect struct {
	// Key is empty for an effect that format 1 recorded.
	Key   string      `json:"key,omitempty" mask:"keep"`
	Tool  string      `json:"tool" mask:"keep"`
	State EffectState `json:"state"`
	// Attempt tells the effect from later ones under its key, which may be another caller's.
	Attempt int `json:"attempt,omitempty"`
	// Arguments and Result are cut short.
	Arguments string `json:"arguments"`
	Result    string `json:"result,omitempty"`
	// Told says that the conversation has shown the model this state.
	Told bool `json:"told,omitempty"`
}

var format1Effect = regexp.MustCompile(`(?s)^- (\S+) (.*?): (done|unknown) (.*)$`)

// UnmarshalJSON also reads format 1, whose journals and sessions have a line of text for each effect.
func (e *SessionEffect) UnmarshalJSON(data []byte) error {
	type plain SessionEffect
	if data[0] != '"' {
		return json.Unmarshal(data, (*plain)(e))
	}
	var line string
	err := json.Unmarshal(data, &line)
	*e = SessionEffect{Arguments: line, State: EffectUnknown}
	if parts := format1Effect.FindStringSubmatch(line); parts != nil {
		*e = SessionEffect{Tool: parts[1], Arguments: parts[2], State: EffectState(parts[3]), Result: parts[4]}
	}
	e.Told = e.State == EffectDone
	return err
}
