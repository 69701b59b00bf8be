package documenttool_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/tools/documenttool"
)

// An agent lists a Reader among its Toolsets. Here its tool is run directly.
func ExampleReader() {
	ctx := context.Background()
	tools, err := (&documenttool.Reader{Dirs: []string{"testdata"}}).Tools(ctx)
	if err != nil {
		log.Fatal(err)
	}
	runner, err := estribo.NewRunner(ctx, estribo.Config{}, tools[0].(*documenttool.Tool))
	if err != nil {
		log.Fatal(err)
	}
	run, err := runner.Run(ctx, "load_document", estribo.Input{Data: json.RawMessage(`{"source": "returns.html"}`)})
	fmt.Println(string(run.Output), err)
	// Output: "# Returns\n\nWithin 30 days." <nil>
}
