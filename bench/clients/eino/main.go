// This program does the workload with eino's ReAct agent.
package main

import (
	"context"

	"github.com/cloudwego/eino-ext/components/model/openai"
	"github.com/cloudwego/eino/components/tool/utils"
	"github.com/cloudwego/eino/flow/agent/react"
	"github.com/cloudwego/eino/schema"

	"github.com/estribo-go/estribo/bench/internal/client"
	"github.com/estribo-go/estribo/bench/internal/workload"
)

func main() { client.Main(setUp) }

func setUp(ctx context.Context, job workload.Job) (client.Run, error) {
	model, err := openai.NewChatModel(ctx, &openai.ChatModelConfig{BaseURL: job.BaseURL(), APIKey: "key", Model: "mock", HTTPClient: client.Pooled(job)})
	if err != nil {
		return nil, err
	}
	config := &react.AgentConfig{ToolCallingModel: model, MaxStep: 2*job.Steps + 2}
	for _, name := range workload.Tools {
		tool, err := utils.InferTool(name, workload.Description, func(_ context.Context, a workload.Arguments) (string, error) {
			return workload.Result(a), nil
		})
		if err != nil {
			return nil, err
		}
		config.ToolsConfig.Tools = append(config.ToolsConfig.Tools, tool)
	}
	agent, err := react.NewAgent(ctx, config)
	ask := func(ctx context.Context) (*schema.Message, error) {
		messages := []*schema.Message{schema.SystemMessage(workload.System), schema.UserMessage(workload.Prompt)}
		if job.Mode == workload.Whole {
			return agent.Generate(ctx, messages)
		}
		stream, err := agent.Stream(ctx, messages)
		if err != nil {
			return nil, err
		}
		return schema.ConcatMessageStream(stream)
	}
	return func(ctx context.Context) (string, error) {
		answer, err := ask(ctx)
		if err != nil {
			return "", err
		}
		return answer.Content, nil
	}, err
}
