package gemini_test

import (
	"context"
	"fmt"

	"github.com/estribo-go/estribo/llm"
	"github.com/estribo-go/estribo/llm/gemini"
)

// Extra reaches the fields that have no setting of their own.
func ExampleModel() {
	model := &gemini.Model{Name: "gemini-3.8-flash", Settings: llm.Settings{
		APIKeyEnv: "SHOP_GEMINI_KEY",
		Extra:     []byte(`{"generationConfig": {"mediaResolution": "MEDIA_RESOLUTION_LOW"}}`),
	}}
	// A runner does this before a run starts.
	fmt.Println(model.Prepare(context.Background()))
	// Output: model gemini/gemini-3.8-flash: no API key: set the environment variable SHOP_GEMINI_KEY
}
