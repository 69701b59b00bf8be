package anthropic_test

import (
	"context"
	"fmt"

	"github.com/estribo-go/estribo/llm"
	"github.com/estribo-go/estribo/llm/anthropic"
)

// All runs that share a model share its cap on requests.
func ExampleModel() {
	model := &anthropic.Model{Name: "claude-sonnet-5-5", Settings: llm.Settings{
		APIKeyEnv:     "SHOP_ANTHROPIC_KEY",
		Reasoning:     "low",
		MaxConcurrent: 32,
	}}
	// A runner does this before a run starts.
	fmt.Println(model.Prepare(context.Background()))
	// Output: model anthropic/claude-sonnet-5-5: no API key: set the environment variable SHOP_ANTHROPIC_KEY
}
