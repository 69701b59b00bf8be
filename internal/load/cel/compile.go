package cel

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	celgo "cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/decls"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/estribo-go/estribo/internal/text/jsonx"
)

// Needs is what an expression or a template reads, itself or through a let.
type Needs struct {
	Variables      Variables
	Lookups, Bound []string
	// paths are the variables, each with the fields that are taken of it.
	paths [][]string
}

func (n *Needs) add(other Needs) {
	n.Variables |= other.Variables
	n.Lookups, n.Bound = union(n.Lookups, other.Lookups), union(n.Bound, other.Bound)
	n.paths = append(n.paths, other.paths...)
	slices.SortFunc(n.paths, slices.Compare)
	n.paths = slices.CompactFunc(n.paths, slices.Equal)
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(append(a, b...))))
}

// Expression is compiled, and safe for concurrent use.
type Expression struct {
	Needs
	source       Source
	scope        *Scope
	program      celgo.Program
	mayBeBoolean bool
	// inputs are its lookups, by the names of their variables.
	inputs []string
}

// Definition is the same for two expressions that are written alike, with their lets, spacing aside.
func (e *Expression) Definition() string {
	parts := []string{e.source.tokens()}
	for _, path := range e.paths {
		if l := e.scope.lets[path[0]]; l != nil {
			parts = append(parts, l.source.tokens())
		}
	}
	return strings.Join(parts, "\n")
}

// Compile compiles an expression for a place that has the given variables.
func (s *Scope) Compile(source Source, has Variables) (*Expression, error) {
	text, constants, err := source.withoutConstants()
	if err != nil {
		return nil, err
	} else if strings.TrimSpace(text) == "" {
		return nil, errors.New("the expression is empty")
	}
	parsed, issues := environment().Parse(text)
	if issues.Err() != nil {
		return nil, syntaxError(issues.Errors()[0].Message, source)
	}
	tree := parsed.NativeRep()
	c := &compiler{
		Expression: &Expression{source: source, scope: s},
		constants:  constants, has: has, factory: ast.NewExprFactory(), lastID: ast.MaxID(tree),
	}
	if c.mayBeBoolean = c.visit(tree.Expr()); c.err != nil {
		return nil, c.err
	}
	c.add(Needs{})
	for _, name := range c.Lookups {
		c.inputs = append(c.inputs, lookPrefix+name)
	}
	c.program, err = environment().PlanProgram(tree, celgo.CustomDecoratorV2(payForCalls))
	return c.Expression, err
}

// Condition compiles an expression that must be true or false.
func (s *Scope) Condition(source Source, has Variables) (*Expression, error) {
	e, err := s.Compile(source, has)
	if err == nil && !e.mayBeBoolean {
		return nil, fmt.Errorf("%s is neither true nor false: compare it with something",
			jsonx.Clip(source.String(), 60))
	}
	return e, err
}

var parserNoise = regexp.MustCompile(`^Syntax error: | expecting \{.*`)

func syntaxError(message string, source Source) error {
	message = parserNoise.ReplaceAllString(message, "")
	if strings.Contains(message, "at: '=") {
		message = "write == to compare"
	} else if strings.Contains(message, "'and'") || strings.Contains(message, "'or'") {
		message = "write && for and, and || for or"
	} else if strings.Contains(message, "reserved identifier: let") {
		message = "write a let's name alone"
	} else if strings.HasSuffix(message, "expecting <EOF>") {
		message += `; fixed text needs two pairs of quotes: "'text'"`
	}
	return fmt.Errorf("%q is not a valid expression: %s", jsonx.Clip(source.String(), 60), source.with(message))
}

// compiler checks the names of one expression, and makes its tree ready to plan. cel-go's checker would refuse
// size(list) * 1.5, and knows no more than this of values that come as JSON.
type compiler struct {
	*Expression
	constants map[string]ref.Val
	has       Variables
	factory   ast.ExprFactory
	lastID    int64
	// locals are the variables of the comprehensions around the place at work.
	locals  []string
	visited int
	err     error
}

func (c *compiler) fail(err error) { c.err = cmp.Or(c.err, err) }

// visit reports whether a value may be a boolean.
func (c *compiler) visit(e ast.Expr) (mayBeBoolean bool) {
	c.visited++
	if path, parts := c.pathOf(e); path != nil {
		c.visited += len(path)
		return c.visitPath(path, parts)
	}
	switch e.Kind() {
	case ast.LiteralKind:
		if text, ok := e.AsLiteral().(types.String); ok {
			c.visited += len(text) / bytesPerStep
			e.SetKindCase(c.factory.NewLiteral(e.ID(), types.String(c.source.withValues(string(text)))))
		}
		return e.AsLiteral().Type() == types.BoolType
	case ast.IdentKind:
		if constant := c.constants[e.AsIdent()]; constant != nil {
			e.SetKindCase(c.factory.NewLiteral(e.ID(), constant))
			return constant.Type() == types.BoolType || c.source.unset != ""
		}
	case ast.SelectKind:
		c.visit(e.AsSelect().Operand())
	case ast.CallKind:
		return c.visitCall(e)
	case ast.ComprehensionKind:
		return c.visitLoop(e.AsComprehension())
	case ast.ListKind:
		for _, item := range e.AsList().Elements() {
			c.visit(item)
		}
		return false
	case ast.MapKind:
		for _, entry := range e.AsMap().Entries() {
			c.visit(entry.AsMapEntry().Key())
			c.payForKey(entry.AsMapEntry().Key())
			c.visit(entry.AsMapEntry().Value())
		}
		return false
	default:
		c.fail(errors.New("a name cannot stand before {: there are maps, but no messages"))
	}
	return true
}

// pathOf returns the variable and the fields of an expression such as a.b['c'], with the part that ends at each.
func (c *compiler) pathOf(e ast.Expr) (path []string, parts []ast.Expr) {
	var operand ast.Expr
	var field string
	switch {
	case e.Kind() == ast.IdentKind && c.constants[e.AsIdent()] == nil && !slices.Contains(c.locals, e.AsIdent()):
		return []string{e.AsIdent()}, []ast.Expr{e}
	case e.Kind() == ast.SelectKind:
		operand, field = e.AsSelect().Operand(), e.AsSelect().FieldName()
	case e.Kind() == ast.CallKind && e.AsCall().FunctionName() == operators.Index:
		text, ok := e.AsCall().Args()[1].AsLiteral().(types.String)
		if !ok || strings.Contains(string(text), mark) {
			return nil, nil
		}
		operand, field = e.AsCall().Args()[0], string(text)
	default:
		return nil, nil
	}
	if path, parts = c.pathOf(operand); path == nil {
		return nil, nil
	}
	return append(path, field), append(parts, e)
}

func isPresenceTest(e ast.Expr) bool { return e.Kind() == ast.SelectKind && e.AsSelect().IsTestOnly() }

func (c *compiler) visitPath(path []string, parts []ast.Expr) (mayBeBoolean bool) {
	name, fields, tested := path[0], path[1:], isPresenceTest(parts[len(parts)-1])
	v, known := variables[name]
	switch _, isType := environment().CELTypeProvider().FindIdent(name); {
	case c.scope.lets[name] != nil && (!known || c.has&v.flag == 0):
		c.paths = append(c.paths, path)
		parts[0].SetKindCase(c.factory.NewIdent(parts[0].ID(), letPrefix+name))
		return c.useLet(name) || len(fields) > 0
	case isType && len(fields) == 0:
		return false
	case !known:
		c.fail(c.scope.unknownVariable(name, c.has))
	case v.flag&^c.has != 0:
		c.fail(fmt.Errorf("there is no %s here: it exists only in %s", name, v.where))
	}
	c.Variables, c.paths = c.Variables|v.flag, append(c.paths, path)
	switch {
	case name == "look" && (len(fields) == 0 || isPresenceTest(parts[1])):
		c.fail(errors.New("look needs a lookup's name, as in look.order; each has a value, or the call is refused"))
	case name == "look" && !slices.Contains(c.scope.Lookups, fields[0]):
		c.fail(Unknown("lookup", fields[0], c.scope.Lookups))
	case name == "look":
		c.Lookups = append(c.Lookups, fields[0])
		parts[1].SetKindCase(c.factory.NewIdent(parts[1].ID(), lookPrefix+fields[0]))
	case name == "args":
		c.fail(CheckArgument(c.scope.Input, fields))
		return tested || c.scope.mayBeBoolean(fields)
	case name == "bound" && len(fields) > 0:
		c.Bound = append(c.Bound, fields[0])
	case name == "caller":
		known := []string{"subject", "tenant", "scopes", "claims"}
		if len(fields) > 0 && !slices.Contains(known, fields[0]) {
			c.fail(Unknown("part of the caller", fields[0], known))
		}
		return tested
	}
	return name == "result" || name == "item" || len(fields) > 0
}

func (c *compiler) useLet(name string) (mayBeBoolean bool) {
	used, err := c.scope.CompileLet(name)
	if _, isCycle := errors.AsType[cycleError](err); isCycle && slices.Contains(c.scope.compiling, name) {
		c.fail(err)
		return true
	} else if err != nil {
		c.fail(ErrFollows)
		return true
	}
	for variable, v := range variables {
		if v.flag&used.Variables&^c.has != 0 {
			c.fail(fmt.Errorf("%s uses %s, which exists only in %s", name, variable, v.where))
		}
	}
	c.add(used.Needs)
	return used.mayBeBoolean
}

func (c *compiler) visitCall(e ast.Expr) (mayBeBoolean bool) {
	call, declared := e.AsCall(), environment().Functions()
	if target := call.Target(); call.IsMemberFunction() && target.Kind() == ast.IdentKind &&
		slices.Contains(libraries, target.AsIdent()) && !slices.Contains(c.locals, target.AsIdent()) {
		e.SetKindCase(c.factory.NewCall(e.ID(), target.AsIdent()+"."+call.FunctionName(), call.Args()...))
		call = e.AsCall()
	}
	name, args := call.FunctionName(), call.Args()
	if call.IsMemberFunction() {
		args = append([]ast.Expr{call.Target()}, args...)
	}
	booleans := make([]bool, len(args))
	if name == "len" || name == "length" || name == "count" {
		c.fail(fmt.Errorf("unknown function %q: write size", name))
	} else if declared[name] == nil { // before its arguments, of which a misspelt macro's would be unknown too
		c.fail(Unknown("function", name, functionNames()))
	}
	for i, arg := range args {
		booleans[i] = c.visit(arg)
	}
	fitting := slices.DeleteFunc(slices.Clone(declared[name].OverloadDecls()), func(o *decls.OverloadDecl) bool {
		return o.IsMemberFunction() != call.IsMemberFunction() || len(o.ArgTypes()) != len(args)
	})
	switch logical := name == operators.LogicalAnd || name == operators.LogicalOr || name == operators.LogicalNot; {
	case len(fitting) == 0:
		c.fail(fmt.Errorf("%s is not called in this way, or with this many arguments", name))
	case logical && slices.Contains(booleans, false), name == operators.Conditional && !booleans[0]:
		c.fail(errors.New("&&, ||, !, ? and the tests of all, exists and filter need true or false"))
	case name == operators.Conditional:
		return booleans[1] && booleans[2]
	case name == operators.Index:
		c.payForKey(args[1])
	case name == "format" && !strings.Contains(c.source.String(), "${"):
		c.fail(checkLayout(args[1]))
	}
	return slices.ContainsFunc(fitting, func(o *decls.OverloadDecl) bool {
		return slices.Contains([]types.Kind{types.BoolKind, types.DynKind, types.TypeParamKind}, o.ResultType().Kind())
	})
}

// checkLayout refuses a layout such as YYYY-MM-DD, which Go would give back as it is for every time.
func checkLayout(e ast.Expr) error {
	if layout, ok := e.AsLiteral().(types.String); ok && time.Unix(0, 0).UTC().Format(string(layout)) == string(layout) &&
		time.Unix(1e9+6e4, 0).UTC().Format(string(layout)) == string(layout) {
		return fmt.Errorf("%.60q is no Go layout: write that of 2006-01-02 15:04:05, such as '02/01/2006'", string(layout))
	}
	return nil
}

var libraries = []string{"math", "lists", "strings"}

func functionNames() []string {
	names := []string{"math.least", "math.greatest"}
	for name := range environment().Functions() {
		if !strings.ContainsAny(name, "_@") {
			names = append(names, name)
		}
	}
	for _, macro := range environment().Macros() {
		names = append(names, macro.Function())
	}
	return names
}

// visitLoop has a comprehension pay for all its turns before the first.
func (c *compiler) visitLoop(loop ast.ComprehensionExpr) (mayBeBoolean bool) {
	over, outer := loop.IterRange(), c.locals
	c.visit(over)
	gathers := loop.AccuInit().Kind() != ast.LiteralKind
	c.visit(loop.AccuInit())
	before := c.visited
	c.locals = append(slices.Clip(outer), loop.AccuVar(), loop.IterVar(), loop.IterVar2())
	c.visit(loop.LoopCondition())
	c.visit(loop.LoopStep())
	c.visit(loop.Result())
	c.locals = outer

	c.lastID++
	c.wrap(over, loopFunction, c.factory.NewLiteral(c.lastID, types.Int(c.visited-before)))
	return !gathers
}

// wrap makes an expression the first argument of a call, in its place.
func (c *compiler) wrap(e ast.Expr, function string, more ...ast.Expr) {
	c.lastID++
	inner := c.factory.NewUnspecifiedExpr(c.lastID)
	inner.SetKindCase(e)
	e.SetKindCase(c.factory.NewCall(e.ID(), function, append([]ast.Expr{inner}, more...)...))
}

// payForKey puts a key through a call, since hashing a long one is work too.
func (c *compiler) payForKey(key ast.Expr) {
	if key.Kind() != ast.LiteralKind {
		c.wrap(key, "dyn")
	}
}
