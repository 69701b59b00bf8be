package clients

import (
	"context"
	"strconv"
	"strings"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/bench/internal/workload"
	"github.com/estribo-go/estribo/llm"
	"github.com/estribo-go/estribo/llm/chat"
	"github.com/estribo-go/estribo/store/postgres"
	"github.com/estribo-go/estribo/store/sqlite"
)

func estriboRun(ctx context.Context, job workload.Job) (Run, error) {
	store, err := OpenStore(ctx, job.Store)
	if err != nil {
		return nil, err
	}
	agent := Agent(job)
	runner, err := estribo.NewRunner(ctx, estribo.Config{Store: store}, agent)
	return func(ctx context.Context) (string, error) {
		res, err := agent.Run(ctx, runner, estribo.Input{Prompt: workload.Prompt})
		if err != nil {
			return "", err
		}
		return res.Output, nil
	}, err
}

// OpenStore opens a SQLite path, a Postgres URL or, for "", the memory store.
func OpenStore(ctx context.Context, location string) (estribo.Store, error) {
	switch {
	case location == "":
		return estribo.MemoryStore(), nil
	case strings.HasPrefix(location, "postgres"):
		return postgres.Open(ctx, location)
	}
	return sqlite.Open(ctx, location)
}

// Agent is the workload as an Estribo agent.
func Agent(job workload.Job) *estribo.Agent[string] {
	agent := &estribo.Agent[string]{
		Name: "bench", Instructions: workload.System, Limits: estribo.Limits{Steps: job.Steps + 2, ToolCalls: job.Steps},
		Model: &chat.Model{Name: "mock", Settings: llm.Settings{BaseURL: job.BaseURL(), APIKey: "key", MaxConcurrent: -1}},
	}
	if job.Mode == workload.InProcess {
		agent.Model = inProcess(job.Steps)
	}
	for _, name := range workload.Tools {
		agent.Tools = append(agent.Tools, &estribo.Func[workload.Arguments, string]{
			Name: name, Description: workload.Description, Effect: estribo.ReadOnly,
			Run: func(_ context.Context, a workload.Arguments) (string, error) { return workload.Result(a), nil },
		})
	}
	return agent
}

// inProcess is a model that answers at the given step.
type inProcess int

func (steps inProcess) Generate(_ context.Context, req *llm.Request) (*llm.Reply, error) {
	return replyAt(len(req.Messages)/2, int(steps)), nil
}

func replyAt(step, steps int) *llm.Reply {
	reply := &llm.Reply{Message: llm.Message{Role: llm.RoleAssistant}, Stop: llm.StopDone, Usage: llm.Usage{InputTokens: 900, OutputTokens: 20}}
	if tool, arguments := workload.Call(step); step < steps {
		reply.Message.Calls = []llm.Call{{ID: "call_" + strconv.Itoa(step), Name: tool, Arguments: arguments}}
	} else {
		reply.Message.Text = workload.Answer
	}
	return reply
}
