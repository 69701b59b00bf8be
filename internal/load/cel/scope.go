package cel

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/estribo-go/estribo/internal/text/jsonx"
	"github.com/estribo-go/estribo/internal/text/schema"
	"github.com/estribo-go/estribo/internal/text/spelling"
)

// Variables is a set of the variables that exist only in some places. caller, bound and now exist in all.
type Variables uint8

// The variables.
const (
	Args Variables = 1 << iota
	Look
	Result
	Item
	Status
)

var variables = map[string]struct {
	flag  Variables
	where string
}{
	"caller": {}, "bound": {}, "now": {},
	"args":   {Args, "a tool's expressions"},
	"look":   {Look, "a tool's look, rules, binds, quotas, approvals and summary"},
	"result": {Result, "a read-only tool's rules and binds, and in outcome and undo"},
	"item":   {Item, "the arguments of a lookup with each"},
	"status": {Status, "outcome"},
}

// Scope holds the names that the expressions of one tool, or of one agent's context, may use.
type Scope struct {
	// Input is the JSON Schema of args. If it is empty, any argument may be named.
	Input   string
	Lookups []string

	lets map[string]*let
	// compiling lists the lets that are being compiled, each for the one before it.
	compiling []string
}

type let struct {
	source     Source
	expression *Expression
	err        error
}

// ErrFollows is the error of an expression that is at fault only through a let, whose own error says why.
var ErrFollows = errors.New("it uses a let that has a fault")

const maxLets = 200

var letName = regexp.MustCompile(`^[A-Za-z]\w*$`)

// Let gives an expression a name. It is evaluated when it is first needed, once for each check of a call.
func (s *Scope) Let(name string, source Source) error {
	// Rules that tools share may name a let status, which only an outcome has otherwise.
	_, taken := variables[name]
	if taken && name != "status" || slices.Contains(libraries, name) {
		return fmt.Errorf("%s is the name of a variable or a library: choose another", name)
	} else if _, issues := environment().Parse(name + ".x"); issues.Err() != nil || !letName.MatchString(name) ||
		slices.Contains([]string{"true", "false", "null"}, name) {
		return fmt.Errorf("%.60q cannot be a name in an expression: use letters, digits and _, and no word of CEL", name)
	} else if len(s.lets) == maxLets {
		return fmt.Errorf("a tool may have at most %d", maxLets)
	}
	if s.lets == nil {
		s.lets = map[string]*let{}
	}
	s.lets[name] = &let{source: source}
	return nil
}

// CompileLet compiles a let, once all have been named.
func (s *Scope) CompileLet(name string) (*Expression, error) {
	l := s.lets[name]
	if at := slices.Index(s.compiling, name); at >= 0 {
		return nil, cycleError(strings.Join(append(slices.Clone(s.compiling[at:]), name), " needs "))
	}
	if l.expression == nil && l.err == nil {
		s.compiling = append(s.compiling, name)
		l.expression, l.err = s.Compile(l.source, Args|Look|Result)
		s.compiling = s.compiling[:len(s.compiling)-1]
	}
	return l.expression, l.err
}

type cycleError string

func (e cycleError) Error() string { return "a cycle: " + string(e) }

// Unknown says that there is no such thing, and which is the nearest.
func Unknown(kind, name string, known []string) error {
	name, known = jsonx.Clip(name, 60), slices.Compact(slices.Sorted(slices.Values(known)))
	if len(known) == 0 {
		return fmt.Errorf("unknown %s %q: there are none here", kind, name)
	}
	meant, likely := spelling.Nearest(name, known)
	if likely {
		return fmt.Errorf("unknown %s %q: did you mean %q?", kind, name, meant)
	} else if len(known) > 20 {
		return fmt.Errorf("unknown %s %q: the nearest is %q", kind, name, meant)
	}
	return fmt.Errorf("unknown %s %q: the nearest is %q, among %s", kind, name, meant, strings.Join(known, ", "))
}

func (s *Scope) unknownVariable(name string, has Variables) error {
	known := slices.Collect(maps.Keys(s.lets))
	for name, v := range variables {
		if v.flag&^has == 0 {
			known = append(known, name)
		}
	}
	switch {
	case has&Look != 0 && slices.Contains(s.Lookups, name):
		return fmt.Errorf("unknown variable %q: write look.%s", name, name)
	case has&Args != 0 && s.Input != "" && schema.Has(s.Input, jsonx.Path{name}):
		return fmt.Errorf("unknown variable %q: write args.%s", name, name)
	}
	return fmt.Errorf("%w (text goes in quotes)", Unknown("variable", name, known))
}

// CheckArgument refuses a path of fields that a schema does not declare, where it lists them all.
func CheckArgument(input string, path []string) error {
	for i := range path {
		if input == "" || schema.Has(input, jsonx.Path(path[:i+1])) {
			continue
		}
		var known []string
		listed, open := false, false
		visit := func(o *jsonx.Object) {
			listed = listed || o.Get("properties") != ""
			more := o.Get("additionalProperties")
			open = open || o.Get("patternProperties") != "" || more != "" && more != "false"
			known = slices.AppendSeq(known, maps.Keys(gjson.Parse(o.Get("properties")).Map()))
		}
		if i == 0 {
			visit(new(schema.Top(input)))
		} else {
			schema.Edit(input, jsonx.Path(path[:i]), visit)
		}
		if listed && !open {
			return Unknown("argument", path[i], known)
		}
		break
	}
	return nil
}

// mayBeBoolean reports whether the schema lets an argument be one.
func (s *Scope) mayBeBoolean(path []string) bool {
	may := len(path) > 0
	if may && s.Input != "" {
		schema.Edit(s.Input, jsonx.Path(path), func(o *jsonx.Object) {
			may = o.Get("type") == "" || strings.Contains(o.Get("type"), "boolean")
		})
	}
	return may
}

// HasLet reports whether a let has the name.
func (s *Scope) HasLet(name string) bool { return s.lets[name] != nil }
