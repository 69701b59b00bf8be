// Command office is an MCP server for tests. It serves the tools of a JSON file on standard I/O, and notes each
// call in the file that OFFICE_CALLS names.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func main() {
	var list mcp.ListToolsResult
	data, err := os.ReadFile(os.Args[1])
	if err == nil {
		err = json.Unmarshal(data, &list)
	}
	if err != nil {
		log.Fatal(err)
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "office"}, &mcp.ServerOptions{PageSize: 7})
	for _, tool := range list.Tools {
		server.AddTool(tool, call)
	}
	if err := server.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		log.Fatal(err)
	}
}

func call(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	calls, err := os.OpenFile(os.Getenv("OFFICE_CALLS"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer calls.Close()
	_, err = fmt.Fprintln(calls, r.Params.Name)
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "result of " + r.Params.Name}}}, err
}
