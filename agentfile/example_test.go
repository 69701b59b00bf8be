package agentfile_test

import (
	"context"
	"fmt"
	"log"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/agentfile"
	"github.com/estribo-go/estribo/estribotest"
)

func ExampleLoad() {
	ctx := context.Background()
	file, err := agentfile.Load(ctx, "testdata/greeter.yaml", agentfile.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()
	file.Agent.Model = estribotest.Say("¡Hola, Ana!") // scripted, so that the example needs no key

	runner, err := estribo.NewRunner(ctx, estribo.Config{}, file.Agent)
	if err != nil {
		log.Fatal(err)
	}
	res, err := file.Agent.Run(ctx, runner, estribo.Input{Prompt: "I am Ana."})
	fmt.Println(string(res.Output), err)
	// Output: "¡Hola, Ana!" <nil>
}
