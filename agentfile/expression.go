package agentfile

import (
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/internal/core/engine"
	"github.com/estribo-go/estribo/internal/load/cel"
	"github.com/estribo-go/estribo/internal/text/jsonx"
)

// expressions reads those of one tool, or of one agent's context. What it returns after a problem is never called.
type expressions struct {
	*document
	scope *cel.Scope
	// owner begins a problem with the tool's name, since an anchor's expression may suit one tool and not another.
	owner string
	// looked gathers the lookups that the expressions use.
	looked []string
}

// boundUse is a place that needs a bound name. It is checked once the whole team has been read.
type boundUse struct {
	*document
	at   *node
	name string
}

// source keeps each variable's value apart from the text around it, so that it cannot become code.
func (x *expressions) source(key string, n *node) (source cel.Source, ok bool) {
	if !n.isScalar() {
		x.problem(n, "%s must be text, not %s: put quotes around a value that begins with { or [", key, describe(n))
		return source, false
	}
	if name := x.credentialIn(n); name != "" && !x.restored {
		x.problem(n, "the variable %s in %s looks like a credential, which the run would store and the model might "+
			"see: give it to the tool in a header or a pin, or rename the variable if it is none", name, key)
	}
	for rest := n.text; ; {
		before, after, found := strings.Cut(rest, "${")
		if source.Write(before); !found {
			return source, true
		} else if strings.HasSuffix(before, "$") {
			source.Write("{")
			rest = after
			continue
		}
		written := "${" + after
		if end := closingBrace(written); end >= 0 {
			written = written[:end+1]
		}
		if value, set := x.expand(&node{line: n.line, text: written}); set {
			source.WriteValue(written, value)
		} else {
			source.WriteUnset(written)
		}
		rest = after[len(written)-len("${"):]
	}
}

// compiled notes an error, or else what an expression needs.
func (x *expressions) compiled(key string, n *node, err error, needs func() cel.Needs) bool {
	if errors.Is(err, cel.ErrFollows) {
		return false
	} else if err != nil {
		x.problem(n, "%s%s: %v", x.owner, key, err)
		return false
	}
	x.looked = append(x.looked, needs().Lookups...)
	for _, name := range needs().Bound {
		x.boundUses = append(x.boundUses, boundUse{x.document, n, name})
	}
	return true
}

func (x *expressions) compile(key string, n *node, has cel.Variables, with compiler) *cel.Expression {
	if source, ok := x.source(key, n); ok {
		e, err := with(x.scope, source, has)
		if x.compiled(key, n, err, func() cel.Needs { return e.Needs }) {
			return e
		}
	}
	return nil
}

type compiler func(*cel.Scope, cel.Source, cel.Variables) (*cel.Expression, error)

func (x *expressions) expression(key string, n *node, has cel.Variables) *cel.Expression {
	return x.compile(key, n, has, (*cel.Scope).Compile)
}

func (x *expressions) condition(key string, n *node, has cel.Variables) *cel.Expression {
	return x.compile(key, n, has, (*cel.Scope).Condition)
}

var plainVariable = regexp.MustCompile(`(\$?)\$\{(\w+)\}`)

func (x *expressions) template(key string, n *node, has cel.Variables) *cel.Template {
	for _, use := range plainVariable.FindAllStringSubmatch(n.text, -1) {
		if name := use[2]; use[1] == "" && x.scope.HasLet(name) {
			x.problem(n, "%s%s: ${%s} reads the environment: write $${%[3]s} for a dollar sign and the value", x.owner, key, name)
			return nil
		}
	}
	if source, ok := x.source(key, n); ok {
		t, err := x.scope.Template(source, has)
		if x.compiled(key, n, err, func() cel.Needs { return t.Needs }) {
			return t
		}
	}
	return nil
}

// value reads an expression, or a map or a list of them, and returns what gives its JSON.
func (x *expressions) value(key string, n *node, has cel.Variables) func(*engine.Scene) (json.RawMessage, error) {
	if n.isNull() {
		return func(*engine.Scene) (json.RawMessage, error) { return json.RawMessage("null"), nil }
	} else if n.isScalar() {
		return x.expression(key, n, has).JSON
	}
	var parts []func(*engine.Scene) (json.RawMessage, error)
	var labels []string
	for _, item := range n.items {
		parts, labels = append(parts, x.value(key, item, has)), append(labels, "")
	}
	for _, m := range n.members {
		if len(n.members) == 1 && m.value.isNull() && (m.value == nil || m.value.text == "") {
			x.problem(n, "%s%s: {%.60s} is a map with nothing under its key; an expression needs no braces, as in args.id",
				x.owner, key, m.key.text)
		}
		parts = append(parts, x.value(key+"."+m.key.text, m.value, has))
		labels = append(labels, jsonx.Quote(m.key.text)+":")
	}
	brackets := map[bool]string{true: "[]", false: "{}"}[n.isList()]
	return func(s *engine.Scene) (json.RawMessage, error) {
		texts := slices.Clone(labels)
		for i, part := range parts {
			text, err := part(s)
			if err != nil {
				return nil, err
			}
			texts[i] += string(text)
		}
		return json.RawMessage(brackets[:1] + strings.Join(texts, ",") + brackets[1:]), nil
	}
}

type valueFunc[In any] = func(*estribo.Facts[In]) (any, error)

// valueOf is value, as the Go API takes it.
func valueOf[In any](x *expressions, key string, n *node, has cel.Variables) valueFunc[In] {
	value := x.value(key, n, has)
	return func(f *estribo.Facts[In]) (any, error) { return value(engine.SceneOf(f)) }
}

// namedValues reads context or binds.
func namedValues[In any](x *expressions, into *map[string]valueFunc[In], has cel.Variables) reader {
	return entriesOf(x.document, into, func(value *valueFunc[In]) reader {
		return func(key string, n *node) {
			if *value = valueOf[In](x, key, n, has); n.isNull() {
				x.problem(n, "%s needs an expression", key)
			}
		}
	})
}

// checkBoundUses refuses a name that could never have a value.
func (l *loader) checkBoundUses() {
	if slices.ContainsFunc(l.documents, func(d *document) bool { return d.incomplete || d.root == nil }) {
		return
	}
	for _, use := range l.boundUses {
		if len(l.bound) == 0 {
			use.problem(use.at, "nothing binds %.60q: add it to a read-only tool's binds", use.name)
		} else if !l.bound[use.name] {
			use.problem(use.at, "%v", cel.Unknown("bound name", use.name, slices.Collect(maps.Keys(l.bound))))
		}
	}
}
