package estribotest_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/estribo-go/estribo/estribotest"
	"github.com/estribo-go/estribo/llm"
)

// acmeModel is an adapter for a made-up provider, whose wire format is the llm types as JSON.
type acmeModel struct {
	url, key string
	flaw     string
}

type acmeRequest struct {
	Messages []llm.Message
	Tools    []llm.Tool
	Choice   llm.Choice
	Output   json.RawMessage `json:",omitempty"`
}

func (m acmeModel) Generate(ctx context.Context, req *llm.Request) (*llm.Reply, error) {
	sent := acmeRequest{Tools: req.Tools, Choice: req.Choice, Output: req.Output}
	for _, message := range req.Messages {
		if message.Native != nil && (message.Native.Format != "" || m.flaw == "drops reasoning") {
			message.Native = nil
		}
		sent.Messages = append(sent.Messages, message)
	}
	reply, failure := m.post(ctx, sent)
	if failure != nil && (failure.Kind == llm.ErrorUnavailable || failure.Kind == llm.ErrorRateLimit || m.flaw == "retries everything") {
		reply, failure = m.post(ctx, sent)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if failure != nil {
		return nil, failure
	}
	for i := range reply.Message.Calls {
		if call := &reply.Message.Calls[i]; call.ID == "" && m.flaw == "restarts ids" {
			call.ID = fmt.Sprint("call_", i)
		} else if call.ID == "" {
			call.ID = fmt.Sprint("call_", len(req.Messages), "_", i)
		}
	}
	if m.flaw == "ignores the stop reason" {
		reply.Stop = llm.StopDone
	}
	return reply, nil
}

func (m acmeModel) post(ctx context.Context, sent acmeRequest) (*llm.Reply, *llm.Error) {
	body, _ := json.Marshal(sent)
	req, _ := http.NewRequestWithContext(ctx, http.MethodPost, m.url, bytes.NewReader(body))
	req.Header.Set("X-Key", m.key)
	send := http.DefaultTransport.RoundTrip
	if m.flaw == "follows redirects" {
		send = http.DefaultClient.Do
	}
	resp, err := send(req)
	if err != nil {
		return nil, &llm.Error{Kind: llm.ErrorUnavailable, Message: err.Error()}
	}
	defer resp.Body.Close()
	var answer struct {
		llm.Reply
		Error *llm.Error
	}
	if err := json.NewDecoder(resp.Body).Decode(&answer); err != nil {
		return nil, &llm.Error{Kind: llm.ErrorUnavailable, Message: err.Error()}
	}
	if answer.Error != nil && m.flaw != "shows the key" {
		answer.Error.Message = strings.ReplaceAll(answer.Error.Message, m.key, "[redacted]")
	}
	return &answer.Reply, answer.Error
}

func TestConformanceOfAnOutsideAdapter(t *testing.T) {
	estribotest.Conformance(t, estribotest.Wire{
		Model: func(baseURL, key string) llm.Model { return acmeModel{baseURL, key, os.Getenv("ACME_FLAW")} },
		Read: func(body []byte) (*llm.Request, error) {
			var r acmeRequest
			err := json.Unmarshal(body, &r)
			return &llm.Request{Messages: r.Messages, Tools: r.Tools, Choice: r.Choice, Output: r.Output}, err
		},
		Write: func(w http.ResponseWriter, reply *llm.Reply) { _ = json.NewEncoder(w).Encode(reply) },
		Refuse: func(w http.ResponseWriter, kind llm.ErrorKind, message string) {
			_ = json.NewEncoder(w).Encode(map[string]llm.Error{"error": {Kind: kind, Message: message}})
		},
	})
}

func TestConformanceCatchesFlawedAdapters(t *testing.T) {
	for flaw, rule := range map[string]string{
		"drops reasoning":         "reasoning_goes_back",
		"retries everything":      "lasting_errors",
		"shows the key":           "lasting_errors",
		"restarts ids":            "calls_without_ids",
		"ignores the stop reason": "only_a_finished_reply",
		"follows redirects":       "a_redirect",
	} {
		suite := exec.Command(os.Args[0], "-test.run=^TestConformanceOfAnOutsideAdapter$")
		suite.Env = append(os.Environ(), "ACME_FLAW="+flaw)
		out, _ := suite.CombinedOutput()
		if !bytes.Contains(out, []byte("FAIL: TestConformanceOfAnOutsideAdapter/"+rule)) {
			t.Errorf("an adapter that %s passes %s:\n%s", flaw, rule, out)
		}
	}
}
