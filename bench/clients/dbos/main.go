// This program does the workload as a DBOS workflow.
package main

import (
	"context"
	"encoding/json"
	"log/slog"
	"strings"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	_ "github.com/dbos-inc/dbos-transact-golang/dbos/driver/sqlite" // registers itself

	"github.com/estribo-go/estribo/bench/internal/client"
	"github.com/estribo-go/estribo/bench/internal/workload"
	"github.com/estribo-go/estribo/llm"
)

func main() { client.Main(setUp) }

// setUp records each model reply and each tool result as a step of a workflow, with DBOS's defaults.
func setUp(ctx context.Context, job workload.Job) (client.Run, error) {
	url := job.Store
	if !strings.HasPrefix(url, "postgres") {
		url = "sqlite:" + url
	}
	engine, err := dbos.NewContext(ctx, dbos.Config{AppName: "bench", DatabaseURL: url, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return nil, err
	}
	dbos.RegisterWorkflow(engine, dbosAgent)
	return func(context.Context) (string, error) {
		handle, err := dbos.RunWorkflow(engine, dbosAgent, job.Steps)
		if err != nil {
			return "", err
		}
		return handle.GetResult()
	}, dbos.Launch(engine)
}

func dbosAgent(ctx dbos.Context, steps int) (string, error) {
	for step := 1; ; step++ {
		reply, err := dbos.RunAsStep(ctx, func(context.Context) (llm.Reply, error) { return *workload.ReplyAt(step, steps), nil })
		if err != nil || reply.Message.Calls == nil {
			return reply.Message.Text, err
		}
		if _, err := dbos.RunAsStep(ctx, func(context.Context) (string, error) {
			var arguments workload.Arguments
			err := json.Unmarshal([]byte(reply.Message.Calls[0].Arguments), &arguments)
			return workload.Result(arguments), err
		}); err != nil {
			return "", err
		}
	}
}
