package chat_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/estribo-go/estribo/llm"
	"github.com/estribo-go/estribo/llm/chat"
)

func ExampleModel() {
	// A scripted server stands in for vLLM, llama.cpp or a gateway.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"Ho"}}]}`+"\n\n")
		fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"la"},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n")
	}))
	defer server.Close()

	model := &chat.Model{Name: "my-model", Settings: llm.Settings{BaseURL: server.URL + "/v1", Temperature: new(0.2)}}
	reply, err := model.Generate(context.Background(), &llm.Request{
		Messages: []llm.Message{{Role: llm.RoleUser, Text: "Say hello in Spanish."}},
		OnText:   func(delta string) { fmt.Println("delta:", delta) },
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(reply.Model, reply.Stop, reply.Message.Text)
	// Output:
	// delta: Ho
	// delta: la
	// chat/my-model done Hola
}
