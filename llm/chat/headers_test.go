package chat_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/estribo-go/estribo/llm"
	"github.com/estribo-go/estribo/llm/chat"
)

// Headers are held back for their body unless they overflow the connection's buffer, so each size near it is tried.
func TestARequestArrivesWholeWhateverTheSizeOfItsHeaders(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Messages []struct{ Content string } }
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
			t.Error(err)
			return
		}
		w.Header().Set("Connection", "close")
		fmt.Fprintf(w, `{"choices":[{"message":{"content":"%d %d"},"finish_reason":"stop"}]}`, len(r.Header.Get("Pad")), len(body.Messages[0].Content))
	}))
	defer server.Close()
	for size := 800; size < 1100; size++ {
		model := &chat.Model{Name: "m", Settings: llm.Settings{BaseURL: server.URL, Retries: -1, Headers: map[string]string{"Pad": strings.Repeat("p", size)}}}
		reply, err := model.Generate(t.Context(), &llm.Request{Messages: []llm.Message{{Role: llm.RoleUser, Text: strings.Repeat("POST ", 20_000)}}})
		if want := fmt.Sprint(size, 100_000); err != nil || reply.Message.Text != want {
			t.Fatalf("want %s, got %+v, %v", want, reply, err)
		}
	}
}
