package clients

import (
	"context"
	"encoding/json"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/estribo-go/estribo/bench/internal/workload"
)

func openaiGo(job workload.Job) (Run, error) {
	client := openai.NewClient(option.WithBaseURL(job.BaseURL()), option.WithAPIKey("key"), option.WithHTTPClient(pooled()))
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
			return client.Chat.Completions.New(ctx, params)
		}
		stream := client.Chat.Completions.NewStreaming(ctx, params)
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
