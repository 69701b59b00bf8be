package httptool_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/tools/httptool"
)

type function = estribo.Func[json.RawMessage, estribo.Content]

func newTool(effect estribo.Effect) *function {
	return &function{Name: "t", Effect: effect, Input: estribo.SchemaJSON(`{"type":"object","properties":{"id":{},"q":{},"n":{}}}`)}
}

func TestArgumentsStayData(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprint(w, strings.Join(strings.Fields(fmt.Sprint(r.Method, " ", r.RequestURI, " ", r.Header.Get("X-Note"), " ", string(body))), " "))
	}))
	defer server.Close()
	for _, c := range []struct{ method, url, header, args, want string }{
		{"", "/a/{id}/b", "", `{"id":"a../x?y#z %2e"}`, "GET /a/a..%2Fx%3Fy%23z%20%252e/b"},
		{"GET", "/", "{q}", `{"q":"a, b; c"}`, "GET / a, b; c"},
		{"POST", "/?q=1", "", `{"q":2,"other":3}`, `POST /?q=1 {"q":2,"other":3}`},
		{"get", "/año 1/{id}", "", `{"id":"a/b"}`, "GET /a%C3%B1o%201/a%2Fb"},
		{"GET", "/100%/%41/{id}", "", `{"id":9007199254740993}`, "GET /100%25/%41/9007199254740993"},
		{"GET", "/{{id}}/{id}", "", `{"id":"{q}","q":"x"}`, "GET /%7Bid%7D/%7Bq%7D?q=x"},
		{"GET", "?v=1&flag", "", `{"q":"a&v=2","n":[1,null,"é"],"id":null}`, "GET /?v=1&flag&q=a%26v%3D2&n=1&n=%C3%A9"},
		{"GET", "/s?text={q}&size={n}&in=x:{id}", "", `{"q":"a b"}`, "GET /s?text=a%20b"},
		{"DELETE", "/a/{id}", "", `{"id":"1","q":{"a":true}}`, "DELETE /a/1?q=%7B%22a%22%3Atrue%7D"},
		{"POST", "/a/{id}", "", `{"id":"1","q":"<b>","n":0.10000000000000000001}`, `POST /a/1 {"q":"<b>","n":0.10000000000000000001}`},
		{"PUT", "/a/{id}", "by {q}", `{"id":"1","q":"Zoë"}`, "PUT /a/1 by Zoë {}"},
		{"GET", "/", "by {q}", `{}`, "GET /"},

		{"GET", "/a/{id}/b", "", `{"id":".."}`, `refused: id: cannot be ".."`},
		{"GET", "/a/.{id}", "", `{"id":"."}`, `refused: id: cannot be ".."`},
		{"GET", "/a/{id}", "", `{"id":"."}`, `refused: id: cannot be "."`},
		{"DELETE", "/a/{id}", "", `{"id":""}`, "refused: id: is required, and cannot be empty"},
		{"DELETE", "/a/{id}", "", `{}`, "refused: id: is required, and cannot be empty"},
		{"GET", "/a/{id}", "", `{"id":[]}`, "refused: id: must be a string or a number"},
		{"GET", "/", "{q}", `{"q":"a\r\nX-Admin: 1"}`, "refused: q: cannot hold a line break or another control character"},
		{"GET", "/a/{id}/b", "", `{"id":"../x"}`, "refused: id: cannot have . or .. between slashes"},
		{"GET", "/", "user=ana; lang={q}", `{"q":"es; user=bob"}`, "refused: q: cannot hold the character ;"},
		{"GET", "/", `{{"q":"{q}"}}`, `{"q":"a\",\"user\":\"bob"}`, `refused: q: cannot hold the character "`},
		{"GET", "/?f=owner eq 'ana' and name eq '{q}'", "", `{"q":"' or ''='"}`, "refused: q: cannot hold the character '"},
		{"GET", "/?role=user", "", `{"role[]":"admin"}`, "refused: role[]: is not an argument of this tool; leave it out"},
		{"POST", "/?user_id=1", "", `{"user.id":2}`, "refused: user.id: is not an argument of this tool; leave it out"},
		{"POST", "/a/{id}", "", `{"id":1,"ID":2}`, "refused: ID: is not an argument of this tool; leave it out"},
		{"POST", "/", "", `{"_method":"DELETE"}`, "refused: _method: is not an argument of this tool; leave it out"},
		{"GET", "/?role=user", "", `{"Role":"admin"}`, "refused: Role: is not an argument of this tool; leave it out"},
	} {
		tool := newTool(estribo.ReadOnly)
		if err := httptool.Attach(tool, httptool.Endpoint{Method: c.method, URL: server.URL + c.url, Headers: map[string]string{"X-Note": c.header}}); err != nil {
			t.Fatal(c.url, err)
		}
		got, err := tool.Run(t.Context(), json.RawMessage(c.args))
		if feedback, ok := errors.AsType[estribo.Feedback](err); ok {
			got.Text = "refused: " + string(feedback)
		}
		if got.Text != c.want {
			t.Errorf("%s with %s:\n got %s (%v)\nwant %s", c.url, c.args, got.Text, err, c.want)
		}
	}
}

func TestFaultyEndpointsAreRefused(t *testing.T) {
	const host = "http://user:hush@shop.test"
	for _, c := range []struct{ method, url, header, value, want string }{
		{url: "http://{id}/a", want: "host"},
		{url: "http://{id}.shop.test/a", want: "host"},
		{url: host + "{id}", want: "host"},
		{url: host + ":{n}/a", want: "host"},
		{url: "{id}", want: "host"},
		{url: "http:/{id}/a", want: "host"},
		{url: "http:///{id}", want: "must begin with http"},
		{url: "shop.test/a", want: "must begin with http"},
		{url: "file:///a", want: "must begin with http"},
		{url: "", want: "must begin with http"},
		{url: host + "/{idd}", want: "{idd} is not an argument: input has id, q, n"},
		{url: host + "/{id", want: "a brace"},
		{url: host + "/a#{id}", want: "has a #"},
		{url: host + "/?{id}=1", want: "name of a query parameter"},
		{url: host + "/?q=1", want: "also an argument"},
		{url: host + "/{idempotency_key}", want: "for writing tools"},
		{url: host, method: "FETCH", want: "the method"},
		{url: host, header: "host", value: "{id}", want: "Host header"},
		{url: host, header: "X A", value: "hush", want: "name of a header"},
		{url: host, header: "X-A", value: "hush\nX-B: 1", want: "line break"},
		{url: host, header: "idempotency-key", value: "hush", want: "fixed Idempotency-Key"},
	} {
		endpoint := httptool.Endpoint{Method: c.method, URL: c.url}
		if c.header != "" {
			endpoint.Headers = map[string]string{c.header: c.value}
		}
		if err := httptool.Attach(newTool(estribo.ReadOnly), endpoint); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestTheDestinationIgnoresCredentials(t *testing.T) {
	destination := func(method, url, secret string) string {
		tool := newTool(estribo.Write)
		err := httptool.Attach(tool, httptool.Endpoint{
			Method: method, URL: strings.ReplaceAll(url, "$", secret), Headers: map[string]string{"Authorization": "Bearer " + secret}, Secrets: []string{"bot" + secret},
		})
		if err != nil {
			t.Fatal(err)
		}
		return tool.Destination
	}
	const url = "https://u:$@shop.test/bot$/pay/{id}?api_key=$&shop=1"
	first := destination("", url, "first-secret")
	if rotated := destination("POST", url, "second-secret"); rotated != first || strings.Contains(first, "secret") {
		t.Errorf("got %s and %s", first, rotated)
	}
	for _, change := range [][2]string{{"shop.test", "other.test"}, {"pay", "refund"}, {"shop=1", "shop=2"}, {"https", "http"}} {
		if destination("POST", strings.Replace(url, change[0], change[1], 1), "first-secret") == first {
			t.Errorf("%v leaves the destination as it was", change)
		}
	}
	if destination("PUT", url, "first-secret") == first {
		t.Error("the method leaves the destination as it was")
	}
	// A test server's short key is also part of ordinary words.
	if one, two := destination("", "https://shop.test/pay?api_key=$", "a"), destination("", "https://shop.test/cancel?api_key=$", "a"); one == two {
		t.Errorf("both are %s", one)
	}
}

func TestADroppedWriteIsReconciledByItsKey(t *testing.T) {
	var orders sync.Map
	mux := http.NewServeMux()
	mux.HandleFunc("POST /carts/{id}", func(_ http.ResponseWriter, r *http.Request) {
		if _, again := orders.LoadOrStore(r.Header.Get("Idempotency-Key"), r.PathValue("id")); again {
			t.Error("the write arrived twice")
		}
		panic(http.ErrAbortHandler)
	})
	mux.HandleFunc("GET /orders/{key}", func(w http.ResponseWriter, r *http.Request) {
		if cart, ok := orders.Load(r.PathValue("key")); ok {
			fmt.Fprintf(w, `{"paid":%q}`, cart)
		} else {
			http.NotFound(w, r)
		}
	})
	server := httptest.NewServer(mux)
	defer server.Close()
	tool := newTool(estribo.Write)
	err := errors.Join(
		httptool.Attach(tool, httptool.Endpoint{URL: server.URL + "/carts/{id}"}),
		httptool.AttachReconcile(tool, httptool.Endpoint{URL: server.URL + "/orders/{idempotency_key}"}))
	runner, invalid := estribo.NewRunner(t.Context(), estribo.Config{Store: estribo.MemoryStore()}, tool)
	if err = errors.Join(err, invalid); err != nil {
		t.Fatal(err)
	}
	byCart := newTool(estribo.Write)
	if err := httptool.AttachReconcile(byCart, httptool.Endpoint{URL: server.URL + "/carts/{id}"}); err != nil || byCart.ReconcileByKey || !tool.ReconcileByKey {
		t.Errorf("by key: %t for a URL with the cart, %t for one with the key; %v", byCart.ReconcileByKey, tool.ReconcileByKey, err)
	}
	run, err := runner.Run(t.Context(), "t", estribo.Input{Data: []byte(`{"id":"c1","idempotency_key":"forged"}`)})
	if err != nil || !strings.Contains(string(run.Output), "c1") || len(run.Effects) != 1 || run.Effects[0].State != "done" {
		t.Errorf("got %+v, %v", run, err)
	}
}

func TestAnArgumentCannotAddACookie(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Cookies()) }))
	defer server.Close()
	tool := newTool(estribo.ReadOnly)
	invalid := httptool.Attach(tool, httptool.Endpoint{URL: server.URL, Headers: map[string]string{"cookie": "user=ana; lang={q}"}})
	got, err := tool.Run(t.Context(), []byte(`{"q":"es; user=bob"}`))
	if err = errors.Join(invalid, err); err != nil || got.Text != "[user=ana lang=es%3B%20user=bob]" {
		t.Errorf("got %s, %v", got.Text, err)
	}
}

func TestReconcileSendsOnlyWhatItAsksBy(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, `{"seen":%q}`, r.RequestURI+string(body))
	}))
	defer server.Close()
	for _, c := range []struct{ method, url, key, want string }{
		{"GET", "/orders/{id}", "", "/orders/c1"},
		{"GET", "/orders", "", "/orders?id=c1&n=2"},
		{"GET", "/orders", "id", "/orders?id=c1"},
		{"POST", "/orders/{id}", "", `/orders/c1{"n":2}`},
		{"GET", "/orders", "q", ""},
	} {
		tool := newTool(estribo.Write)
		tool.Sensitive, tool.Key = []string{"q.number"}, strings.Fields(c.key)
		if err := httptool.AttachReconcile(tool, httptool.Endpoint{Method: c.method, URL: server.URL + c.url}); err != nil {
			t.Fatal(err)
		}
		got, _, err := tool.Reconcile(t.Context(), []byte(`{"id":"c1","n":2,"q":{"number":"4242"}}`))
		if seen := gjson.Get(got.Text, "seen").Str; seen != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%+v: got %s, %v", c, seen, err)
		}
	}
}

func TestABodyIsAFormWhereItsHeaderSaysSo(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }))
	defer server.Close()
	tool, form := newTool(estribo.Write), map[string]string{"content-type": "application/x-www-form-urlencoded; charset=utf-8"}
	if err := httptool.Attach(tool, httptool.Endpoint{URL: server.URL, Headers: form}); err != nil {
		t.Fatal(err)
	}
	if got, err := tool.Run(t.Context(), json.RawMessage(`{"id":[1,2],"q":"a&id=3","n":null}`)); got.Text != "id=1&id=2&q=a%26id%3D3" {
		t.Errorf("the body was %s, %v", got.Text, err)
	}
}
