// Package serve offers the definitions of a [estribo.Runner] as MCP tools and through an HTTP API.
//
//	server, err := serve.New(ctx, runner, serve.Config{Token: os.Getenv("ESTRIBO_TOKEN")})
//	...
//	err = server.Serve(ctx, listener) // until ctx ends; then it drains
//
// Each agent is one tool, and so is each [estribo.Func] that was given to the Runner by itself. A [Server] is
// also an [net/http.Handler], to mount in a server of your own; call [Server.Close] when that stops.
//
// A run is in the store before its caller hears of it, and belongs to no connection. A call that is sent
// again joins the run that it began, and a server that starts takes up the runs that were left unfinished.
package serve
