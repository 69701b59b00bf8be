package local_test

import (
	"context"
	"fmt"
	"log"

	"github.com/estribo-go/estribo/llm"
	"github.com/estribo-go/estribo/llm/local"
)

func ExampleModel() {
	model := &local.Model{
		Name:       local.Default,
		OnProgress: func(p local.Progress) { log.Printf("%s %q: %d of %d", p.Stage, p.File, p.Done, p.Total) },
	}
	defer model.Close()

	reply, err := model.Generate(context.Background(), &llm.Request{
		Messages: []llm.Message{{Role: llm.RoleUser, Text: "Name a gift for a gardener."}},
	})
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println(reply.Message.Text)
}

// Nothing is downloaded or started until the model is used.
func ExampleModel_Info() {
	model := &local.Model{Name: "Qwen/Qwen3-1.7B-GGUF:Q8_0"}
	fmt.Println(model.Info().Name)
	// Output: local/Qwen/Qwen3-1.7B-GGUF:Q8_0
}
