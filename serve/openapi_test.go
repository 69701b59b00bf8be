package serve

import (
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/gorillamux"
)

// strictDocument is the OpenAPI document with its objects closed, so that a field that it lacks fails a test.
var strictDocument = sync.OnceValues(func() (*openapi3.T, routers.Router) {
	doc := must(openapi3.NewLoader().LoadFromData(openAPI))
	for _, schema := range doc.Components.Schemas {
		if len(schema.Value.Properties) > 0 {
			schema.Value.AdditionalProperties.Has = new(false)
		}
	}
	return doc, must(gorillamux.NewRouter(doc))
})

// checkAgainstDocument checks every response of a documented route, and every request that was accepted.
func checkAgainstDocument(t *testing.T, req *http.Request, body string, r reply) {
	t.Helper()
	_, router := strictDocument()
	route, params, err := router.FindRoute(req)
	if err != nil {
		return
	}
	req.Body = io.NopCloser(strings.NewReader(body))
	options := &openapi3filter.Options{
		AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, IncludeResponseStatus: true,
		ExcludeResponseBody: r.header.Get("Content-Type") == "text/event-stream",
	}
	input := &openapi3filter.RequestValidationInput{Request: req, PathParams: params, Route: route, Options: options}
	if r.status < 300 {
		if err := openapi3filter.ValidateRequest(t.Context(), input); err != nil {
			t.Errorf("%s %s was accepted, but the document refuses it: %v", req.Method, req.URL.Path, err)
		}
	}
	response := &openapi3filter.ResponseValidationInput{RequestValidationInput: input, Status: r.status, Header: r.header, Options: options}
	if err := openapi3filter.ValidateResponse(t.Context(), response.SetBodyBytes([]byte(r.body))); err != nil {
		t.Errorf("the response to %s %s does not fit the document: %v", req.Method, req.URL.Path, err)
	}
}

func TestDocumentIsValidAndListsEveryRoute(t *testing.T) {
	s := newSite(t, Config{Token: "token"})
	doc := must(openapi3.NewLoader().LoadFromData([]byte(s.as("").get("/openapi.yaml").is(200).body)))
	if err := doc.Validate(t.Context()); err != nil {
		t.Fatal(err)
	}
	documented, served := []string{}, []string{"GET " + healthPath}
	for path, item := range doc.Paths.Map() {
		for method := range maps.Keys(item.Operations()) {
			documented = append(documented, method+" "+path)
		}
	}
	for path, methods := range s.server.api() {
		for method := range methods {
			served = append(served, method+" "+path)
		}
	}
	slices.Sort(documented)
	if slices.Sort(served); !slices.Equal(documented, served) {
		t.Errorf("the document has %q, and the server %q", documented, served)
	}
}
