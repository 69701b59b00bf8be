package estribo_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/llm"
)

// counter calls a tool until the given step. Its replies are made beforehand, so that they cost nothing.
type counter []*llm.Reply

func (c counter) Generate(_ context.Context, req *llm.Request) (*llm.Reply, error) {
	return c[len(req.Messages)/2-1], nil
}

func TestAllocationsAStepDoNotGrowWithTheHistory(t *testing.T) {
	type page struct {
		Page int `json:"page"`
	}
	result := strings.Repeat("x", 1024)
	perStep := func(steps int) float64 {
		model := make(counter, steps)
		for i := range model {
			calls := []llm.Call{{ID: "a", Name: "search", Arguments: fmt.Sprintf(`{"page":%d}`, i)}}
			model[i] = &llm.Reply{Stop: llm.StopDone, Message: llm.Message{Calls: calls}}
		}
		model[steps-1].Message = llm.Message{Text: "Done."}
		a := textAgent(model, &estribo.Func[page, string]{Name: "search", Effect: estribo.ReadOnly, Run: func(context.Context, page) (string, error) {
			return result, nil
		}})
		a.Limits = estribo.Limits{Steps: steps + 2, ToolCalls: steps}
		runner := newRunner(t, a)
		return testing.AllocsPerRun(3, func() { must(a.Run(t.Context(), runner, estribo.Input{Prompt: "go"})) }) / float64(steps)
	}
	const most = 90
	if short, long := perStep(50), perStep(1000); long > short+2 || long > most {
		t.Errorf("a step takes %.0f allocations in a run of 50 and %.0f in a run of 1,000; the most allowed is %d", short, long, most)
	}
}
