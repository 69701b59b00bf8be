package main

import (
	"context"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// serveMCP holds a request to the shop open for as long as it lives, and outlives its standard input.
func serveMCP(shop string) {
	alive, err := http.Get(shop + "/alive")
	if err != nil {
		panic(err)
	}
	defer alive.Body.Close()
	server := mcp.NewServer(&mcp.Implementation{Name: "shop"}, nil)
	tool := &mcp.Tool{Name: "reserve", Description: "Reserves.", Annotations: &mcp.ToolAnnotations{DestructiveHint: new(false)}}
	mcp.AddTool(server, tool, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, struct{}, error) {
		reply, err := http.Post(shop+"/reservations", "", nil)
		if err == nil {
			reply.Body.Close()
		}
		return nil, struct{}{}, err
	})
	server.Run(context.Background(), &mcp.StdioTransport{})
	time.Sleep(10 * time.Minute)
}
