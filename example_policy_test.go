package estribo_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/estribotest"
)

// A refund is held to a fresh lookup and to a daily quota. A large one waits for an operator, who lowers it.
func ExampleRule() {
	ctx := context.Background()
	type order struct {
		ID    string `json:"id"`
		Cents int    `json:"cents,omitempty"`
	}
	type facts = estribo.Facts[order]
	getOrder := &estribo.Func[order, order]{
		Name: "get_order", Effect: estribo.ReadOnly,
		Run: func(_ context.Context, o order) (order, error) { return order{o.ID, 30000}, nil },
	}
	refund := &estribo.Func[order, string]{
		Name: "refund", Effect: estribo.Destructive, Key: []string{"id"}, KeyScope: estribo.KeyScopeTenant,
		Look: []estribo.Lookup[order]{{
			Name: "order", Tool: getOrder, Arguments: func(f *facts) (any, error) { return order{ID: f.Args.ID}, nil },
		}},
		Rules: []estribo.Rule[order]{{Name: "paid", Require: func(f *facts) error {
			var paid order
			if err := json.Unmarshal(f.Look["order"], &paid); err != nil {
				return err
			} else if f.Args.Cents > paid.Cents {
				return estribo.Feedback("That is more than was paid.")
			}
			return nil
		}}},
		Quotas: []estribo.Quota[order]{{
			Name: "refunds", Max: "50000", Window: 24 * time.Hour,
			Sum: func(f *facts) (json.Number, error) { return json.Number(strconv.Itoa(f.Args.Cents)), nil },
		}},
		Approvals: []estribo.ApprovalStep[order]{{
			Operator: true, Editable: []string{"cents"}, When: func(f *facts) (bool, error) { return f.Args.Cents > 20000, nil },
		}},
		Run: func(_ context.Context, o order) (string, error) {
			fmt.Println("refunding", o.Cents)
			return "done", nil
		},
	}
	agent := &estribo.Agent[string]{
		Name: "support", Instructions: "Help.", Tools: []estribo.Tool{refund},
		Model: scripted(
			estribotest.Call("refund", `{"id":"O-1","cents":40000}`),
			estribotest.Call("refund", `{"id":"O-1","cents":30000}`),
			estribotest.Say("Half is refunded."),
		),
	}
	runner := must(estribo.NewRunner(ctx, estribo.Config{Store: estribo.MemoryStore(), OnEvent: refusals}, agent))
	res, _ := agent.Run(ctx, runner, estribo.Input{Prompt: "Refund O-1"})
	fmt.Println(res.Status)
	must(runner.Decide(ctx, res.Ref(), estribo.Decision{
		Call: res.Pending[0].Call, Verdict: estribo.Approve, Operator: true, Arguments: json.RawMessage(`{"cents":15000}`),
	}))
	fmt.Println(must(agent.Resume(ctx, runner, res.Ref())).Output)
	// Output:
	// refused: rule
	// paused
	// refunding 15000
	// Half is refunded.
}

// A backend that answers "not yet" confirms the effect later, by its idempotency key. An operator then undoes it.
func ExampleRunner_Confirm() {
	ctx := context.Background()
	void := &estribo.Func[Product, string]{
		Name: "void_label", Effect: estribo.Write, Key: []string{"id"},
		Run: func(_ context.Context, p Product) (string, error) {
			fmt.Println("voiding the label of", p.ID)
			return "voided", nil
		},
	}
	var sentUnder string
	label := &estribo.Func[Product, string]{
		Name: "order_label", Effect: estribo.Write, Key: []string{"id"},
		Undo: &estribo.Undo[Product]{Tool: void, Arguments: func(f *estribo.Facts[Product]) (any, error) { return f.Args, nil }},
		Run: func(ctx context.Context, _ Product) (string, error) {
			sentUnder = estribo.CallFrom(ctx).IdempotencyKey
			return "queued", estribo.Accepted(nil)
		},
	}
	runner := must(estribo.NewRunner(ctx, estribo.Config{Store: estribo.MemoryStore()}, label))
	run, _ := runner.Run(ctx, "order_label", estribo.Input{Data: json.RawMessage(`{"id":"G-1"}`)})
	fmt.Println(run.Pending[0].Kind)

	// In the webhook's handler:
	confirmed := must(runner.Confirm(ctx, estribo.Confirmation{IdempotencyKey: sentUnder, Verdict: estribo.ResolveDone}))
	fmt.Println(must(runner.Resume(ctx, estribo.Ref{ID: confirmed.Run})).Effects[0].State)

	undo := must(runner.Undo(ctx, run.Ref(), "", "olga"))
	fmt.Println(must(runner.Resume(ctx, undo.Ref())).Status)
	// Output:
	// confirmation
	// done
	// voiding the label of G-1
	// done
}
