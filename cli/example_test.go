package cli_test

import (
	"context"
	"flag"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/cli"
	"github.com/estribo-go/estribo/llm/openai"
)

// As the body of main, this gives a program whose "run greeter PROMPT" runs the agent.
func ExampleMain() {
	cli.Main(&estribo.Agent[string]{
		Name:         "greeter",
		Instructions: "Greet the customer.",
		Model:        &openai.Model{Name: "gpt-6-luna"},
	})
}

// A flag of the program's own shapes its agent, and --model chooses the model.
func ExampleProgram() {
	flags := flag.NewFlagSet("greet", flag.ContinueOnError)
	shop := flags.String("shop", "our shop", "the `NAME` of the shop")
	program := cli.Program{
		Flags: flags,
		Model: "openai/gpt-6-luna",
		Definitions: func(context.Context) ([]estribo.Definition, error) {
			return []estribo.Definition{&estribo.Agent[string]{Name: "greeter", Instructions: "Welcome the customer to " + *shop + "."}}, nil
		},
	}
	program.Main()
}
