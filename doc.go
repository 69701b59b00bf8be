// Package estribo runs LLM agents in a backend, where a tool call may create an order or move money.
//
// An agent and its tools are struct literals. A [Runner] checks them all, and runs them on a [Store]:
//
//	search := &estribo.Func[Query, []Gift]{Name: "search_gifts", Effect: estribo.ReadOnly, Run: shop.Search}
//	agent := &estribo.Agent[Picks]{Name: "gift_finder", Model: model, Instructions: "...", Tools: []estribo.Tool{search}}
//	runner, err := estribo.NewRunner(ctx, estribo.Config{Store: store}, agent)
//	res, err := agent.Run(ctx, runner, estribo.Input{ID: "order-42", Prompt: "..."}) // res.Output is a Picks
//
// A run is one agent pursuing one goal. A step is one model call in it, a call is one use of a tool, and
// an effect is what a writing call does to the world. The journal holds a run's records, and a session is
// a conversation of several runs.
//
// # Promises
//
//  1. An effect happens at most once, through crashes, retries, repeated calls and racing processes. Where
//     its outcome cannot be known, the run stops and says so.
//  2. A run survives kill -9: run it again with the same [Input.ID], or use [Runner.Resume], and it goes on
//     from its last record.
//  3. Rules are enforced by code. Tool scope, tool choice, order, schemas and approvals hold even when the
//     model or the provider ignores them.
//  4. Every run ends, with a valid output or a named reason and the list of its effects.
//  5. Every run replays exactly, with no model, tool or network.
//  6. No attempt begins unless each [Rule] held at its last check, and no race exceeds a [Quota].
//  7. A conversation outlives any one turn, and the model is told of every effect in it that stands or may stand.
//
// # Errors
//
// A nil error means a valid output. A run that waits for a person returns [ErrPaused]: see [Run.Pending] and
// [Runner.Decide]. A run that failed returns an [*Error] with its code. Canceling the context leaves the
// run to be resumed; [Runner.Cancel] ends it. Once a run exists, its result comes with any error.
//
// # Schemas
//
// Schemas are inferred from Go types. A field is required unless it is a pointer or is tagged omitempty or
// omitzero. These tags add to it:
//
//	description:"..."   what the model is told about the field
//	enum:"a,b,c"        the allowed values
//	min:"1" max:"10"    bounds on a number, or on the length of a string or list
//	pattern:"^G-"       a regular expression
//	format:"date"       a JSON Schema format, which is enforced
//
// On a list, enum, pattern and format apply to each item.
package estribo
