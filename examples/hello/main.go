package main

import (
	"context"
	"log"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/llm/openai"
)

type Query struct{ City string }
type Advice struct{ Coat bool }

var model = &openai.Model{Name: "gpt-6-luna"}

func main() {
	weather := &estribo.Func[Query, int]{Name: "get_celsius", Description: "Use for a city's temperature now.",
		Effect: estribo.ReadOnly, Run: func(context.Context, Query) (int, error) { return 4, nil }}
	agent := &estribo.Agent[Advice]{Name: "adviser", Model: model, Tools: []estribo.Tool{weather},
		Instructions: "Check the temperature, then say whether to take a coat."}
	runner, err := estribo.NewRunner(context.Background(), estribo.Config{}, agent)
	if err != nil {
		log.Fatal(err)
	}
	res, err := agent.Run(context.Background(), runner, estribo.Input{Prompt: "I am off to Oslo."})
	if err != nil {
		log.Fatal(err)
	}
	log.Println("take a coat:", res.Output.Coat)
}
