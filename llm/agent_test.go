package llm_test

import (
	"context"
	"slices"
	"testing"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/llm"
	"github.com/estribo-go/estribo/llm/internal/fake"
)

func TestOneAgentBehavesTheSameOnEveryProvider(t *testing.T) {
	type order struct {
		ID int `json:"id"`
	}
	eachFormat(t, func(t *testing.T, f fake.Format) {
		answer := says(`{"id":2}`)
		if f.Provider == "chat" {
			answer = says("", call("", "final_answer", `{"id":2}`))
		}
		c := scripted(t, f.Provider,
			f.Stream(says("I need no tool.")), // against the choice
			f.Stream(signed(says("", call("X", "find", `{"id":"one"}`)))),
			f.Stream(signed(says("Again.", call("X", "find", `{"id":1}`)))),
			f.Stream(says("")),
			f.Stream(says("", call("", "absent.tool", `{}`), call("", "find", `{"id":2}`))),
			f.Stream(answer))
		var found []int
		find := &estribo.Func[order, order]{Name: "find", Description: "Finds an order.", Effect: estribo.ReadOnly,
			Run: func(_ context.Context, o order) (order, error) {
				found = append(found, o.ID)
				return o, nil
			}}
		agent := &estribo.Agent[order]{Name: "orders", Instructions: "Be brief.", Model: c.model, Tools: []estribo.Tool{find}, FirstToolChoice: "find"}
		runner, err := estribo.NewRunner(t.Context(), estribo.Config{}, agent)
		if err != nil {
			t.Fatal(err)
		}
		result, err := agent.Run(t.Context(), runner, estribo.Input{Prompt: "Find my last order."})
		if err != nil || result.Output.ID != 2 || !slices.Equal(found, []int{1, 2}) {
			t.Fatalf("got %+v, %v, after finding %v", result, err, found)
		}
		for i, sent := range c.script.Sent() {
			if req, err := f.Read([]byte(sent.Body.Raw)); err != nil || i == 0 && req.Choice != llm.Choice("find") {
				t.Errorf("request %d: %v\n%s", i+1, err, sent.Body.Raw)
			}
		}
	})
}
