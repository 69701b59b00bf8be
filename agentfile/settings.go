package agentfile

import (
	"maps"
	"regexp"
	"strings"
	"time"

	"github.com/estribo-go/estribo"
)

// readSettings reads the keys that every tool has, and more, from a map. Those that the map lacks leave
// f as it is, so it also serves to override a discovered tool.
func (e *entry) readSettings(n *node, what string, f *function, more fields) {
	var reconcile *node
	known := e.settings(f, &reconcile)
	maps.Copy(known, more)
	e.written[f] = n
	if e.read(n, what, known) && reconcile != nil {
		e.readReconcile(f, reconcile)
	}
	for _, name := range f.Key { // one that identifies the effect only looked like a credential
		if pin, ok := f.Pins[name]; ok && n.get("pin").get(name).get("secret") == nil {
			pin.Secret = false
			f.Pins[name] = pin
		}
	}
	e.refuseCredentials(n, "description", "input", "examples")
	if m := n.member("dry_run_result"); m != nil && m.value.isNull() {
		f.DryRunResult = []byte("null")
	}
}

func (e *entry) settings(f *function, reconcile **node) fields {
	d := e.document
	known := fields{
		"name": text(d, &f.Name), "description": text(d, &f.Description), "input": d.schema(&f.Input), "effect": text(d, &f.Effect),
		"timeout": d.duration(&f.Timeout), "grounded": d.grounded(&f.Grounded), "requires": d.texts(&f.Requires),
		"final": d.boolean(&f.Final), "max_calls": d.count(&f.MaxCalls, 1), "scopes": d.texts(&f.Scopes),
		"pin": entriesOf(d, &f.Pins, d.pin), "sensitive": d.texts(&f.Sensitive),
		"closed_world": d.boolean(&f.ClosedWorld), "widget": d.widget(&f.Widget), "internal": d.boolean(&f.Internal),
		"approval": text(d, &f.Approval), "key": d.texts(&f.Key), "key_scope": text(d, &f.KeyScope), "key_name": text(d, &f.KeyName),
		"repeatable": d.boolean(&f.Repeatable), "reconcile": keep(reconcile), "dry_run_result": d.json(&f.DryRunResult),
		"idempotent": d.boolean(&f.Idempotent), "idempotent_for": d.duration(&f.IdempotentFor),
		"idempotency_argument": text(d, &f.IdempotencyArgument), "detach": d.boolean(&f.Detach),
		"examples": d.texts(&f.Examples), "always": d.boolean(&f.Always),
		"lint": d.section(fields{"disable": func(key string, n *node) {
			var rules []string
			if d.texts(&rules)(key, n); e.disabled == nil {
				e.disabled = map[*function][]string{}
			}
			e.disabled[f] = rules
		}}),
	}
	for _, key := range policyKeys() {
		known[key] = ignore // until every tool is known
	}
	return known
}

// pin reads {caller: PART}, {bound: NAME} or {value: VALUE}. Anything but a map is short for the last.
func (d *document) pin(p *estribo.Pin) reader {
	return func(key string, n *node) {
		known := fields{
			"value": d.json(&p.Value), "caller": text(d, &p.Caller), "bound": text(d, &p.Bound), "secret": d.boolean(&p.Secret),
		}
		if pinExpression.MatchString(n.text) {
			d.problem(n, "a pin is no expression, and this text would be sent as it is: write {%s}, or put it under value",
				strings.Replace(n.text, ".", ": ", 1))
		} else if !n.isMap() {
			d.json(&p.Value)(key, n)
		} else if d.read(n, key, known) && n.member("value") != nil && p.Value == nil {
			p.Value = []byte("null")
		}
		p.Secret = p.Secret || n.member("secret") == nil && d.credentialIn(n) != ""
	}
}

var pinExpression = regexp.MustCompile(`^(bound\.\w+|caller\.(tenant|session|subject|claims\.\S+))$`)

// settle reads a time that may be zero, which in Go would mean that there is none.
func (d *document) settle(into *time.Duration) reader {
	return d.scalar("a time with its unit, such as 30s or 5m", func(text string) bool {
		wait, ok := parseDuration(text)
		*into = max(wait, time.Nanosecond)
		return ok
	})
}
