package estribo_test

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/estribotest"
	"github.com/estribo-go/estribo/llm"
)

type Product struct {
	ID string `json:"id"`
}

func searchTool() *estribo.Func[struct{}, []Product] {
	return &estribo.Func[struct{}, []Product]{
		Name: "search", Description: "Use to list the products.", Effect: estribo.ReadOnly,
		Run: func(context.Context, struct{}) ([]Product, error) { return []Product{{ID: "G-1"}}, nil },
	}
}

// refusals prints the rule behind each call or answer that is sent back to the model.
func refusals(e estribo.Event) {
	if e.Kind == estribo.EventRefused {
		fmt.Println("refused:", e.Detail)
	}
}

// An id that no tool returned goes back to the model, and never reaches you.
func ExampleGrounded() {
	ctx := context.Background()
	agent := &estribo.Agent[Product]{
		Name: "finder", Instructions: "Pick a product.", Tools: []estribo.Tool{searchTool()},
		Grounded: []estribo.Grounded{{Path: "id", From: "search.id"}},
		Model:    scripted(estribotest.Call("search", `{}`), estribotest.Answer(`{"id":"G-9"}`), estribotest.Answer(`{"id":"G-1"}`)),
	}
	runner := must(estribo.NewRunner(ctx, estribo.Config{OnEvent: refusals}, agent))
	fmt.Println(must(agent.Run(ctx, runner, estribo.Input{Prompt: "A mug"})).Output.ID)
	// Output:
	// refused: output
	// G-1
}

// Tool choice and order hold though the model ignores them, and a final tool's result is the output.
func ExampleAgent_toolChoice() {
	ctx := context.Background()
	present := &estribo.Func[Product, string]{
		Name: "present", Effect: estribo.ReadOnly, Requires: []string{"search"}, Final: true,
		Run: func(_ context.Context, p Product) (string, error) { return "We suggest " + p.ID, nil },
	}
	presenting := estribotest.Call("present", `{"id":"G-1"}`)
	agent := &estribo.Agent[string]{
		Name: "finder", Instructions: "Pick a product.", Tools: []estribo.Tool{searchTool(), present},
		ToolChoice: llm.Any, NoFinalAnswer: true,
		Model: scripted(estribotest.Say("A mug!"), presenting, estribotest.Call("search", `{}`), presenting),
	}
	runner := must(estribo.NewRunner(ctx, estribo.Config{OnEvent: refusals}, agent))
	fmt.Println(must(agent.Run(ctx, runner, estribo.Input{Prompt: "A mug"})).Output)
	// Output:
	// refused: tool_choice
	// refused: requires
	// We suggest G-1
}

// A model that is stuck is stopped, with a named reason.
func ExampleLimits() {
	ctx := context.Background()
	agent := &estribo.Agent[string]{
		Name: "finder", Instructions: "Pick a product.", Tools: []estribo.Tool{searchTool()},
		Limits: estribo.Limits{SameError: 2}, Model: estribotest.Call("search", `{}`),
	}
	res, _ := agent.Run(ctx, must(estribo.NewRunner(ctx, estribo.Config{}, agent)), estribo.Input{Prompt: "A mug"})
	fmt.Println(res.Status, res.Error.Code, res.Steps)
	// Output: failed loop 2
}

// The customer comes from your authentication, and a caller without the scope has no such tool.
func ExamplePin() {
	ctx := context.Background()
	type account struct {
		Customer string `json:"customer"`
	}
	orders := &estribo.Func[account, string]{
		Name: "list_orders", Effect: estribo.ReadOnly,
		Scopes: []string{"orders"}, Pins: map[string]estribo.Pin{"customer": {Caller: "subject"}},
		Run: func(_ context.Context, a account) (string, error) {
			fmt.Println("listing the orders of", a.Customer)
			return "[]", nil
		},
	}
	agent := &estribo.Agent[string]{
		Name: "support", Instructions: "Help.", Tools: []estribo.Tool{orders},
		Model: scripted(estribotest.Call("list_orders", `{}`), estribotest.Say("There are none.")),
	}
	runner := must(estribo.NewRunner(ctx, estribo.Config{OnEvent: refusals}, agent))
	must(agent.Run(ctx, runner, estribo.Input{Prompt: "My orders", Caller: estribo.Caller{Subject: "ana", Scopes: []string{"orders"}}}))
	must(agent.Run(ctx, runner, estribo.Input{Prompt: "My orders", Caller: estribo.Caller{Subject: "guest"}}))
	// Output:
	// listing the orders of ana
	// refused: unknown_tool
}

// A sensitive value is masked wherever the run is shown, in prose too.
func ExampleFunc_sensitive() {
	ctx := context.Background()
	profile := &estribo.Func[struct{}, json.RawMessage]{
		Name: "get_profile", Effect: estribo.ReadOnly, Sensitive: []string{"email"},
		Run: func(context.Context, struct{}) (json.RawMessage, error) {
			return []byte(`{"email":"ana@shop.example"}`), nil
		},
	}
	agent := &estribo.Agent[string]{
		Name: "support", Instructions: "Help.", Tools: []estribo.Tool{profile},
		Model: scripted(estribotest.Call("get_profile", `{}`), estribotest.Say("We write to ana@shop.example today.")),
	}
	runner := must(estribo.NewRunner(ctx, estribo.Config{}, agent))
	res := must(agent.Run(ctx, runner, estribo.Input{Prompt: "Where do you write?"}))
	messages := must(runner.Messages(ctx, res.Ref()))
	fmt.Println(messages[len(messages)-1].Text)
	// Output: We write to [masked-1] today.
}

type catalogue struct{}

func (catalogue) Tools(context.Context) ([]estribo.Tool, error) {
	return []estribo.Tool{searchTool()}, nil
}

// A toolset is asked for its tools when the Runner is built.
func ExampleToolset() {
	ctx := context.Background()
	agent := &estribo.Agent[string]{
		Name: "finder", Instructions: "Pick a product.", Toolsets: []estribo.Toolset{catalogue{}},
		Model: estribotest.Turn(func(req *llm.Request) (*llm.Reply, error) { return estribotest.Say("I can " + req.Tools[0].Name)(req) }),
	}
	fmt.Println(must(agent.Run(ctx, must(estribo.NewRunner(ctx, estribo.Config{}, agent)), estribo.Input{Prompt: "What can you do?"})).Output)
	// Output: I can search
}

// A widget is checked with the rest of a definition. Package serve gives it to MCP hosts.
func ExampleWidget() {
	search := searchTool()
	search.Widget = &estribo.Widget{HTML: "<!doctype html><ul id=products></ul>", ResourceDomains: []string{"cdn.shop.example"}}
	_, err := estribo.NewRunner(context.Background(), estribo.Config{}, search)
	fmt.Println(err)
	// Output: tool search: widget: "cdn.shop.example" must be a scheme and a host with no path, such as https://cdn.shop.example
}
