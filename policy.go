package estribo

import (
	"encoding/json"
	"time"

	"github.com/estribo-go/estribo/internal/core/engine"
	"github.com/estribo-go/estribo/internal/core/journal"
)

// Facts is what a policy goes by. A function that gets them must not change them, and should do no I/O: that is what a
// [Lookup] is for. If it returns an error or panics it has no value, and the call is refused.
type Facts[In any] struct {
	scene
	// Args are the call's arguments, pinned ones included.
	Args   In
	Caller Caller
	Tenant string
	Now    time.Time
	// Bound holds the values that [Func.Binds] has fixed, and Look the results of the lookups so far, by name. A
	// result that is not JSON is a string.
	Bound, Look map[string]json.RawMessage
	// Result is set for a [Rule] with OnResult, for Binds and Outcome, and for [Undo.Arguments] once there is one.
	Result json.RawMessage
	// Status is set for Outcome: see [Content.Status].
	Status int
	// Item is set for the arguments of a lookup with Each.
	Item json.RawMessage
}

type scene = engine.SceneHandle

// Note records a value, as JSON, that the function at work went by. If the call is refused, operators see it.
func (f *Facts[In]) Note(name string, value any) {
	s := engine.SceneOf(f)
	if text, err := journal.Marshal(value); s != nil && err == nil {
		if s.Seen == nil {
			s.Seen = journal.Values{}
		}
		s.Seen[name] = text
	}
}

// Lookup is a fresh call of a read-only tool, which a policy makes before its rules are checked. The tool's own scopes,
// pins and rules apply. Its result grounds nothing, and only operators see it. If it fails, the call is refused.
//
// A lookup is not a lock: the world may change before the call is sent. Writes that exclude each other should share a
// KeyName, with a tenant's KeyScope.
type Lookup[In any] struct {
	// Name is the result's in [Facts.Look].
	Name string
	// Tool is a read-only [*Func]. It need not be among the agent's tools.
	Tool Tool
	// Arguments gives a value that encodes as a JSON object. Nil means none.
	Arguments func(*Facts[In]) (any, error)
	// Each, if set, gives a list of at most 50 items. The tool is called for each, and the result is a list.
	Each func(*Facts[In]) (any, error)
	// Else, if set, is what the model is told if the lookup fails.
	Else func(*Facts[In]) string
}

// Rule is a condition that each call must meet. It is checked before anyone is asked, and again, on fresh lookups,
// just before a first send. A repeat of an effect gets its stored result, and is not checked.
type Rule[In any] struct {
	// Name says which rule it is in events and metrics. The default is "rule 1", "rule 2" and so on.
	Name string
	// Require returns nil if the rule holds, and otherwise a [Feedback] for the model. Any other error refuses the call
	// too, but is logged as a fault, and the model is told only that a check could not be made.
	Require func(*Facts[In]) error
	// OnResult checks the rule after a read-only tool has run, and withholds a result that fails it.
	OnResult bool
}

// Quota bounds the sum of an amount over a tenant's effects. It is taken in one commit with the intent to send, so no
// race exceeds it. An effect counts while it stands or may stand.
type Quota[In any] struct {
	// Name is shared by every tool that gives it, and they must agree on the rest but for Sum and Else.
	Name string
	// Sum gives a call's amount. Nil counts calls.
	Sum func(*Facts[In]) (json.Number, error)
	Max json.Number
	// Per gives whose quota it is, such as a customer's id. Nil means the tenant's.
	Per func(*Facts[In]) (string, error)
	// Window is how long an effect counts, from its intent. Zero means for good.
	Window time.Duration
	// Else, if set, is what the model is told if there is no room.
	Else func(*Facts[In]) string
}

// ApprovalStep is one of the approvals that a call may need. Each is pending under an id of its own.
type ApprovalStep[In any] struct {
	// Operator says that only an operator may decide. Otherwise the caller may.
	Operator bool
	// When says whether the step applies. Nil means always.
	When func(*Facts[In]) (bool, error)
	// Editable names the arguments that the approver may change, with [Decision.Arguments]. They need the tool to have
	// a Key, and cannot be part of it, or pinned. An edit voids the other steps' approvals.
	Editable []string
}

// Undo names the call that reverses a tool's effect. Whoever makes that call, the effect is then undone: its key and
// its quotas are free again, and it no longer meets a Requires.
type Undo[In any] struct {
	// Tool is a writing [*Func] that is not Repeatable. It need not be among the agent's tools.
	Tool Tool
	// Arguments gives a value that encodes as a JSON object. It is also asked before there is a [Facts.Result], and
	// should return an error if it needs one.
	Arguments func(*Facts[In]) (any, error)
}
