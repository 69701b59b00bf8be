package estribo

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/estribo-go/estribo/internal/core/engine"
	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/core/ledger"
	"github.com/estribo-go/estribo/internal/text/jsonx"
	"github.com/estribo-go/estribo/internal/text/schema"
)

// This file checks a Func's policy, and adapts its typed functions to the engine.

// factsOf returns a scene's facts. The arguments are decoded once for all of its functions.
func factsOf[In any](s *engine.Scene) (*Facts[In], error) {
	facts, ok := s.Typed.(*Facts[In])
	if !ok {
		facts = &Facts[In]{
			scene: engine.NewSceneHandle(s), Caller: Caller(s.Start.Caller).clone(), Tenant: s.Start.Tenant, Now: s.Now,
			Bound: maps.Clone(s.Bound), Look: s.Look, Status: s.Status,
		}
		if err := json.Unmarshal([]byte(s.Arguments), &facts.Args); err != nil {
			return nil, err
		}
		s.Typed = facts
	}
	if facts.Item = nil; s.Item != "" {
		facts.Item = json.RawMessage(s.Item)
	}
	if facts.Result == nil && s.Result != "" {
		facts.Result = json.RawMessage(s.Result)
	}
	return facts, nil
}

// expression adapts a function, which may be nil, and converts its value.
func expression[In, T, U any](f func(*Facts[In]) (T, error), convert func(T) (U, error)) engine.Expression[U] {
	if f == nil {
		return nil
	}
	return func(s *engine.Scene) (converted U, err error) {
		facts, err := factsOf[In](s)
		if err != nil {
			return converted, err
		}
		value, err := f(facts)
		if words, ok := errors.AsType[Feedback](err); ok && err.Error() == string(words) {
			return converted, engine.Refused(words)
		} else if ok {
			return converted, errors.Join(engine.Refused(words), err)
		} else if err != nil {
			return converted, err
		}
		return convert(value)
	}
}

func asItIs[T any](value T) (T, error) { return value, nil }

func asJSON(value any) (string, error) {
	text, err := journal.Marshal(value)
	if err != nil {
		return "", err
	}
	return jsonx.Canonical(string(text))
}

func words[In any](f func(*Facts[In]) string) engine.Expression[string] {
	if f == nil {
		return nil
	}
	return expression(func(facts *Facts[In]) (string, error) { return f(facts), nil }, asItIs)
}

var policyName = regexp.MustCompile(`^[\pL_][\pL\pN_-]*$`) // a bounded repeat would compile to 2 MB

func (ab *agentBuilder) checkPolicyName(tool, field, name string, taken bool) {
	if !policyName.MatchString(name) || utf8.RuneCountInString(name) > 64 {
		ab.problem(tool, field, "a name is up to 64 letters, digits, _ and -, and does not begin with a digit (it is %q)", name)
	} else if taken {
		ab.problem(tool, field, "two are named %s; rename one", name)
	}
}

func bindings[In any](ab *agentBuilder, tool, field string, all map[string]func(*Facts[In]) (any, error)) (out []engine.Binding) {
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if ab.checkPolicyName(tool, field, name, false); all[name] == nil {
			ab.problem(tool, field, "%s has no function", name)
		}
		out = append(out, engine.Binding{Name: name, Value: expression(all[name], asJSON)})
	}
	return out
}

// policy returns nil for a tool that has none. It notes in the spec what the loop must know.
func (f *Func[In, Out]) policy(ab *agentBuilder, tool *journal.Tool) *engine.Policy {
	p := &engine.Policy{
		Lookups: f.lookups(ab), Rules: f.rules(ab), Quotas: f.quotas(ab), Approvals: f.approvals(ab, tool),
		Summary: expression(f.Summary, asItIs), Binds: bindings(ab, f.Name, "binds", f.Binds),
	}
	if f.Effect != ReadOnly && (p.Binds != nil || f.Internal) {
		ab.problem(f.Name, map[bool]string{true: "internal", false: "binds"}[f.Internal], "only a read_only tool can have this")
	}
	tool.LooksAtSensitive = slices.ContainsFunc(p.Lookups, func(l engine.Lookup) bool { return l.Spec.HasSensitive() })
	tool.Ruled = tool.Writes() && len(p.Rules)+len(p.Lookups) > 0 // a lookup brings its own tool's rules
	tool.Judged = len(p.Lookups)+len(p.Quotas)+len(p.Approvals) > 0 || p.Summary != nil ||
		slices.ContainsFunc(p.Rules, func(r engine.Rule) bool { return !r.OnResult })
	if !tool.Judged && p.Rules == nil && p.Binds == nil {
		return nil
	}
	return p
}

// lookable is a Func of any type.
type lookable interface {
	compile(*agentBuilder) (*journal.Tool, *engine.Tool)
}

// lookedUp builds a tool for lookups or undos, once. It returns nil if the tool's own lead back to it.
func (ab *agentBuilder) lookedUp(tool lookable) *engine.Lookup {
	built, known := ab.lookups[tool]
	if !known {
		ab.lookups[tool] = nil
		built = new(engine.Lookup)
		if built.Spec, built.Code = tool.compile(ab); built.Spec.Input != nil {
			built.Schema, _ = ab.program.Plan.Schema(built.Spec.Input) // compile has checked it
		}
		ab.lookups[tool] = built
	}
	return built
}

func (f *Func[In, Out]) lookups(ab *agentBuilder) (all []engine.Lookup) {
	for _, l := range f.Look {
		ab.checkPolicyName(f.Name, "look", l.Name, slices.ContainsFunc(all, func(other engine.Lookup) bool { return other.Name == l.Name }))
		tool, ok := l.Tool.(lookable)
		if !ok || isNil(l.Tool) {
			ab.problem(f.Name, "look", "the tool of %s must be a Func", l.Name)
			continue
		}
		switch built := ab.lookedUp(tool); {
		case built == nil:
			ab.problem(f.Name, "look", "a cycle: %s leads back to this tool", l.Name)
		case built.Spec.Effect != journal.ReadOnly:
			ab.problem(f.Name, "look", "%s calls %s, which is not read_only", l.Name, built.Spec.Name)
		default:
			lookup := *built
			lookup.Name, lookup.Else = l.Name, words(l.Else)
			lookup.Arguments, lookup.Each = expression(l.Arguments, asJSON), expression(l.Each, asJSON)
			all = append(all, lookup)
		}
	}
	return all
}

func (f *Func[In, Out]) rules(ab *agentBuilder) (all []engine.Rule) {
	for i, r := range f.Rules {
		name := cmp.Or(jsonx.ValidText(r.Name), fmt.Sprint("rule ", i+1))
		switch {
		case r.Require == nil:
			ab.problem(f.Name, "rules", "%s has nothing to check", name)
		case r.OnResult && f.Effect != ReadOnly:
			ab.problem(f.Name, "rules", "%s is about the result, which would be too late for a write; look the facts up first", name)
		case slices.ContainsFunc(all, func(other engine.Rule) bool { return other.Name == name }):
			ab.problem(f.Name, "rules", "two are named %s; rename one", name)
		}
		check := expression(func(facts *Facts[In]) (struct{}, error) { return struct{}{}, r.Require(facts) }, asItIs)
		all = append(all, engine.Rule{Name: name, OnResult: r.OnResult, Check: func(s *engine.Scene) error {
			_, err := check(s)
			return err
		}})
	}
	return all
}

// quotaTerms is what all the tools that share a quota must agree on.
type quotaTerms struct {
	max        string
	window     time.Duration
	sums, owns bool
}

func (f *Func[In, Out]) quotas(ab *agentBuilder) (all []engine.Quota) {
	for _, q := range f.Quotas {
		ab.checkPolicyName(f.Name, "quotas", q.Name, slices.ContainsFunc(all, func(other engine.Quota) bool { return other.Name == q.Name }))
		limit, err := ledger.Amount(string(q.Max))
		terms := quotaTerms{limit, q.Window, q.Sum != nil, q.Per != nil}
		switch known, shared := ab.quotas[q.Name]; {
		case err != nil || q.Window < 0:
			ab.problem(f.Name, "quotas", "%s needs a max, and neither that nor its window can be negative", q.Name)
		case shared && known != terms:
			ab.problem(f.Name, "quotas", "another tool defines %s with another max, window, sum or per; make them agree, or rename one", q.Name)
		default:
			ab.quotas[q.Name] = terms
		}
		all = append(all, engine.Quota{
			Name: q.Name, Max: limit, Window: q.Window, Per: expression(q.Per, asItIs), Else: words(q.Else),
			Sum: expression(q.Sum, func(n json.Number) (string, error) { return string(n), nil }),
		})
	}
	return all
}

func (f *Func[In, Out]) approvals(ab *agentBuilder, tool *journal.Tool) (all []engine.Approval) {
	for i, a := range f.Approvals {
		for _, field := range a.Editable {
			switch _, pinned := f.Pins[field]; {
			case tool.Input != nil && !schema.Has(string(tool.Input), jsonx.Path{field}):
				ab.problem(f.Name, "approvals", "%q is not one of the tool's arguments", field)
			case len(f.Key) == 0:
				ab.problem(f.Name, "approvals", "editable needs a key, or an edited call would be another effect")
			case pinned || slices.Contains(f.Key, field):
				ab.problem(f.Name, "approvals", "%s cannot be editable, since it is pinned or part of the key", field)
			}
		}
		step := journal.ApprovalStep{Index: i, Operator: a.Operator, Editable: list(a.Editable)}
		tool.Approvals, all = append(tool.Approvals, step), append(all, engine.Approval{ApprovalStep: step, When: expression(a.When, asItIs)})
	}
	return all
}

func (f *Func[In, Out]) undo(ab *agentBuilder, tool *journal.Tool) *engine.Reverse {
	if f.Undo == nil || f.Effect == ReadOnly {
		return nil
	}
	reverse, ok := f.Undo.Tool.(lookable)
	if !ok || isNil(f.Undo.Tool) || f.Undo.Arguments == nil {
		ab.problem(f.Name, "undo", "it needs a tool, which must be a Func, and that one's arguments")
		return nil
	}
	switch built := ab.lookedUp(reverse); {
	case built == nil:
		ab.problem(f.Name, "undo", "a cycle: its reverse leads back to this tool. Keep the undo on the tool that comes first; "+
			"a new call of that one frees its reverse's key by itself")
	case built.Spec.Effect == journal.ReadOnly:
		ab.problem(f.Name, "undo", "%s is read_only, so it reverses nothing", built.Spec.Name)
	case built.Spec.Repeatable:
		ab.problem(f.Name, "undo", "%s is repeatable, so it could reverse one effect twice; give it a key", built.Spec.Name)
	default:
		tool.Undo = built.Spec
		return &engine.Reverse{Code: built.Code, Arguments: expression(f.Undo.Arguments, asJSON)}
	}
	return nil
}
