package estribo

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/estribo-go/estribo/internal/core/engine"
	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/core/loop"
	"github.com/estribo-go/estribo/internal/text/jsonx"
	"github.com/estribo-go/estribo/internal/text/schema"
)

func (f *Func[In, Out]) addRoot(b *builder) {
	ab := b.newAgent(f, &journal.Agent{Name: f.Name, Description: jsonx.ValidText(f.Description), Direct: true, Sensitive: list(f.Sensitive)})
	if f.add(ab); f.Internal {
		ab.problem(f.Name, "internal", "such a tool is for lookups alone, and cannot be run or served")
	}
	ab.setWidget(f.Name, f.Widget)
	tool := ab.spec.Tools[0]
	tool.Final = true
	if tool.Input != nil {
		ab.spec.Input = loop.Shown(tool).Input
	}
	if len(f.Requires) > 0 {
		ab.problem(f.Name, "requires", "a tool that is run directly has no earlier calls; remove it")
	}
}

func (f *Func[In, Out]) addTo(ab *agentBuilder) {
	if f.Internal {
		ab.lookedUp(f) // for its problems
	} else if ab.gateway || !engine.NotesOf(f).NoModel {
		f.add(ab)
	}
	if ab.gateway {
		ab.checkWidget(f.Name, f.Widget)
	}
}

func (f *Func[In, Out]) add(ab *agentBuilder) {
	tool, code := f.compile(ab)
	ab.add(tool)
	ab.code.Tools[f.Name] = code
}

func (f *Func[In, Out]) compile(ab *agentBuilder) (*journal.Tool, *engine.Tool) {
	input := f.Input
	if input.isZero() && reflect.TypeFor[In]() == reflect.TypeFor[json.RawMessage]() {
		input = SchemaJSON(`{"type":"object","properties":{}}`)
	} else if input.isZero() {
		input = SchemaOf[In]()
	}
	tool := &journal.Tool{
		Name: f.Name, Description: jsonx.ValidText(f.Description), Input: ab.inputSchema(f.Name, input), Effect: string(f.Effect),
		Timeout: cmp.Or(f.Timeout, 30*time.Second), Requires: list(f.Requires), Final: f.Final, MaxCalls: f.MaxCalls,
		Scopes: list(f.Scopes), Sensitive: list(f.Sensitive), Always: f.Always,
	}
	ab.checkName(f.Name, f.Name)
	ab.checkPaths(f.Name, f.Sensitive)
	if f.Run == nil {
		ab.problem(f.Name, "", "it has nothing to run")
	}
	if f.Timeout < 0 || f.MaxCalls < 0 || f.Settle < 0 {
		ab.problem(f.Name, "", "timeout, max_calls and settle cannot be negative")
	}
	if tool.Input != nil {
		tool.Grounded, tool.Pins = ab.grounded(f.Name, f.Grounded, tool.Input), ab.pins(tool, f.Pins)
	}
	switch f.Effect {
	case ReadOnly:
		f.checkReadOnly(ab)
	case Write, Destructive:
		f.addWriteSettings(ab, tool)
	default:
		ab.problem(f.Name, "effect", "must be %s, %s or %s (it is %q); there is no default", ReadOnly, Write, Destructive, f.Effect)
	}
	added := new(filled)
	if tool.Input != nil {
		added = f.fill(ab, tool)
		tool.Defaults = !f.OmitDefaults && ab.hasDefaults(tool.Input)
	}
	code := f.code(tool, added)
	code.Examples = ab.examples(f.Name, f.Examples)
	code.Confirmable = f.Outcome != nil || f.ConfirmWithin != 0
	code.Policy, code.Undo = f.policy(ab, tool), f.undo(ab, tool)
	return tool, code
}

func (b *builder) hasDefaults(input json.RawMessage) bool {
	if !strings.Contains(string(input), `"default"`) {
		return false
	}
	compiled, err := b.program.Plan.Schema(input)
	return err == nil && compiled.HasDefaults()
}

func (f *Func[In, Out]) checkReadOnly(ab *agentBuilder) {
	for _, setting := range []struct {
		field string
		set   bool
	}{
		{"approval", f.Approval != "" && f.Approval != ApprovalNever}, {"key", len(f.Key) > 0}, {"key_scope", f.KeyScope != ""},
		{"key_name", f.KeyName != ""}, {"reconcile", f.Reconcile != nil || f.ReconcileBefore || f.Settle != 0},
		{"dry_run_result", f.DryRunResult != nil}, {"idempotency_argument", f.IdempotencyArgument != ""},
		{"idempotent_for", f.IdempotentFor != 0}, {"quotas", len(f.Quotas) > 0}, {"approvals", len(f.Approvals) > 0},
		{"summary", f.Summary != nil}, {"outcome", f.Outcome != nil || f.ConfirmWithin != 0}, {"undo", f.Undo != nil},
		{"detach", f.Detach}, {"refresh", f.Refresh != nil},
	} {
		if setting.set {
			ab.problem(f.Name, setting.field, "would do nothing on a read_only tool; remove it, or make the effect write")
		}
	}
}

func (f *Func[In, Out]) addWriteSettings(ab *agentBuilder, tool *journal.Tool) {
	tool.Idempotent, tool.Repeatable, tool.KeyName = f.Idempotent, f.Repeatable, f.KeyName
	tool.KeyedAs = engine.KeyedArguments(f)
	if tool.IdempotentFor = f.IdempotentFor; f.IdempotentFor < 0 || f.IdempotentFor > 0 && !f.Idempotent {
		ab.problem(f.Name, "idempotent_for", "must be a positive time, on a tool that is idempotent")
	}
	tool.Key = slices.Compact(slices.Sorted(slices.Values(f.Key)))
	switch {
	case len(f.Approvals) > 0 && f.Approval != "":
		ab.problem(f.Name, "approvals", "it is the longer form of approval; keep one of the two")
	case len(f.Approvals) > 0:
	case f.Approval == ApprovalAlways, f.Approval == ApprovalOperator:
		tool.Approval = string(f.Approval)
	case f.Approval == "" && f.Effect == Destructive:
		tool.Approval = journal.ApprovalAlways
	case f.Approval != "" && f.Approval != ApprovalNever:
		ab.problem(f.Name, "approval", "must be %s, %s or %s, not %q", ApprovalAlways, ApprovalOperator, ApprovalNever, f.Approval)
	}
	switch f.KeyScope {
	case "", KeyScopeRun:
	case KeyScopeSession, KeyScopeTenant:
		tool.KeyScope = string(f.KeyScope)
	default:
		ab.problem(f.Name, "key_scope", "must be %s, %s or %s, not %q", KeyScopeRun, KeyScopeSession, KeyScopeTenant, f.KeyScope)
	}
	if tool.Detach = f.Detach; f.Detach && tool.KeyScope == "" {
		ab.problem(f.Name, "detach", "it needs a key_scope of session or tenant, or a later turn could open a second request")
	}
	if tool.ConfirmWithin = f.ConfirmWithin; f.ConfirmWithin < 0 {
		ab.problem(f.Name, "outcome", "confirm_within cannot be negative")
	}
	if f.Repeatable && (len(f.Key) > 0 || tool.KeyScope != "") {
		ab.problem(f.Name, "repeatable", "makes every call a new effect, so key and key_scope cannot go with it; keep one or the other")
	}
	for _, field := range f.Key {
		if _, pinned := f.Pins[field]; tool.Input != nil && !pinned && !schema.Required(string(tool.Input), field) {
			ab.problem(f.Name, "key", "%q is not a required argument, so calls could leave it out; make it required", field)
		}
	}
	tool.Refreshes = f.Refresh != nil
	if f.Reconcile != nil {
		tool.Reconcile = &journal.Reconcile{Settle: f.Settle, Before: f.ReconcileBefore, ByKey: f.ReconcileByKey}
	} else if f.Settle != 0 || f.ReconcileBefore {
		ab.problem(f.Name, "reconcile", "settle and before need a check to ask")
	}
	if f.DryRunResult != nil {
		result, err := jsonx.Normal(string(f.DryRunResult))
		if tool.DryRunResult = json.RawMessage(result); err != nil {
			ab.problem(f.Name, "dry_run_result", "not valid JSON: %v", err)
		}
	}
}

func (ab *agentBuilder) pins(tool *journal.Tool, pins map[string]Pin) (out []journal.Pin) {
	for _, name := range slices.Sorted(maps.Keys(pins)) {
		pin := journal.Pin{Name: name, Caller: pins[name].Caller, Bound: pins[name].Bound}
		claim, isClaim := strings.CutPrefix(pin.Caller, "claims.")
		switch value := pins[name].Value; {
		case !schema.Has(string(tool.Input), jsonx.Path{name}):
			ab.problem(tool.Name, "pin", "%q is not one of the tool's arguments", name)
		case pin.Bound != "" && value == nil && pin.Caller == "":
		case pin.Bound != "" || (value == nil) == (pin.Caller == ""):
			ab.problem(tool.Name, "pin", "%s needs either a value or a part of the caller, or else a bound name", name)
		case value != nil:
			canonical, err := jsonx.Canonical(string(value))
			if pin.Value = json.RawMessage(canonical); err != nil {
				ab.problem(tool.Name, "pin", "the value of %s is not valid JSON: %v", name, err)
			} else {
				ab.checkPinned(tool, pin)
			}
		case !slices.Contains([]string{"tenant", "session", "subject"}, pin.Caller) && (!isClaim || claim == ""):
			ab.problem(tool.Name, "pin", "%s: the caller has a tenant, a session, a subject and claims.NAME, but no %q", name, pin.Caller)
		}
		out = append(out, pin)
	}
	return out
}

// checkPinned refuses a value that would fail every call, with an error that no model could mend.
func (ab *agentBuilder) checkPinned(tool *journal.Tool, pin journal.Pin) {
	compiled, err := ab.program.Plan.Schema(tool.Input)
	if err != nil {
		return
	}
	for _, problem := range compiled.Problems(jsonx.Object{{Name: pin.Name, Value: string(pin.Value)}}.String()) {
		if rest, ok := strings.CutPrefix(problem, pin.Name); ok && strings.ContainsAny(rest[:1], ":.[") {
			ab.problem(tool.Name, "pin", "%s", problem)
		}
	}
}
