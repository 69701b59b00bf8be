package estribotest_test

import (
	"context"
	"fmt"
	"log"
	"testing"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/estribotest"
)

// These stand for your test's argument and your agent.
var (
	t        *testing.T
	checkout *estribo.Agent[string]
)

// A turn is a model too, which gives the same reply to every request.
func ExampleTurn() {
	ctx := context.Background()
	agent := &estribo.Agent[string]{Name: "greeter", Instructions: "Greet.", Model: estribotest.Say("Hola.")}
	runner, err := estribo.NewRunner(ctx, estribo.Config{}, agent)
	if err != nil {
		log.Fatal(err)
	}
	res, err := agent.Run(ctx, runner, estribo.Input{Prompt: "Hello"})
	fmt.Println(res.Output, err)
	// Output: Hola. <nil>
}

func ExampleScript() {
	checkout.Model = estribotest.Script(t,
		estribotest.Call("get_cart", `{"cart":"A"}`),
		estribotest.Say("It comes to 12 dollars."),
	)
}

func ExampleDrill() {
	// Every job here keeps its run id, so it is never retried under another.
	estribotest.Drill(t, checkout, estribotest.DrillOptions{Skip: []string{"job_retried"}})
}

func ExampleReplay() {
	if run := estribotest.Replay(t, "testdata/order-42.json", checkout); len(run.Effects) != 1 {
		t.Errorf("the run committed %v", run.Effects)
	}
}
