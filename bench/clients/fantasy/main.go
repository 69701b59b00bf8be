// This program does the workload with fantasy's agent.
package main

import (
	"context"

	"charm.land/fantasy"
	"charm.land/fantasy/providers/openaicompat"

	"github.com/estribo-go/estribo/bench/internal/client"
	"github.com/estribo-go/estribo/bench/internal/workload"
)

func main() { client.Main(setUp) }

func setUp(ctx context.Context, job workload.Job) (client.Run, error) {
	provider, err := openaicompat.New(openaicompat.WithBaseURL(job.BaseURL()), openaicompat.WithAPIKey("key"), openaicompat.WithHTTPClient(client.Pooled(job)))
	if err != nil {
		return nil, err
	}
	model, err := provider.LanguageModel(ctx, "mock")
	if err != nil {
		return nil, err
	}
	var tools []fantasy.AgentTool
	for _, name := range workload.Tools {
		tools = append(tools, fantasy.NewAgentTool(name, workload.Description,
			func(_ context.Context, a workload.Arguments, _ fantasy.ToolCall) (fantasy.ToolResponse, error) {
				return fantasy.NewTextResponse(workload.Result(a)), nil
			}))
	}
	agent := fantasy.NewAgent(model, fantasy.WithSystemPrompt(workload.System), fantasy.WithTools(tools...))
	return func(ctx context.Context) (string, error) {
		var result *fantasy.AgentResult
		var err error
		if job.Mode == workload.Whole {
			result, err = agent.Generate(ctx, fantasy.AgentCall{Prompt: workload.Prompt})
		} else {
			result, err = agent.Stream(ctx, fantasy.AgentStreamCall{Prompt: workload.Prompt})
		}
		if err != nil {
			return "", err
		}
		return result.Response.Content.Text(), nil
	}, nil
}
