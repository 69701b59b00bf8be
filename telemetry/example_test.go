package telemetry_test

import (
	"context"
	"fmt"
	"log"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/estribotest"
	"github.com/estribo-go/estribo/telemetry"
)

func ExampleInstrument() {
	ctx, spans := context.Background(), tracetest.NewSpanRecorder()
	agent := &estribo.Agent[string]{Name: "greeter", Instructions: "Greet the customer.", Model: estribotest.Say("Hello.")}
	runner, err := estribo.NewRunner(ctx, estribo.Config{}, agent)
	if err != nil {
		log.Fatal(err)
	}
	if err := telemetry.Instrument(runner, telemetry.Config{TracerProvider: sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))}); err != nil {
		log.Fatal(err)
	}
	if _, err := agent.Run(ctx, runner, estribo.Input{Prompt: "Hi"}); err != nil {
		log.Fatal(err)
	}
	for _, span := range spans.Ended() {
		fmt.Println(span.Name())
	}
	// Output:
	// chat
	// invoke_agent greeter
}
