package llm_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/estribo-go/estribo/llm"
	"github.com/tidwall/gjson"
)

// TestLive talks to the real servers in ESTRIBO_TEST_LIVE, a list of PROVIDER/NAME or
// PROVIDER/NAME@BASE_URL. It may cost money, so it runs only when asked for, in CI too.
func TestLive(t *testing.T) {
	targets := strings.Fields(os.Getenv("ESTRIBO_TEST_LIVE"))
	if len(targets) == 0 {
		t.Skip("ESTRIBO_TEST_LIVE names no server")
	}
	for _, target := range targets {
		name, baseURL, _ := strings.Cut(target, "@")
		start := func(t *testing.T, maxTokens int, prompt string) *talk {
			settings := llm.Settings{BaseURL: baseURL, Temperature: new(0.0), MaxTokens: maxTokens}
			return &talk{tb: t, model: newModel(t, name, settings), Request: llm.Request{Messages: []llm.Message{user(prompt)}, Memo: new(llm.Memo)}}
		}
		t.Run(name+"/text", func(t *testing.T) {
			c, shown := start(t, 500, "What is the capital of France? Answer in one word."), ""
			c.OnText = func(delta string) { shown += delta }
			if r := c.step(); r.Stop != llm.StopDone || !strings.Contains(shown, "Paris") || shown != r.Message.Text || r.Usage.InputTokens == 0 {
				t.Errorf("got %+v, shown as %q", r, shown)
			}
			c.Messages[2].Text = "What is the capital of Italy? Answer in one word."
			if r := c.step(); !strings.Contains(r.Message.Text, "Rome") {
				t.Errorf("the second answer is %+v", r)
			}
		})
		t.Run(name+"/truncation", func(t *testing.T) {
			if r := start(t, 16, "Write a long story about a horse.").step(); r.Stop != llm.StopTruncated {
				t.Errorf("got %+v", r)
			}
		})
		t.Run(name+"/output", func(t *testing.T) {
			c := start(t, 200, "What is the capital of France?")
			c.Output = json.RawMessage(`{"type":"object","properties":{"city":{"type":"string","enum":["Paris","Rome"]}},"required":["city"]}`)
			if r := c.step(); !gjson.Valid(r.Message.Text) || gjson.Get(r.Message.Text, "city").Str == "" {
				t.Errorf("got %+v", r)
			}
		})
		t.Run(name+"/result", func(t *testing.T) {
			c := start(t, 100, "Which city is order 7 in?")
			c.Tools = []llm.Tool{{Name: "orders.find", Description: "Finds an order.", Input: json.RawMessage(orderSchema)}}
			c.record(says("", call("a", "orders.find", `{"id":7}`)))
			c.Messages[2].Text = "Order 7 is in Lisbon."
			if r := c.step(); !strings.Contains(r.Message.Text, "Lisbon") {
				t.Errorf("got %+v", r)
			}
		})
	}
}
