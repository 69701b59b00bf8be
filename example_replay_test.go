package estribo_test

import (
	"bytes"
	"context"
	"fmt"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/estribotest"
)

func ExampleRunner_Replay() {
	ctx, config := context.Background(), estribo.Config{Store: estribo.MemoryStore()}
	agent := estribo.Agent[string]{Name: "greeter", Instructions: "Greet warmly.", Model: estribotest.Say("Hello!")}
	run := must(must(estribo.NewRunner(ctx, config, &agent)).Run(ctx, "greeter", estribo.Input{Prompt: "Hi"}))

	changed := agent
	changed.Instructions = "Greet briefly."
	fmt.Println(must(estribo.NewRunner(ctx, config, &changed)).Replay(ctx, run.Ref(), "greeter"))
	// Output:
	// step 1 (greeter) differs in the instructions
	//   recorded: Greet warmly.
	//   replayed: Greet briefly.
}

func ExampleRunner_Fork() {
	ctx := context.Background()
	runner := must(estribo.NewRunner(ctx, estribo.Config{},
		&estribo.Agent[string]{Name: "warm", Instructions: "Greet warmly.", Model: estribotest.Say("Hello, and welcome!")},
		&estribo.Agent[string]{Name: "brief", Instructions: "Greet briefly.", Model: estribotest.Say("Hi.")},
	))
	run := must(runner.Run(ctx, "warm", estribo.Input{Prompt: "Hi"}))
	fork := must(runner.Fork(ctx, run.Ref(), estribo.Fork{At: 0, Agent: "brief"}))
	fmt.Println(string(fork.Output), fork.DryRun)
	// Output: "Hi." true
}

func ExampleRunner_Export() {
	ctx := context.Background()
	agent := &estribo.Agent[string]{Name: "greeter", Instructions: "Greet warmly.", Model: estribotest.Say("Hello!")}
	production, laptop := must(estribo.NewRunner(ctx, estribo.Config{}, agent)), must(estribo.NewRunner(ctx, estribo.Config{}))
	run := must(production.Run(ctx, "greeter", estribo.Input{ID: "visit-7", Prompt: "Hi"}))

	var file bytes.Buffer
	if err := production.Export(ctx, run.Ref(), &file); err != nil {
		fmt.Println(err)
	}
	imported := must(laptop.Import(ctx, estribo.Ref{}, &file))
	fmt.Println(imported.ID, imported.Status, laptop.Replay(ctx, imported.Ref(), ""))
	// Output: visit-7 done <nil>
}
