package journal

// Entry is the ledger's row for one attempt under one key of a tenant. The key stands as its latest attempt does.
// The zero Entry is a key that was never used.
type Entry struct {
	Key string `json:"key" mask:"keep"`
	// Tenant is set only in a listing of all tenants.
	Tenant string `json:"-" mask:"keep"`
	// Version counts the changes to the key, over all its attempts, from 1. Every change is a compare-and-swap on it.
	Version int         `json:"version"`
	State   EffectState `json:"state"`
	Tool    string      `json:"tool" mask:"keep"`
	// Scope and ScopeID say whose key it is.
	Scope   string `json:"scope" mask:"keep"`
	ScopeID string `json:"scope_id,omitempty"`
	// Arguments are in canonical form.
	Arguments string `json:"arguments"`
	// Attempt counts from 1. A new one, with a new wire key, begins only after the last was not done.
	Attempt int `json:"attempt"`
	// Sends counts the intents of this attempt.
	Sends int `json:"sends,omitempty"`
	// Run and Call made the latest intent.
	Run  string `json:"run"`
	Call string `json:"call" mask:"keep"`
	// Subject is who began the attempt, in Session, and ApprovedBy names those who allowed it.
	Subject    string   `json:"subject,omitempty"`
	Session    string   `json:"session,omitempty"`
	ApprovedBy []string `json:"approved_by,omitempty"`
	// Bound holds a hash of each of the caller's bindings, and Takes what the attempt took of quotas.
	Bound map[string]string `json:"bound,omitempty" mask:"keep"`
	Takes []Take            `json:"takes,omitempty"`
	// Twin is the same for the same caller's same call, in whichever run and scope.
	Twin string `json:"twin,omitempty" mask:"keep"`
	// Topic is the same for the attempts, of any tool and scope, whose key fields have the same values.
	Topic string `json:"topic,omitempty" mask:"keep"`
	// Sensitive says that only the run's journal tells what to mask. Masked stands in for that once the run is pruned.
	Sensitive bool         `json:"sensitive,omitempty"`
	Masked    *AttemptText `json:"masked,omitempty" mask:"drop"`
	// Former says that format 1 gave the attempt its key, which a call may no longer derive. Once it is erased, it is
	// found by Outline, which has a hash in place of its ScopeID and of each value of its arguments.
	Former  bool   `json:"former,omitempty"`
	Outline string `json:"outline,omitempty" mask:"keep"`
	// Destination is a hash of where the attempt went.
	Destination string `json:"destination,omitempty" mask:"keep"`
	// Idempotent says that the tool was so when the attempt began. A later claim does not cover it.
	Idempotent bool `json:"idempotent,omitempty"`
	FirstSent  Time `json:"first_sent,omitempty"`
	// Deadline is the time after which no intent of this attempt is acted on.
	Deadline Time `json:"deadline,omitempty"`
	// ConfirmBy is when an accepted attempt falls into doubt.
	ConfirmBy Time   `json:"confirm_by,omitempty"`
	Result    string `json:"result,omitempty"`
	// Receipt says that Result is the answer with which the backend accepted the attempt.
	Receipt bool `json:"receipt,omitempty"`
	// Detached is the run of its own in which the call goes on.
	Detached string `json:"detached,omitempty"`

	// Reverse is the key of the call that undoes the attempt. LinkedLate says that it was not known from the first
	// send on, so that such a call may have been made unnoticed.
	Reverse    string `json:"reverse,omitempty" mask:"keep"`
	LinkedLate bool   `json:"linked_late,omitempty"`
	// ReverseTool tells the reverse from the other tools that share its key.
	ReverseTool string `json:"reverse_tool,omitempty" mask:"keep"`
	// ReverseAt is where the reverse's tool pointed. A call of it that goes elsewhere, such as to staging, undoes nothing.
	ReverseAt string `json:"reverse_at,omitempty" mask:"keep"`
	// Covers holds the wire keys of the attempts that this one was sent to undo. Unsure holds those of them that were
	// unsettled then, and so may have landed after it.
	Covers []string `json:"covers,omitempty" mask:"keep"`
	Unsure []string `json:"unsure,omitempty" mask:"keep"`
	// AfterUndo says that an earlier attempt happened and was undone, so the backend may still have a record of it.
	AfterUndo bool `json:"after_undo,omitempty"`
	// UndoneBy is the wire key of the attempt that undid this one.
	UndoneBy string `json:"undone_by,omitempty" mask:"keep"`
	// Words holds what backends and operators have said of the key's attempts.
	Words []Word `json:"words,omitempty"`
}

// AttemptText is the part of an entry that may hold a sensitive value.
type AttemptText struct {
	Subject    string   `json:"subject,omitempty"`
	Arguments  string   `json:"arguments"`
	Result     string   `json:"result,omitempty"`
	ApprovedBy []string `json:"approved_by,omitempty"`
}

// Word is a confirmation, or an operator's reopening, of one attempt.
type Word struct {
	Attempt int         `json:"attempt"`
	Verdict EffectState `json:"verdict"`
	By      string      `json:"by,omitempty"`
	Reason  string      `json:"reason,omitempty"`
	At      Time        `json:"at"`
	// Contradicts says that the attempt had ended otherwise, and was left so.
	Contradicts bool `json:"contradicts,omitempty"`
}

// DetachedFrom reports whether the attempt is under way in a detached run other than the given one.
func (e *Entry) DetachedFrom(run string) bool {
	return e.Detached != "" && e.Detached != run && (e.State == EffectPending || e.State.Unsettled())
}

// AwaitedReverse returns Reverse for as long as there is something to undo.
func (e *Entry) AwaitedReverse() string {
	if !e.State.HoldsKey() {
		return ""
	}
	return e.Reverse
}

// AttemptQuery selects attempts of one tenant, newest first by (FirstSent, Key, Attempt). A zero field other than
// Tenant selects everything.
type AttemptQuery struct {
	Tenant string
	// AllTenants takes the place of Tenant.
	AllTenants     bool
	Session, Topic string
	Tool           string
	State          EffectState
	Subject        string
	// Former selects by [Entry.Former].
	Former bool
	// Twin selects the unsettled attempts that have this [Entry.Twin], and oldest first.
	Twin string
	// Keys selects the attempts under any of these, and Reverses those with any as their [Entry.AwaitedReverse].
	// Both list by (Key, Attempt).
	Keys, Reverses []string
	// Since is the earliest FirstSent, and Until the first that is too late.
	Since, Until Time
	// After continues a listing from the last attempt of the page before.
	After *Entry
	Limit int
}

// Tally counts one tool's attempts in one state, on one day.
type Tally struct {
	// Day counts from 1 January 1970.
	Day   int64
	Tool  string
	State EffectState
	Count int
}

// Quota is what has been taken of one allowance. The zero Quota is one that was never used.
type Quota struct {
	Name string `json:"name"`
	// Version counts the changes to the quota, from 1. Every change is a compare-and-swap on it.
	Version int `json:"version"`
	// Open is the sum of the attempts that are unsettled, which never age out.
	Open string `json:"open,omitempty"`
	// Done holds the amounts of the effects that stand, oldest first.
	Done []Spending `json:"done,omitempty"`
}

// Spending is the sum of the effects that began from one moment to another.
type Spending struct {
	From   Time   `json:"from"`
	To     Time   `json:"to"`
	Amount string `json:"amount"`
}
