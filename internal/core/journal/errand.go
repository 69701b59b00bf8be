package journal

// Errand is the work of a run that has no model: a detached call, or an undo. It has its parent's definition, caller
// and keys, takes no turn in their session, and outlives it.
type Errand struct {
	Parent string `json:"parent"`
	// Undo lists the effects to reverse, newest first. It is empty for a detached call, whose journal opens with it.
	Undo []Open `json:"undo,omitempty"`
	// By is the operator who asked for the undo.
	By string `json:"by,omitempty"`
	// The rest is as the parent had it.
	Bound  Values   `json:"bound,omitempty"`
	State  Values   `json:"state,omitempty"`
	Masked []string `json:"masked,omitempty" mask:"drop"`
}

// Open begins a call that no model asked for.
type Open struct {
	Role OpenRole `json:"role"`
	// Agent holds Tool. For a reverse call, that is the tool whose effect it undoes.
	Agent     string `json:"agent" mask:"keep"`
	Tool      string `json:"tool" mask:"keep"`
	Arguments string `json:"arguments"`
	Key       string `json:"key" mask:"keep"`
	// From is the parent's call, and Attempt the attempt that it began, if any.
	From    string `json:"from" mask:"keep"`
	Attempt int    `json:"attempt,omitempty"`
	// State is, for a watch, what the parent knew of the effect.
	State EffectState `json:"state,omitempty"`
	// Approvals are those that the parent's call had.
	Approvals []Approval `json:"approvals,omitempty"`
	// Requires holds the parent's effects by which a detached call met its tool's requires.
	Requires []Requirement `json:"requires,omitempty"`
}

// Requirement holds the wire keys of the attempts by which a required tool has succeeded. A read's is empty.
type Requirement struct {
	Tool string   `json:"tool" mask:"keep"`
	Keys []string `json:"keys" mask:"keep"`
}

// OpenRole says what an errand's call is for.
type OpenRole string

// The roles of an errand's calls.
const (
	OpenDetached OpenRole = "detached"
	OpenWatch    OpenRole = "watch" // learns whether an effect stands, and never sends it
	OpenReverse  OpenRole = "reverse"
)

// Approval is a person's leave for one of a tool's approval steps.
type Approval struct {
	Step int    `json:"step,omitempty"`
	By   string `json:"by,omitempty"`
	// Destination is where the tool pointed when they were asked, and Summary what they read.
	Destination string `json:"destination,omitempty" mask:"keep"`
	Summary     string `json:"summary,omitempty"`
}
