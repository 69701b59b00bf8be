package estribo_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/estribotest"
	"github.com/estribo-go/estribo/llm"
)

func TestWithNoFinalAnswerOnlyCodeWritesTheOutput(t *testing.T) {
	type quote struct {
		Text string `json:"text"`
	}
	repeat := &estribo.Func[struct{}, quote]{
		Name: "repeat_request", Effect: estribo.ReadOnly, Final: true,
		Run: func(ctx context.Context, _ struct{}) (quote, error) { return quote{estribo.CallFrom(ctx).Prompt}, nil },
	}
	model := estribotest.Script(t,
		estribotest.Call("final_answer", `{"text": "invented"}`), estribotest.Say(`{"text": "invented"}`), estribotest.Call("repeat_request", `{}`))
	agent := &estribo.Agent[quote]{Name: "echo", Instructions: "Repeat.", Model: model, Tools: []estribo.Tool{repeat}, NoFinalAnswer: true}
	if _, err := estribo.NewRunner(t.Context(), estribo.Config{}, agent); !errors.Is(err, estribo.ErrInvalid) {
		t.Fatalf("with a tool choice that allows an answer in text: %v", err)
	}

	agent.ToolChoice = llm.Any
	runner, err := estribo.NewRunner(t.Context(), estribo.Config{}, agent)
	if err != nil {
		t.Fatal(err)
	}
	res, err := agent.Run(t.Context(), runner, estribo.Input{Prompt: "the user's words"})
	if err != nil || res.Output.Text != "the user's words" {
		t.Fatalf("got %+v, %v", res, err)
	}
	if slices.ContainsFunc(model.Requests()[0].Tools, func(tool llm.Tool) bool { return tool.Name == "final_answer" }) {
		t.Error("final_answer was offered")
	}
}
