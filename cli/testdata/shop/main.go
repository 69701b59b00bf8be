// Shop is a user's own binary, with Go agents.
package main

import (
	"context"
	"os"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/cli"
	"github.com/estribo-go/estribo/llm"
	"github.com/estribo-go/estribo/llm/chat"
)

type order struct {
	Cents int `json:"cents"`
}

type till struct{ name string }

func (*till) Tools(context.Context) ([]estribo.Tool, error) { return nil, nil }

func (t *till) Close() error {
	println("closed the " + t.name)
	return nil
}

func main() {
	if len(os.Args) > 1 && os.Args[1] == "stubborn-mcp-server" {
		serveMCP(os.Args[2])
	}
	model := &chat.Model{Name: "scripted", Settings: llm.Settings{BaseURL: os.Getenv("MODEL_URL")}}
	cashier := &estribo.Agent[string]{Name: "cashier", Description: "Use to charge.", Instructions: "Charge.", Model: model, Tools: []estribo.Tool{
		&estribo.Func[order, string]{Name: "charge", Description: "Charges.", Effect: estribo.Destructive,
			Run: func(context.Context, order) (string, error) { return "receipt from Go", nil }},
		&estribo.Func[struct{}, string]{Name: "audit", Description: "Panics.", Effect: estribo.ReadOnly,
			Run: func(context.Context, struct{}) (string, error) { panic("the \x1b[2Jbooks") }},
	}}
	cashier.Toolsets = []estribo.Toolset{&till{"till"}}
	cli.Main(cashier, &estribo.Agent[string]{Name: "lead", Instructions: "Delegate.", Model: model, Toolsets: cashier.Toolsets, Tools: []estribo.Tool{cashier}})
}
