// This program does the workload as a typed loop on openai-go.
package main

import (
	"context"
	"encoding/json"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/estribo-go/estribo/bench/internal/client"
	"github.com/estribo-go/estribo/bench/internal/workload"
)

func main() { client.Main(setUp) }

func setUp(_ context.Context, job workload.Job) (client.Run, error) {
	api := openai.NewClient(option.WithBaseURL(job.BaseURL()), option.WithAPIKey("key"), option.WithHTTPClient(client.Pooled(job)))
	var schema openai.FunctionParameters
	if err := json.Unmarshal([]byte(workload.Schema), &schema); err != nil {
		return nil, err
	}
	var tools []openai.ChatCompletionToolUnionParam
	for _, name := range workload.Tools {
		tools = append(tools, openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{
			Name: name, Description: openai.String(workload.Description), Parameters: schema,
		}))
	}
	ask := func(ctx context.Context, params openai.ChatCompletionNewParams) (*openai.ChatCompletion, error) {
		if job.Mode == workload.Whole {
			return api.Chat.Completions.New(ctx, params)
		}
		stream := api.Chat.Completions.NewStreaming(ctx, params)
		defer stream.Close()
		var whole openai.ChatCompletionAccumulator
		for stream.Next() {
			whole.AddChunk(stream.Current())
		}
		return &whole.ChatCompletion, stream.Err()
	}
	return func(ctx context.Context) (string, error) {
		params := openai.ChatCompletionNewParams{Model: "mock", Tools: tools, Messages: []openai.ChatCompletionMessageParamUnion{
			openai.SystemMessage(workload.System), openai.UserMessage(workload.Prompt),
		}}
		for {
			completion, err := ask(ctx, params)
			if err != nil {
				return "", err
			}
			message := completion.Choices[0].Message
			if len(message.ToolCalls) == 0 {
				return message.Content, nil
			}
			var arguments workload.Arguments
			if err := json.Unmarshal([]byte(message.ToolCalls[0].Function.Arguments), &arguments); err != nil {
				return "", err
			}
			params.Messages = append(params.Messages, message.ToParam(), openai.ToolMessage(workload.Result(arguments), message.ToolCalls[0].ID))
		}
	}, nil
}
