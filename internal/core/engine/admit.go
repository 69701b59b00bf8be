package engine

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/core/loop"
	"github.com/estribo-go/estribo/internal/core/mask"
	"github.com/estribo-go/estribo/internal/text/jsonx"
	"github.com/estribo-go/estribo/llm"
)

// The limits on what comes in from outside.
const (
	MaxPromptBytes = 4 << 20
	MaxResultBytes = 32 << 20
	maxNameBytes   = 256
)

// DefaultTenant is the tenant of a run that names none.
const DefaultTenant = "default"

// NewID returns a run id that nobody can guess.
func NewID() string { return "run-" + strings.ToLower(rand.Text()[:20]) }

// Admit checks the caller's part of a start record, and returns it with the program's part filled in.
func (e *Engine) Admit(p *Program, start journal.Start) (*journal.Start, error) {
	if p.IsGateway() && p.Agents[p.Name()].Model == nil {
		return nil, Invalid("%s is a gateway, which has no model to run; serve it, and call its tools", p.Name())
	} else if p.NeedsSession && start.Session == "" {
		return nil, Invalid("%s depends on earlier calls, so the run needs a session", p.Name())
	}
	if start.ID == "" {
		start.ID = NewID()
	}
	start.Format, start.Spec, start.Source, start.Origin = journal.Format, p.Plan.Spec, p.Source, e.Origin
	start.Tenant, start.KeyRun = cmp.Or(start.Tenant, DefaultTenant), start.ID
	if err := errors.Join(
		CheckName("run id", start.ID), CheckName("tenant", start.Tenant), CheckName("session", start.Session),
		admitInput(p.Plan, &start), checkMedia(start.Media), checkNeeds(&start),
	); err != nil {
		return nil, err
	}
	return &start, nil
}

// CheckName refuses an id that could not be stored or shown as it is.
func CheckName(what, name string) error { return checkName(what, name, maxNameBytes) }

// CheckStoredID refuses an id that no run can have. An errand's is its parent's and more, as in RUN.c2.undo.
func CheckStoredID(id string) error { return checkName("run id", id, 2*maxNameBytes) }

func checkName(what, name string, limit int) error {
	if len(name) > limit {
		return Invalid("the %s is longer than %d bytes", what, limit)
	}
	if !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return Invalid("the %s %q must be text with no control characters", what, name)
	}
	return nil
}

func admitInput(plan *loop.Plan, start *journal.Start) error {
	root := plan.Spec.Root()
	switch {
	case len(start.Prompt) > MaxPromptBytes || len(start.Input) > MaxPromptBytes:
		return Invalid("the input is over the limit of 4 MB")
	case start.Prompt != "" && len(start.Input) > 0:
		return Invalid("give a prompt or a JSON input, not both")
	case len(start.Input) == 0 && root.Input != nil:
		return Invalid("%s takes a JSON input, not a prompt. Its schema is %s",
			root.Name, jsonx.Clip(string(root.Input), 2000))
	case len(start.Input) == 0 && strings.TrimSpace(start.Prompt) == "":
		return Invalid("the prompt is empty")
	case len(start.Input) == 0:
		start.Prompt, start.Input = jsonx.ValidText(start.Prompt), nil
		return nil
	}
	input, err := jsonx.Canonical(string(start.Input))
	if err != nil {
		return Invalid("the input is not valid JSON: %w", err)
	}
	repaired := plan.Repair(entrance(root), input)
	if repaired.Problems != nil {
		var secrets mask.Set
		secrets.AddFields(root.Sensitive, input)
		return Invalid("the input does not fit the schema of %s: %s",
			root.Name, secrets.Text(strings.Join(repaired.Problems, "; ")))
	}
	if !root.Direct { // whose input is a call, which the gate repairs and records as it does a model's
		input = repaired.Value
	}
	if start.Input = json.RawMessage(input); root.Input == nil {
		start.Prompt, start.Input = gjson.Get(input, "prompt").Str, nil
	}
	return nil
}

// entrance describes an agent's input as a tool's.
func entrance(root *journal.Agent) *journal.Tool {
	if root.Input == nil {
		return &journal.Tool{Input: json.RawMessage(journal.PromptSchema)}
	}
	return &journal.Tool{Input: root.Input, Defaults: !root.Direct || root.Tools[0].Defaults}
}

// sameInput allows for a run that was stored before defaults were filled in.
func sameInput(stored, given *journal.Start) bool {
	return slices.Equal(stored.Input, given.Input) ||
		loop.NewPlan(given.Spec).WithDefaults(entrance(given.Spec.Root()), string(stored.Input)) == string(given.Input)
}

func checkMedia(all []llm.Media) error {
	total := 0
	for _, media := range all {
		if !strings.HasPrefix(media.Type, "image/") && media.Type != "application/pdf" {
			return Invalid("an attachment has the type %.60q; a model takes images and application/pdf", media.Type)
		}
		total += len(media.Data)
	}
	if total > MaxResultBytes {
		return Invalid("the attachments are over the limit of 32 MB")
	}
	return nil
}

// checkNeeds refuses a run that lacks the session or the identity that one of its tools depends on.
func checkNeeds(start *journal.Start) error {
	for _, agent := range start.Spec.Agents {
		for _, tool := range agent.Tools {
			if !start.Caller.Permits(tool) {
				if agent.Direct {
					return Invalid("%s needs the scopes %q, which the caller lacks", tool.Name, tool.Scopes)
				}
				continue
			}
			if tool.KeyScope == journal.ScopeSession && start.Session == "" {
				return Invalid("the tool %s has key_scope session, so the run needs a session", tool.Name)
			}
			for _, pin := range tool.Pins {
				if _, ok := start.PinValue(pin); !ok {
					return Invalid("the tool %s takes %s from the caller's %s, and this run has none", tool.Name, pin.Name, pin.Caller)
				}
			}
		}
	}
	return nil
}

// sameStart refuses to take a run for the retry of a different request.
func sameStart(stored, given *journal.Start) error {
	var differs string
	switch {
	case stored.Origin == journal.OriginImport:
		return Invalid("%w: %q is an imported run, which is only data; use another id", ErrConflict, given.ID)
	case !sameCaller(stored, given):
		differs = "caller"
	case stored.Spec.Root().Name != given.Spec.Root().Name || stored.Errand != nil:
		differs = "agent"
	case stored.Prompt != given.Prompt || !sameInput(stored, given) ||
		len(stored.Media)+len(given.Media) > 0 && !reflect.DeepEqual(stored.Media, given.Media):
		differs = "input"
	case stored.Session != given.Session:
		differs = "session"
	case stored.DryRun != given.DryRun:
		differs = "dry-run setting"
	default:
		return nil
	}
	return Invalid("%w: %q was started with another %s; use a new id, or repeat the request as it was",
		ErrConflict, given.ID, differs)
}

// sameCaller reports whether a request's caller could have had all that a stored run has. Claims and scopes that no
// tool goes by may differ, as they do from one token to the next.
func sameCaller(stored, given *journal.Start) bool {
	for _, agent := range stored.Spec.Agents {
		for _, tool := range agent.Tools {
			otherValue := func(pin journal.Pin) bool {
				was, _ := stored.PinValue(pin)
				now, _ := given.PinValue(pin)
				return strings.HasPrefix(pin.Caller, "claims.") && was != now
			}
			if stored.Caller.Permits(tool) && (!given.Caller.Permits(tool) || slices.ContainsFunc(tool.Pins, otherValue)) {
				return false
			}
		}
	}
	return stored.Caller.Subject == given.Caller.Subject
}
