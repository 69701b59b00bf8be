// This program does the workload in Estribo, with validation and the journal on.
package main

import (
	"context"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/bench/internal/agent"
	"github.com/estribo-go/estribo/bench/internal/client"
	"github.com/estribo-go/estribo/bench/internal/workload"
)

func main() { client.Main(setUp) }

func setUp(ctx context.Context, job workload.Job) (client.Run, error) {
	store, err := agent.OpenStore(ctx, job.Store)
	if err != nil {
		return nil, err
	}
	looker := agent.New(job)
	runner, err := estribo.NewRunner(ctx, estribo.Config{Store: store}, looker)
	return func(ctx context.Context) (string, error) {
		res, err := looker.Run(ctx, runner, estribo.Input{Prompt: workload.Prompt})
		if err != nil {
			return "", err
		}
		return res.Output, nil
	}, err
}
