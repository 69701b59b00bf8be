package loop

import (
	"time"

	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/core/mask"
	"github.com/estribo-go/estribo/internal/core/tracecontext"
	"github.com/estribo-go/estribo/llm"
)

// State is all that a run's records say. Its exported fields are for reading. It is not safe for
// concurrent use.
type State struct {
	Start *journal.Start
	// Fork is set on a run that began as a copy of another.
	Fork         *journal.Fork
	Status       journal.Status
	Records      int
	Created, Now journal.Time
	// Elapsed is the time spent under a live owner.
	Elapsed time.Duration
	// Threads holds the root agent's conversation, then each subagent's.
	Threads []*Thread
	// Calls holds every call of every thread, oldest first.
	Calls []*Call
	// Effects has one entry a key.
	Effects []*Effect
	// Values is the session state, as the run's tools have left it. The map is replaced, never changed.
	Values journal.Values
	// Bound holds the values that results have fixed, in the run or its session. The map is replaced, never changed.
	Bound journal.Values
	// Masked holds the values of sensitive fields seen so far.
	Masked mask.Set
	// Trace is the span that later owners join: the first owner's or, until there is one, the caller's.
	Trace tracecontext.Trace

	plan      *Plan
	begun     bool
	preambles map[string]string
	// format1 says that the present owner decided by the first release's rules, as happens only in a replay.
	format1 bool
	// met is what the present owner found of a gateway call's requirements.
	met []journal.Requirement
	// pausedAnew says that the latest pause was on a wait that no earlier one had.
	pausedAnew bool
	// barred holds, by key, the doubt in another run that stopped a call. It stops the run's repeats too.
	barred map[string]*journal.Twin
	// memory is what the session held when the run began, and log where that is stored.
	memory journal.Memory
	log    journal.Log
	// news is what the run was told of its session's effects, which memory has taken in.
	news []journal.SessionEffect
	// left is what the run had when it last failed for want of a model, and so has left in its session.
	left    *leaving
	context map[string]int
	cancel  *journal.Cancel
	// sending is the call whose intent this owner wrote, until its outcome is recorded.
	sending   *Call
	succeeded map[string]bool
	budgeted  map[string]int
	evidence  evidence
	// waived is the part of Elapsed, up to waivedUntil, that went on outages. retryAt is the next try in one.
	waived, waivedUntil time.Duration
	retryAt             journal.Time
	// unclose undoes an end that an outage or a crash brought about.
	unclose []func()
	crashes int
	// given is, in a replay, the next record if it is one that masking has made underivable.
	given journal.Record
}

// Thread is one agent's conversation: the root agent's, or that of one subagent call.
type Thread struct {
	ID    int
	Agent *journal.Agent
	// Parent is the call that opened the thread; nil on the root.
	Parent *Call
	// Messages is everything said, whatever compaction has since hidden from the model.
	Messages []llm.Message
	// Spent includes the thread's subagents.
	Spent Spent
	// Step is the number, counted over the whole run, of the thread's latest step.
	Step int
	// Prefix changes whenever the next request will not extend the last.
	Prefix int
	End    *journal.End

	phase  phase
	limits journal.Limits
	began  time.Duration // State.working when the thread opened
	turns  int           // steps of the present agent
	// handedOn holds the sensitive paths of the agents that have passed the thread on.
	handedOn []string
	// earlier holds those agents, whose guardrails and grounding still bind it.
	earlier []*journal.Agent
	// unsaid is news of the session that waits for the thread's next request.
	unsaid string
	// rejected says that the model would not take the thread's latest request.
	rejected bool
	// speakers is the line of handoffs of the session's last turn, until this one has taken it up.
	speakers []string
	history

	choice   llm.Choice
	firstMet bool
	reply    *journal.Reply
	open     []*Call // the calls of the latest reply
	settled  int     // so many at the start of open are known to have results

	inputPassed  bool
	outputGuard  *journal.Guard
	final        *Call  // a final tool's successful call, not yet accepted as the output
	handoff      string // the agent to pass the thread to
	failure      *journal.Failure
	repeats      map[repeat]tally
	failedBefore bool

	outage     *Outage
	halted     bool          // by its outage, until the next owner
	waitsSince time.Duration // State.Elapsed at its latest step or reply
}

type phase int

const (
	phaseReady   phase = iota // between steps
	phaseAsking               // a step awaits its reply
	phaseReplied              // the reply is not checked yet
	phaseCalling              // its calls are under way
	phaseEnded
)

// Spent is what a thread has taken from the budget.
type Spent struct {
	// Steps counts those begun, and Replies those answered.
	Steps, Replies int
	ToolCalls      int
	Usage          llm.Usage
	CostUSD        float64
}

// Call is one use of a tool.
type Call struct {
	// ID is ours, and unique in the run.
	ID     string
	Thread *Thread
	Step   int
	// Request is the call as the model made it, or the one that it passed to call_tool.
	Request llm.Call
	// Agent made the call. Tool is nil if it holds none of that name.
	Agent *journal.Agent
	Tool  *journal.Tool
	// Arguments are canonical and include pinned values. They are set once the call is accepted.
	Arguments string
	Key       string
	// Repairs says what was done to make the Request's arguments fit.
	Repairs []string
	// Ask is what the call is waiting for, since AskedAt.
	Ask     *journal.Ask
	AskedAt journal.Time
	// Asks counts the times that the call has waited, and so tells one wait from the next.
	Asks int
	// Decision is the latest approval, denial or answer, and Question the latest question.
	Decision *journal.Decision
	Question *journal.Question
	// Decided holds every decision, oldest first.
	Decided []Decided
	// Judgement is the policy's latest.
	Judgement *journal.Judgement
	Child     *Thread
	Result    *journal.Result
	// Open is set on an errand's call. Reverses is then the watch on the effect that it undoes, if it does.
	Open     *journal.Open
	Reverses *Call

	index int // in State.Calls
	plan  *Plan
	// calledAs is the name that the model called, and found the answer to a call of find_tools.
	calledAs string
	found    *journal.Found
	guard    *journal.Guard
	// judgedAt is when the Judgement was made; zero once anything has happened that calls for another.
	judgedAt journal.Time
	// edited says that an approver changed the arguments.
	edited bool
	// approvals are those that still count, of the approvalsAsked so far.
	approvals      []journal.Approval
	approvalsAsked int
	resolved       bool
	// pausedOn names the latest of the call's waits that the run paused on.
	pausedOn string
	write    write
}

// Decided is a decision on the wait of that id, at which the call's arguments were Asked.
type Decided struct {
	*journal.Decision
	Wait, Asked string
}

// write is a writing call's dealings with the ledger.
type write struct {
	// last is the latest exchange. It is fresh until the run changes owner.
	last  *journal.Effect
	fresh bool
	// outcome is the latest report from the tool itself.
	outcome *journal.Effect
	// attempt is the attempt that this call began; zero if none.
	attempt int
	// sender is the run that the attempt is the work of, which a fork's past is not.
	sender string
	// involved says that the call sent the effect or took on settling it.
	involved bool
	// waited says that the call has waited for the outcome of the attempt in last, and earlier counts those before it.
	waited  bool
	earlier int
	// destination is where the tool pointed at the latest read.
	destination string
	// These count from the last change of owner.
	began           journal.Time
	resends, checks int
	at              journal.Time
}

// Effect is what a run knows of one key.
type Effect struct {
	// Call is the latest call that touched the key.
	Call  *Call
	State journal.EffectState
	// Repeat says that the effect was done before, outside this run.
	Repeat bool
	result string
	// freed says that a simulated call would have freed the key.
	freed bool
}

// New returns the state of an empty journal. If the run turns out to have the plan's spec, it shares the
// plan's compiled schemas; plan may be nil.
func New(plan *Plan) *State {
	return &State{plan: plan, succeeded: map[string]bool{}, budgeted: map[string]int{}, barred: map[string]*journal.Twin{}}
}

// Fold returns the state after the given records.
func Fold(plan *Plan, records []journal.Record) (*State, error) {
	s := New(plan)
	for _, r := range records {
		if err := s.Apply(r); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// Root returns the root agent's thread.
func (s *State) Root() *Thread { return s.Threads[0] }

// Up returns the thread that opened t; nil for the root.
func (t *Thread) Up() *Thread {
	if t.Parent == nil {
		return nil
	}
	return t.Parent.Thread
}

func (t *Thread) within(outer *Thread) bool {
	for ; t != nil; t = t.Up() {
		if t == outer {
			return true
		}
	}
	return false
}

func (t *Thread) charge(spend func(*Spent)) {
	for ; t != nil; t = t.Up() {
		spend(&t.Spent)
	}
}

// Depth counts the subagent calls above a thread.
func (t *Thread) Depth() (depth int) {
	for up := t.Up(); up != nil; up = up.Up() {
		depth++
	}
	return depth
}

// StepCalls returns the calls of the thread's latest reply.
func (t *Thread) StepCalls() []*Call { return t.open }

// Model names the model that gave the thread's latest reply, which may have stood in for its agent's.
func (t *Thread) Model() string {
	if t.reply == nil || t.reply.Model == "" {
		return t.Agent.Model
	}
	return t.reply.Model
}
