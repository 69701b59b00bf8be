package estribo_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/estribotest"
	"github.com/estribo-go/estribo/llm"
)

// cashier returns a Runner with an agent that charges a cart, after an approval.
func cashier(ctx context.Context) *estribo.Runner {
	charge := &estribo.Func[Charge, string]{
		Name: "charge", Effect: estribo.Destructive, Run: func(context.Context, Charge) (string, error) { return "paid", nil },
	}
	return must(estribo.NewRunner(ctx, estribo.Config{Store: estribo.MemoryStore()}, &estribo.Agent[string]{
		Name: "cashier", Instructions: "Charge the cart.", Tools: []estribo.Tool{charge},
		Model: scripted(estribotest.Call("charge", `{"cart":"A","cents":1200}`), estribotest.Say("It is paid.")),
	}))
}

// A dry run lists what would be done, and does none of it.
func ExampleInput_dryRun() {
	ctx := context.Background()
	effect := must(cashier(ctx).Run(ctx, "cashier", estribo.Input{Prompt: "Pay.", DryRun: true})).Effects[0]
	fmt.Println(effect.Tool, string(effect.Arguments), effect.State)
	// Output: charge {"cart":"A","cents":1200} simulated
}

// The runs of a session continue one conversation.
func ExampleInput_session() {
	ctx := context.Background()
	agent := &estribo.Agent[string]{Name: "support", Instructions: "Help.", Model: estribotest.Turn(func(req *llm.Request) (*llm.Reply, error) {
		return estribotest.Say("You began with: " + req.Messages[1].Text)(req)
	})}
	runner := must(estribo.NewRunner(ctx, estribo.Config{}, agent))
	must(agent.Run(ctx, runner, estribo.Input{Session: "ana", Prompt: "Hello"}))
	fmt.Println(must(agent.Run(ctx, runner, estribo.Input{Session: "ana", Prompt: "What did I say?"})).Output)
	fmt.Println(runner.DeleteSession(ctx, "", "ana"))
	// Output:
	// You began with: Hello
	// <nil>
}

// A request's handler stores a run, and a worker drives it.
func ExampleRunner_Start() {
	ctx := context.Background()
	runner := cashier(ctx)
	must(runner.Start(ctx, "cashier", estribo.Input{ID: "order-42", Prompt: "Pay."}))

	for _, queued := range must(runner.List(ctx, estribo.Query{Statuses: []estribo.Status{estribo.StatusQueued}})) {
		run, err := runner.Resume(ctx, queued.Ref())
		fmt.Println(run.ID, errors.Is(err, estribo.ErrPaused), run.Pending[0].Kind)
	}
	// Output: order-42 true approval
}

// Canceling is final, and the id stays taken once the run is pruned.
func ExampleRunner_Cancel() {
	ctx := context.Background()
	runner, job := cashier(ctx), estribo.Input{ID: "order-42", Prompt: "Pay."}
	paused, _ := runner.Run(ctx, "cashier", job)
	run := must(runner.Cancel(ctx, paused.Ref()))
	fmt.Println(run.Status, "with", len(run.Effects), "effects")

	must(runner.Prune(ctx, "", time.Now().Add(time.Minute)))
	_, err := runner.Run(ctx, "cashier", job)
	fmt.Println(errors.Is(err, estribo.ErrPruned))
	// Output:
	// canceled with 0 effects
	// true
}

// A tool asks a person, and is called again with the answer. This one is run with no agent and no model.
func ExampleQuestion() {
	ctx := context.Background()
	wrap := &estribo.Func[struct{}, string]{Name: "choose_paper", Effect: estribo.ReadOnly, Run: func(ctx context.Context, _ struct{}) (string, error) {
		if answer := estribo.CallFrom(ctx).Answer; answer != "" {
			return answer + " paper", nil
		}
		return "", &estribo.Question{Text: "Which colour?"}
	}}
	runner := must(estribo.NewRunner(ctx, estribo.Config{}, wrap))
	run, _ := runner.Run(ctx, "choose_paper", estribo.Input{Data: []byte(`{}`)})
	fmt.Println(run.Pending[0].Question.Text)

	must(runner.Decide(ctx, run.Ref(), estribo.Decision{Call: run.Pending[0].Call, Verdict: estribo.Answer, Text: "green"}))
	fmt.Println(string(must(runner.Resume(ctx, run.Ref())).Output))
	// Output:
	// Which colour?
	// "green paper"
}

// A plain refusal is not done, and the model is told why. Any other error leaves a doubt for an operator.
func ExampleNotDone() {
	ctx := context.Background()
	reserve := &estribo.Func[Product, string]{Name: "reserve", Effect: estribo.Write, Run: func(_ context.Context, p Product) (string, error) {
		if p.ID == "G-1" {
			return "", estribo.NotDone(estribo.Feedback("It is sold out. Try another."))
		}
		return "", errors.New("the connection was reset")
	}}
	agent := &estribo.Agent[string]{
		Name: "clerk", Instructions: "Reserve a mug.", Tools: []estribo.Tool{reserve},
		Model: scripted(estribotest.Call("reserve", `{"id":"G-1"}`), estribotest.Call("reserve", `{"id":"G-2"}`)),
	}
	runner := must(estribo.NewRunner(ctx, estribo.Config{Store: estribo.MemoryStore()}, agent))
	res, _ := agent.Run(ctx, runner, estribo.Input{Prompt: "A mug"})
	fmt.Println(res.Effects[0].State, res.Effects[1].State, res.Pending[0].Kind)
	// Output: not_done unknown in_doubt
}
