// Package httptool makes a tool of an HTTP endpoint:
//
//	checkout := &estribo.Func[Cart, estribo.Content]{Name: "checkout", Effect: estribo.Destructive}
//	err := httptool.Attach(checkout, httptool.Endpoint{Method: "POST", URL: shop + "/carts/{cart_id}/checkout"})
//
// A writing tool's request carries an Idempotency-Key header, is never resent by the transport and follows
// no redirect. A 2xx is done. A request that was never sent, or got a 4xx other than 408, 409 or 499, is
// not done, unless the refusal says that its key has been used. Anything else is unknown.
package httptool

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/internal/core/engine"
	"github.com/estribo-go/estribo/internal/text/schema"
	"github.com/estribo-go/estribo/tools/internal/arguments"
	"github.com/estribo-go/estribo/tools/internal/destination"
	"github.com/estribo-go/estribo/tools/internal/httpcall"
)

// Endpoint is a request with places for arguments.
//
// In URL and Headers, {field} takes the argument of that name, escaped, and {idempotency_key} takes a
// writing call's key. The host can hold neither. {{ and }} stand for braces. The other arguments go into
// the query for GET, HEAD and DELETE, and else into a JSON body, or a form if Content-Type names one.
type Endpoint struct {
	// Method is GET by default, and POST for a writing tool's own request.
	Method  string
	URL     string
	Headers map[string]string
	// Secrets are removed from results and errors. So are the URL's password, and the fixed values of headers
	// and query parameters with names such as Authorization or api_key.
	Secrets []string
	// Client replaces the tool's own connection pool. Its transport must not retry by itself.
	Client *http.Client
}

// Literal escapes text, so that an [Endpoint] takes none of it for an argument's place.
func Literal(text string) string { return strings.NewReplacer("{", "{{", "}", "}}").Replace(text) }

// Attach sets a tool's Run and Destination so that it calls the endpoint. Set its Effect and Input first.
func Attach[In any](tool *estribo.Func[In, estribo.Content], endpoint Endpoint) error {
	write := tool.Effect != estribo.ReadOnly
	if endpoint.Method == "" && write {
		endpoint.Method = http.MethodPost
	}
	if _, raw := any(tool).(*estribo.Func[json.RawMessage, estribo.Content]); raw && tool.Input.JSON() == nil {
		tool.Input = estribo.SchemaJSON(schema.NoArguments)
	}
	r, err := compile(endpoint, arguments.Of(tool), write)
	if err != nil {
		return err
	}
	client := &httpcall.Client{HTTP: endpoint.Client}
	tool.Destination = r.address() + destination.Headers(r.header(), r.secrets)
	engine.SetFormerDestination(tool, r.address())
	tool.Run = func(ctx context.Context, in In) (estribo.Content, error) {
		args, err := arguments.Encode(in)
		if err != nil {
			return estribo.Content{}, err
		}
		key := estribo.CallFrom(ctx).IdempotencyKey
		req, err := r.fill(args, key)
		if err != nil {
			return estribo.Content{}, estribo.NotDone(err)
		}
		if key != "" && write && req.Header.Get(httpcall.KeyHeader) == "" {
			req.Header.Set(httpcall.KeyHeader, key)
		}
		return client.Do(ctx, req)
	}
	return nil
}
