package mcptool_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/tools/mcptool"
)

// An agent lists a Server among its Toolsets.
func ExampleServer() {
	shop := new(site)
	shop.restart()
	running := httptest.NewServer(shop)
	defer running.Close()

	server := &mcptool.Server{
		URL:     running.URL,
		Include: []string{"charge", "quote"},
		Rename:  map[string]string{"quote": "quote_seats"},
		Overrides: map[string]func(*mcptool.Tool){
			"charge": func(tool *mcptool.Tool) { tool.Approval = estribo.ApprovalOperator },
		},
	}
	defer server.Close()
	tools, err := server.Tools(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	for _, tool := range tools {
		fmt.Println(tool.(*mcptool.Tool).Name, tool.(*mcptool.Tool).Effect)
	}
	// Output:
	// charge destructive
	// quote_seats read_only
}
