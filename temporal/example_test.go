package temporal_test

import (
	"context"
	"log"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/llm/openai"
	"github.com/estribo-go/estribo/serve"
	"github.com/estribo-go/estribo/store/postgres"
	"github.com/estribo-go/estribo/temporal"
)

// One program is the server, or with the argument "worker" one of its workers.
func Example() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := runRole(ctx, os.Args[len(os.Args)-1]); err != nil {
		log.Print(err)
	}
}

func runRole(ctx context.Context, role string) error {
	store, err := postgres.Open(ctx, os.Getenv("ESTRIBO_DB"))
	if err != nil {
		return err
	}
	defer store.Close()
	agent := &estribo.Agent[string]{Name: "greeter", Instructions: "Greet.", Model: &openai.Model{Name: "gpt-6-luna"}}
	runner, err := estribo.NewRunner(ctx, estribo.Config{Store: store}, agent)
	if err != nil {
		return err
	}
	cluster, err := temporal.New(temporal.Config{Address: "127.0.0.1:7233"})
	if err != nil {
		return err
	}
	defer cluster.Close()

	if role == "worker" {
		return cluster.Work(ctx, runner, temporal.Worker{})
	}
	var config serve.Config
	if err := cluster.Dispatch(ctx, &config); err != nil {
		return err
	}
	server, err := serve.New(ctx, runner, config)
	if err != nil {
		return err
	}
	defer server.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:8080")
	if err != nil {
		return err
	}
	return server.Serve(ctx, listener)
}
