package serve_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/estribotest"
	"github.com/estribo-go/estribo/serve"
)

// A server is a handler, which can be mounted beside your own routes.
func Example() {
	ctx := context.Background()
	agent := &estribo.Agent[string]{Name: "greeter", Instructions: "Greet.", Model: estribotest.Say("Hello.")} // a scripted model
	runner, err := estribo.NewRunner(ctx, estribo.Config{Logger: slog.New(slog.DiscardHandler)}, agent)
	if err != nil {
		log.Fatal(err)
	}
	server, err := serve.New(ctx, runner, serve.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()

	mux := http.NewServeMux()
	mux.Handle("/agents/", http.StripPrefix("/agents", server))
	site := httptest.NewServer(mux)
	defer site.Close()

	started, err := http.Post(site.URL+"/agents/v1/runs", "application/json", strings.NewReader(`{"agent": "greeter", "prompt": "Hi", "id": "visit-1"}`))
	if err != nil {
		log.Fatal(err)
	}
	defer started.Body.Close()
	location, _ := started.Location()
	fmt.Println(started.Status, location.Path)

	events, err := http.Get(location.String() + "/events")
	if err != nil {
		log.Fatal(err)
	}
	defer events.Body.Close()
	_, _ = io.Copy(io.Discard, events.Body) // the stream ends when the run does

	run, _ := runner.Get(ctx, estribo.Ref{ID: "visit-1"})
	fmt.Println(run.Status, string(run.Output))
	// Output:
	// 202 Accepted /agents/v1/runs/visit-1
	// done "Hello."
}
