package openai_test

import (
	"context"
	"fmt"

	"github.com/estribo-go/estribo/llm"
	"github.com/estribo-go/estribo/llm/openai"
)

// Azure OpenAI serves the same API, with a deployment's name for the model's.
func ExampleModel() {
	model := &openai.Model{Name: "my-deployment", Settings: llm.Settings{
		BaseURL:   "https://my-resource.openai.azure.com/openai/v1",
		APIKeyEnv: "SHOP_AZURE_KEY",
	}}
	// A runner does this before a run starts.
	fmt.Println(model.Prepare(context.Background()))
	// Output: model openai/my-deployment: no API key: set the environment variable SHOP_AZURE_KEY
}
