package estribo_test

import (
	"slices"
	"strconv"
	"testing"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/estribotest"
	"github.com/estribo-go/estribo/llm"
)

func calling(calls []llm.Call) estribotest.Turn {
	return func(*llm.Request) (*llm.Reply, error) {
		return &llm.Reply{Stop: llm.StopDone, Message: llm.Message{Calls: calls}}, nil
	}
}

func TestAFloodOfEndingsMeetsTheCallLimit(t *testing.T) {
	flood := slices.Repeat([]llm.Call{{ID: "same", Name: "give_up"}}, 5000)
	agent := textAgent(estribotest.Script(t, calling(append(flood, llm.Call{Name: "search"}))), toolOf("search", estribo.ReadOnly, returning("ok")))
	runner := newRunner(t, agent)
	res, err := agent.Run(t.Context(), runner, estribo.Input{Prompt: "a mug"})
	if codeOf(err) != estribo.CodeLimit {
		t.Fatalf("got %v", err)
	}
	messages, err := runner.Messages(t.Context(), res.Ref())
	if err != nil {
		t.Fatal(err)
	}
	checkPairing(t, messages)
}

func TestAWideStepGivesEachCallItsResult(t *testing.T) {
	calls := make([]llm.Call, 1200)
	for i := range calls {
		calls[i] = llm.Call{ID: "call_1_2", Name: "search", Arguments: `{"page":` + strconv.Itoa(i) + `}`}
	}
	agent := textAgent(estribotest.Script(t, calling(calls), func(req *llm.Request) (*llm.Reply, error) {
		checkPairing(t, req.Messages)
		return &llm.Reply{Stop: llm.StopDone, Message: llm.Message{Text: "Done."}}, nil
	}), toolOf("search", estribo.ReadOnly, returning("ok")))
	agent.Limits.ToolCalls = len(calls)
	if _, err := agent.Run(t.Context(), newRunner(t, agent), estribo.Input{Prompt: "every page"}); err != nil {
		t.Fatal(err)
	}
}
