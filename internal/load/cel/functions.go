package cel

import (
	"cmp"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // the Docker image and Windows have no zones of their own

	"cel.dev/cel-go/common/functions"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// function is given values that are not errors.
type function func(args []ref.Val) ref.Val

// ours take over from cel-go's functions of the same names. One that returns nil leaves the call to cel-go.
var ours = map[string]function{
	operators.Add:           quickly(small.plus, arithmetic((*big.Rat).Add)),
	operators.Subtract:      quickly(small.minus, arithmetic((*big.Rat).Sub)),
	operators.Multiply:      quickly(small.times, arithmetic((*big.Rat).Mul)),
	operators.Divide:        division((*big.Rat).Quo),
	operators.Modulo:        division(remainder),
	operators.Negate:        ofNumber(func(r *big.Rat) *big.Rat { return r.Neg(r) }),
	operators.Less:          ordering(func(order int) bool { return order < 0 }),
	operators.LessEquals:    ordering(func(order int) bool { return order <= 0 }),
	operators.Greater:       ordering(func(order int) bool { return order > 0 }),
	operators.GreaterEquals: ordering(func(order int) bool { return order >= 0 }),
	operators.Equals:        equality(types.True),
	operators.NotEquals:     equality(types.False),

	"int": conversion(truncate), "uint": conversion(truncate),
	"double": conversion(func(r *big.Rat) *big.Rat { return r }),
	"string": func(args []ref.Val) ref.Val {
		if d, ok := args[0].(decimal); ok {
			return types.String(d)
		}
		return nil
	},
	"sum": sum, "sort": sortBy, "@sortByAssociatedKeys": sortBy, "format": format,
	loopFunction: inOrder, mapInsert: insert,

	"math.@min": extreme(-1), "math.@max": extreme(1),
	"math.ceil": ofNumber(ceil), "math.floor": ofNumber(floor),
	"math.round": ofNumber(round), "math.trunc": ofNumber(truncate),
	"math.abs":   ofNumber(func(r *big.Rat) *big.Rat { return r.Abs(r) }),
	"math.sign":  ofNumber(func(r *big.Rat) *big.Rat { return r.SetInt64(int64(r.Sign())) }),
	"math.isInf": ofEveryNumber(types.False), "math.isNaN": ofEveryNumber(types.False),
	"math.isFinite": ofEveryNumber(types.True),
	"math.sqrt": func(args []ref.Val) ref.Val {
		if !isNumber(args[0]) || exact(args[0]).Sign() < 0 {
			return types.NewErr("math.sqrt needs a number of zero or more")
		}
		return fromExact(squareRoot(exact(args[0])))
	},
}

// theirs holds cel-go's functions, by name and by overload.
var theirs = sync.OnceValue(func() map[string]*functions.Overload {
	all := map[string]*functions.Overload{}
	for _, declared := range environment().Functions() {
		bindings, _ := declared.Bindings() // planning a program reports the same error
		for _, b := range bindings {
			all[b.Operator] = b
		}
	}
	return all
})

func callTheirs(name string, args []ref.Val) ref.Val {
	switch f := theirs()[name]; {
	case f == nil || f.OperandTrait != 0 && !args[0].Type().HasTrait(f.OperandTrait):
	case isDecimal(args[0]) && name != operators.In && name != "type" && name != "dyn":
		// cel-go would take it for a float.
	case len(args) == 1 && f.Unary != nil:
		return f.Unary(args[0])
	case len(args) == 2 && f.Binary != nil:
		return f.Binary(args[0], args[1])
	case f.Function != nil:
		return f.Function(args...)
	}
	return mismatch(name, args)
}

func isDecimal(v ref.Val) bool { _, ok := v.(decimal); return ok }

func mismatch(name string, args []ref.Val) ref.Val {
	kinds := make([]string, len(args))
	for i, arg := range args {
		kinds[i] = arg.Type().TypeName()
	}
	return types.NewErr("%s does not take (%s)", strings.Trim(name, "_@"), strings.Join(kinds, ", "))
}

func arithmetic(op func(z, a, b *big.Rat) *big.Rat) function {
	return func(args []ref.Val) ref.Val {
		if !isNumber(args[0]) || !isNumber(args[1]) {
			return nil
		}
		return fromExact(op(new(big.Rat), exact(args[0]), exact(args[1])))
	}
}

func division(op func(z, a, b *big.Rat) *big.Rat) function {
	divide := arithmetic(op)
	return func(args []ref.Val) ref.Val {
		if args[1] == ref.Val(types.IntZero) {
			return types.NewErr("division by zero")
		}
		return divide(args)
	}
}

func ofNumber(op func(*big.Rat) *big.Rat) function {
	return func(args []ref.Val) ref.Val {
		if !isNumber(args[0]) {
			return nil
		}
		return fromExact(op(exact(args[0])))
	}
}

func ofEveryNumber(answer types.Bool) function {
	return func(args []ref.Val) ref.Val {
		if !isNumber(args[0]) {
			return nil
		}
		return answer
	}
}

// conversion also reads a number from text, as backends often send amounts.
func conversion(op func(*big.Rat) *big.Rat) function {
	convert := ofNumber(op)
	return func(args []ref.Val) ref.Val {
		if text, ok := args[0].(types.String); ok {
			if args[0] = numberIn(string(text)); !isNumber(args[0]) {
				return types.NewErr("the text is not a number")
			}
		}
		return convert(args)
	}
}

// compare orders two values of one kind.
func compare(a, b ref.Val) (order int, ok bool) {
	if isDecimal(a) || isDecimal(b) {
		if !isNumber(a) || !isNumber(b) {
			return 0, false
		}
		return compareNumbers(a, b), true
	}
	if first, ordered := a.(traits.Comparer); ordered {
		result, ok := first.Compare(b).(types.Int)
		return int(result), ok
	}
	return 0, false
}

func equality(want types.Bool) function {
	return func(args []ref.Val) ref.Val { return types.Bool(types.Equal(args[0], args[1]) == want) }
}

func ordering(holds func(order int) bool) function {
	return func(args []ref.Val) ref.Val {
		if order, ok := compare(args[0], args[1]); ok {
			return types.Bool(holds(order))
		}
		return mismatch("a comparison", args)
	}
}

// numbersIn returns the items of a list of numbers.
func numbersIn(v ref.Val) (items []ref.Val, ok bool) {
	list, ok := v.(traits.Lister)
	if !ok {
		return nil, false
	}
	items = itemsOf(list)
	return items, !slices.ContainsFunc(items, func(item ref.Val) bool { return !isNumber(item) })
}

func sum(args []ref.Val) ref.Val {
	items, ok := numbersIn(args[0])
	if !ok {
		return types.NewErr("sum needs a list of numbers")
	}
	// Small numbers are added apart, so that one long number does not slow every step.
	var short small
	var long big.Rat
	for _, item := range items {
		s, isSmall := smallOf(item)
		if next, fits := short.plus(s); isSmall && fits {
			short = next
		} else {
			long.Add(&long, exact(item))
		}
	}
	if long.Sign() == 0 {
		return short.value()
	}
	return fromExact(long.Add(&long, exact(short.value())))
}

func extreme(direction int) function {
	return func(args []ref.Val) ref.Val {
		items, ok := numbersIn(args[0])
		if len(args) > 1 || isNumber(args[0]) {
			items, ok = numbersIn(listOf(args))
		}
		if !ok || len(items) == 0 {
			return types.NewErr("math.least and math.greatest need one number or more")
		}
		return slices.MaxFunc(items, func(a, b ref.Val) int { order, _ := compare(a, b); return order * direction })
	}
}

// sortBy orders its first list by its last, which may be the same.
func sortBy(args []ref.Val) ref.Val {
	list, isList := args[0].(traits.Lister)
	by, areKeys := args[len(args)-1].(traits.Lister)
	if !isList || !areKeys {
		return mismatch("sort", args[:1])
	}
	keys, ordered := itemsOf(by), true
	sorted := make([]ref.Val, len(keys))
	for i := range sorted {
		sorted[i] = types.Int(i)
	}
	slices.SortStableFunc(sorted, func(i, j ref.Val) int {
		order, ok := compare(keys[i.(types.Int)], keys[j.(types.Int)])
		ordered = ordered && ok
		return order
	})
	if !ordered {
		return types.NewErr("sort needs values of one kind, that have an order")
	}
	for i, at := range sorted {
		sorted[i] = list.Get(at)
	}
	return listOf(sorted)
}

// inOrder refuses text, of which cel-go would find all true if it is empty.
func inOrder(args []ref.Val) ref.Val {
	switch over := args[0].(type) {
	case traits.Mapper:
		return orderedMap{over}
	case traits.Lister:
		return over
	}
	return mismatch("a comprehension", args[:1])
}

const mapInsert = "cel.@mapInsert"

// insert is a turn of transformMap or transformMapEntry, at each of which cel-go would copy all the keys so far.
func insert(args []ref.Val) ref.Val {
	if len(args) == 3 {
		return types.InsertMapKeyValue(args[0].(traits.Mapper), args[1], args[2])
	}
	more, ok := args[1].(traits.Mapper)
	if !ok {
		return mismatch("transformMapEntry", args[1:])
	}
	into := args[0]
	for it := more.Iterator(); !types.IsError(into) && it.HasNext() == types.True; {
		key := it.Next()
		into = insert([]ref.Val{into, key, more.Get(key)})
	}
	return into
}

func format(args []ref.Val) ref.Val {
	if at, ok := args[0].(types.Timestamp); ok {
		return formatTime(at.UTC(), args)
	}
	layout, isText := args[0].(types.String)
	values, isList := args[1].(traits.Lister)
	if !isText || !isList || len(args) > 2 {
		return mismatch("format", args)
	}
	args[0], args[1] = writeNumbers(string(layout), itemsOf(values))
	return nil
}

func formatTime(at time.Time, args []ref.Val) ref.Val {
	layout, isText := args[1].(types.String)
	if !isText {
		return mismatch("format", args)
	}
	if len(args) > 2 {
		zone, err := time.LoadLocation(fmt.Sprint(args[2].Value()))
		if err != nil {
			return types.WrapErr(err)
		}
		at = at.In(zone)
	}
	return types.String(at.Format(string(layout)))
}

var clausePattern = regexp.MustCompile(`%(?:%|(?:\.(\d+))?[a-zA-Z])`)

// writeNumbers makes text of the values that cel-go's format would round as floats, or not know.
func writeNumbers(layout string, values []ref.Val) (types.String, ref.Val) {
	next := 0
	layout = clausePattern.ReplaceAllStringFunc(layout, func(clause string) string {
		if clause == "%%" || next == len(values) {
			return clause
		}
		value, verb := &values[next], clause[len(clause)-1]
		next++
		digits, err := strconv.Atoi(cmp.Or(strings.Trim(clause[:len(clause)-1], "%."), "6"))
		switch {
		case isNumber(*value) && verb == 'f' && err == nil && digits <= places:
			*value = types.String(exact(*value).FloatString(digits))
		case isNumber(*value) && verb == 'e':
			float, _ := exact(*value).Float64()
			*value = types.Double(float)
			return clause
		case verb == 's' || verb == 'd' && isDecimal(*value):
			text, err := textOf(*value)
			if err != nil {
				return clause
			}
			*value = types.String(text)
		default:
			return clause
		}
		return "%s"
	})
	return types.String(layout), listOf(values)
}
