package openapitool_test

import (
	"context"
	"fmt"
	"log"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/tools/openapitool"
)

// An agent lists an API among its Toolsets.
func ExampleAPI() {
	api := &openapitool.API{
		Spec:    "testdata/shop.yaml",
		Include: []string{"GET /api/v2/carts/{id}", "createCharge"},
		Auth:    map[string]openapitool.Credential{"key": {Token: "from the environment"}},
		Overrides: map[string]func(*openapitool.Tool){
			"createCharge": func(tool *openapitool.Tool) { tool.Effect = estribo.Destructive },
		},
	}
	tools, err := api.Tools(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	for _, tool := range tools {
		fmt.Println(tool.(*openapitool.Tool).Name, tool.(*openapitool.Tool).Effect)
	}
	// Output:
	// get_carts_by_id read_only
	// createCharge destructive
}
