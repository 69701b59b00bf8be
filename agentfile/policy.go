package agentfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/internal/core/engine"
	"github.com/estribo-go/estribo/internal/load/cel"
	"github.com/estribo-go/estribo/internal/toolset/catalog"
)

type facts = estribo.Facts[json.RawMessage]

// policy reads the keys of one tool that hold expressions. It does so once all the file's tools are known, since a
// lookup may name any of them, and a discovered tool's schema comes late.
type policy struct {
	expressions
	f *function
	// written holds the tool's keys.
	written *node
}

// beforeCall is what an expression sees before a call is made.
const beforeCall = cel.Args | cel.Look

func (p *policy) fields() fields {
	return fields{
		"let": ignore, "look": p.readLookups, "rules": p.readRules, "quotas": p.readQuotas,
		"approvals": p.readApprovals, "outcome": p.readOutcome, "undo": p.readUndo,
		"binds":   namedValues(&p.expressions, &p.f.Binds, beforeCall|cel.Result),
		"summary": func(key string, n *node) { p.f.Summary = onFacts(p.template(key, n, beforeCall).Render) },
	}
}

// policyKeys lists the keys that a policy reads.
func policyKeys() []string { return (&policy{f: new(function)}).fields().names() }

func onFacts[T any](evaluate func(*engine.Scene) (T, error)) func(*facts) (T, error) {
	return func(f *facts) (T, error) { return evaluate(engine.SceneOf(f)) }
}

func (d *document) readPolicies() {
	d.functions = map[string]*function{}
	for _, tool := range d.agent.Tools {
		if f, ok := tool.(*function); ok {
			// The Runner finds the other twins, but is not given an internal tool.
			if twin := d.functions[f.Name]; twin != nil && (twin.Internal || f.Internal) {
				d.problem(d.entries[f.Name], "two tools are named %s: rename one", f.Name)
			}
			d.functions[f.Name] = f
		}
	}
	for _, tool := range d.agent.Tools {
		if f, ok := tool.(*function); ok && d.written[f] != nil {
			x := expressions{document: d, scope: new(cel.Scope), owner: "tool " + f.Name + ": "}
			(&policy{expressions: x, f: f, written: d.written[f]}).readAll()
		}
	}
	for _, tools := range [][]catalog.Tool{d.catalog.Tools, d.catalog.Internal} {
		for i := range tools {
			if f := d.functions[tools[i].Name]; f != nil {
				describePolicy(&tools[i], f)
			}
		}
	}
}

func describePolicy(t *catalog.Tool, f *function) {
	for _, step := range f.Approvals {
		t.AddApproval(step.Operator)
	}
	if f.Undo != nil {
		t.Undo = f.Undo.Tool.(*function).Name
	}
	for _, l := range f.Look {
		t.Looks = append(t.Looks, l.Tool.(*function).Name)
	}
}

func (p *policy) readAll() {
	uses := len(p.boundUses)
	defer func() { engine.NotesOf(p.f).UsesBound = len(p.boundUses) > uses }()
	p.scope.Input = inputOf(p.f)
	if input := p.written.get("input"); input != nil && p.isKnown(input) {
		p.scope.Input = ""
	}
	if look := p.written.get("look"); look.isMap() {
		for _, m := range look.members {
			p.scope.Lookups = append(p.scope.Lookups, m.key.text)
		}
	}
	if lets := p.written.get("let"); !lets.isNull() {
		p.readLets(lets)
	}
	known := p.fields()
	p.read(p.written.only(func(key string) bool { return known[key] != nil }), "a policy", known)
	for name := range p.f.Binds {
		p.bound[name] = true
	}
	for name, pin := range p.f.Pins {
		if pin.Bound != "" {
			p.boundUses = append(p.boundUses, boundUse{p.document, p.written.get("pin").get(name), pin.Bound})
		}
	}
}

func inputOf(f *function) string { return cmp.Or(string(f.Input.JSON()), `{"properties":{}}`) }

func (p *policy) readLets(n *node) {
	if !n.isMap() {
		p.problem(n, "let must be a map of names to expressions, not %s", describe(n))
	}
	var named []member
	for _, m := range n.members {
		source, ok := p.source("let."+m.key.text, m.value)
		if !ok {
			source = cel.Source{}
			source.Write("dyn(null)") // so that its uses are not faults too
		}
		if err := p.scope.Let(m.key.text, source); err != nil {
			p.problem(m.key, "let: %v", err)
		} else {
			named = append(named, m)
		}
	}
	for _, m := range named {
		e, err := p.scope.CompileLet(m.key.text)
		p.compiled("let."+m.key.text, m.value, err, func() cel.Needs { return e.Needs })
	}
}

// words reads an else. One that has no value leaves the words to the engine.
func (p *policy) words(into *func(*facts) string) reader {
	return func(key string, n *node) {
		t := p.template(key, n, beforeCall)
		*into = func(f *facts) string { text, _ := t.Render(engine.SceneOf(f)); return text }
	}
}

// flattened returns the items of a list and of the lists in it, which is how tools share some through an anchor.
func flattened(n *node) (items []*node) {
	if !n.isList() {
		return []*node{n}
	}
	for _, item := range n.items {
		items = append(items, flattened(item)...)
	}
	return items
}

func (p *policy) readRules(_ string, list *node) {
	has := beforeCall | cel.Result
	if p.f.Effect == estribo.Write || p.f.Effect == estribo.Destructive {
		has = beforeCall
	}
	for _, n := range flattened(list) {
		var rule estribo.Rule[json.RawMessage]
		var require *cel.Expression
		var otherwise *cel.Template
		if !p.read(n, "a rule", fields{
			"name":    text(p.document, &rule.Name),
			"require": func(key string, n *node) { require = p.condition(key, n, has) },
			"else":    func(key string, n *node) { otherwise = p.template(key, n, has) },
		}) || !p.require(n, "a rule", "require") {
			continue
		}
		rule.OnResult = require != nil && require.Variables&cel.Result != 0 ||
			otherwise != nil && otherwise.Variables&cel.Result != 0
		rule.Require = func(f *facts) error { return check(engine.SceneOf(f), require, otherwise) }
		p.f.Rules = append(p.f.Rules, rule)
	}
}

func check(scene *engine.Scene, require *cel.Expression, otherwise *cel.Template) error {
	holds, cause := require.Bool(scene)
	if holds {
		return nil
	}
	var words string
	var unworded error
	if otherwise != nil {
		words, unworded = otherwise.Render(scene)
	}
	if require.Note(scene); words == "" && cause == nil {
		words = "A rule does not allow this call."
	}
	// An else such as "That order is someone else's" would give the model no way on.
	if i := slices.IndexFunc(require.Bound, func(name string) bool { return scene.Bound[name] == nil }); i >= 0 && cause != nil {
		words = strings.TrimSpace(words + " The " + require.Bound[i] + " is not known yet, so first call the tool that finds it.")
	}
	return errors.Join(estribo.Feedback(words), cause, unworded)
}

func (p *policy) readQuotas(_ string, list *node) {
	for _, n := range flattened(list) {
		q, per := estribo.Quota[json.RawMessage]{Max: "0"}, "" // a max whose variable is unset allows nothing
		if !p.read(n, "a quota", fields{
			"name": text(p.document, &q.Name), "window": p.duration(&q.Window), "else": p.words(&q.Else),
			"max": p.scalar("a number from 0 up, such as 500", func(text string) bool {
				digits, ok := plainNumber(strings.ReplaceAll(text, "_", ""))
				q.Max = json.Number(digits)
				return ok && digits[0] != '-'
			}),
			"sum": func(key string, n *node) {
				sum := onFacts(p.expression(key, n, beforeCall).JSON)
				q.Sum = func(f *facts) (json.Number, error) { amount, err := sum(f); return json.Number(amount), err }
			},
			"per": func(key string, n *node) {
				e := p.expression(key, n, beforeCall)
				if q.Per = onFacts(e.Identity); e != nil {
					per = e.Definition()
				}
			},
		}) || !p.require(n, "a quota", "name", "max") {
			continue
		}
		// The Runner compares the rest, but cannot see into a function.
		if other := p.quotaOwners[q.Name]; other == "" {
			p.quotaOwners[q.Name] = per
		} else if per != "" && per != other {
			p.problem(n, "another tool defines the quota %s with another per: make them agree, or rename one", q.Name)
		}
		p.f.Quotas = append(p.f.Quotas, q)
	}
}

func (p *policy) readApprovals(_ string, list *node) {
	for _, n := range flattened(list) {
		var step estribo.ApprovalStep[json.RawMessage]
		_ = p.read(n, "an approval", fields{
			"by": p.scalar("caller or operator", func(text string) bool {
				step.Operator = text == "operator"
				return step.Operator || text == "caller"
			}),
			"when": func(key string, n *node) { step.When = onFacts(p.condition(key, n, beforeCall).Bool) },
			"editable": func(key string, n *node) {
				p.texts(&step.Editable)(key, n)
				for _, field := range step.Editable {
					if err := cel.CheckArgument(p.scope.Input, []string{field}); err != nil {
						p.problem(n, "editable: %v", err)
					}
				}
			},
		}) && p.require(n, "an approval", "by")
		p.f.Approvals = append(p.f.Approvals, step)
	}
}

// toolNamed returns the file's plain tool that a value names; nil after a problem.
func (p *policy) toolNamed(key string, n *node) *function {
	var name string
	if p.attempt(func() { text(p.document, &name)(key, n) }) != nil {
		return nil
	}
	tools := p.functions
	if tools[name] == nil && p.entries[name] != nil {
		p.problem(n, "%s is an agent or a builtin, and only a plain tool can be called by code", name)
	} else if tools[name] == nil && !p.incomplete {
		p.problem(n, "%v", cel.Unknown("tool", name, slices.Collect(maps.Keys(tools))))
	}
	return tools[name]
}
