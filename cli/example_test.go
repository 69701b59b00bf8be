package cli_test

import (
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
