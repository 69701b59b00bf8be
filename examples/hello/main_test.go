package main

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
)

func TestHelloRunsAgainstAScriptedServer(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		item := `{"type":"function_call","call_id":"1","name":"get_celsius","arguments":"{\"City\":\"Oslo\"}"}`
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), `"output":"4"`) {
			item = `{"type":"message","role":"assistant","content":[{"type":"output_text","text":"{\"Coat\":true}"}]}`
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"status":"completed","output":[`+item+`]}`)
	}))
	defer server.Close()
	model.Settings.BaseURL, model.Settings.APIKey = server.URL, "test"
	var printed strings.Builder
	log.SetOutput(io.MultiWriter(&printed, t.Output()))
	defer log.SetOutput(os.Stderr)

	if main(); !strings.Contains(printed.String(), "take a coat: true") {
		t.Errorf("it printed %q", &printed)
	}
}

func TestHelloIsShortAndIsTheOneInTheDocs(t *testing.T) {
	source, err := os.ReadFile("main.go")
	if lines := strings.Count(string(source), "\n"); err != nil || lines > 30 {
		t.Errorf("main.go has %d lines (%v)", lines, err)
	}
	if guide, err := os.ReadFile("../../docs/go.md"); !strings.Contains(string(guide), string(source)) {
		t.Errorf("docs/go.md does not show main.go as it is (%v)", err)
	}
}
