package serve

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
)

const (
	chargeA   = `charge {"order":"A"}`
	checkoutA = `checkout {"order":"A"}`
	refundA   = `refund {"order":"A"}`
	askSize   = `ask_user {"question":"Which size?"}`
)

func TestStartAnswersAtOnceAndIsIdempotent(t *testing.T) {
	s := newSite(t, Config{})
	script := "wait\n" + chargeA
	if location := s.start("order 1/2", script).is(202).has("id", "order 1/2").header.Get("Location"); location != "runs/order%201%2F2" {
		t.Errorf("the location is %q", location)
	}
	s.start("order 1/2", script).is(200)
	s.start("order 1/2", "other").is(409, "another input").has("error.code", "conflict")
	s.open()
	s.await("order%201%2F2", "done").has("effects.0.state", "done").has("steps", "2")
	s.start("order 1/2", script).is(200).has("status", "done")
	s.did(t, "charge A")
}

func TestRacingStartsUnderOneIdempotencyKeyAreOneRun(t *testing.T) {
	s := newSite(t, Config{}).with("Idempotency-Key", `"k-1"`)
	var racing sync.WaitGroup
	statuses := make([]int, 16)
	for i := range statuses {
		racing.Go(func() { statuses[i] = s.start("", chargeA).status })
	}
	racing.Wait()
	if slices.Sort(statuses); statuses[0] != 200 || statuses[14] != 200 || statuses[15] != 202 {
		t.Fatalf("the statuses are %v, want one 202", statuses)
	}
	s.await(s.get("/v1/runs").has("runs.#", "1").at("runs.0.id"), "done")
	s.start("", "other").is(409)
	s.did(t, "charge A")
}

func TestPlainToolsAndDryRunsOverHTTP(t *testing.T) {
	s := newSite(t, Config{})
	s.get("/v1/agents").is(200).has("agents.#.name", `["charge","checkout","clerk","lookup"]`).has("agents.0.input.required", `["order"]`)
	s.post("/v1/runs", `{"agent":"charge","id":"dry","input":{"order":"A"},"dry_run":true}`).is(202)
	s.await("dry", "done").has("effects.0.state", "simulated")
	s.post("/v1/runs", `{"agent":"charge","id":"real","input":{"order":"A"}}`).is(202)
	s.await("real", "done").has("output.number", fmt.Sprint(bigNumber)).has("steps", "0")
	s.did(t, "charge A")
}

func TestListIsPagedAndFiltered(t *testing.T) {
	s := newSite(t, Config{})
	for _, id := range []string{"a", "b", "c", "d"} {
		s.start(id, "hello").is(202)
		s.await(id, "done")
	}
	s.start("e", checkoutA)
	s.await("e", "paused")
	s.get("/v1/runs?limit=2&status=done").has("runs.#.id", `["d","c"]`).has("next", "c")
	s.get("/v1/runs?limit=2&status=done&after=c").has("runs.#.id", `["b","a"]`).has("next", "")
	s.get("/v1/runs?status=paused,failed").has("runs.#.id", `["e"]`)
	s.get("/v1/runs?agent=lookup").has("runs", "[]")
	s.get("/v1/runs?limit=0").is(400, "from 1 to 1000")
	s.get("/v1/runs?status=asleep").is(400, "asleep")
}

func TestDecisions(t *testing.T) {
	s := newSite(t, Config{Token: "caller-token", OperatorToken: "operator-token"})
	operator := s.as("operator-token")
	s.start("r", strings.Join([]string{checkoutA, askSize, refundA, `charge {"order":"lost"}`}, "\n"))

	s.await("r", "paused").has("pending.0.kind", "approval").has("pending.0.arguments.order", "A")
	s.did(t)
	s.decide("r", "c9", "approve").is(409, "approve or deny c1").has("error.code", "not_waiting")
	s.decide("r", "c1", "yes").is(400, "the verdict must be")
	s.decide("r", "c1", "approve").is(200)
	s.await("r", "paused").has("pending.0.question.text", "Which size?")
	s.decide("r", "c1", "approve").is(200)
	s.decide("r", "c1", "deny").is(409).has("error.code", "decided")

	s.post("/v1/runs/r/decisions", `{"call":"c2","verdict":"answer","text":"M"}`).is(200)
	s.await("r", "paused").has("pending.0.operator", "true")
	s.decide("r", "c3", "approve").is(403).has("error.code", "operator_only")
	s.post("/v1/runs/r/decisions", `{"call":"c3","verdict":"approve","operator":true}`).is(400, "unknown field")
	operator.decide("r", "c3", "approve").is(200)

	lacks(t, s.await("r", "paused").has("pending.0.kind", "in_doubt").body, "db.internal")
	s.decide("r", "c4", "done").is(403)
	operator.post("/v1/runs/r/decisions", `{"call":"c4","verdict":"done","result":{"found":true}}`).is(200)
	s.await("r", "done").is(200, "found")
	operator.decide("r", "c4", "done").is(200)
	operator.decide("r", "c4", "not_done").is(409)
	s.did(t, "checkout A", "refund A", "charge lost")
	s.get("/v1/runs/r/events").is(200, `"by":"caller (http)"`, `"by":"operator (http)"`)
	lacks(t, s.log.String(), "caller-token", "operator-token")
}

func TestWithNoAuthenticationNobodyIsAnOperator(t *testing.T) {
	s := newSite(t, Config{})
	s.start("r", refundA)
	s.await("r", "paused")
	s.decide("r", "c1", "approve").is(403)
	s.as("anything").decide("r", "c1", "approve").is(403)
}

func TestCancel(t *testing.T) {
	s := newSite(t, Config{MaxRuns: 1})
	s.start("paused", checkoutA)
	s.await("paused", "paused")
	s.start("running", chargeA+"\nwait")
	s.awaitWaiting(1)
	s.start("queued", chargeA).has("status", "queued")
	for _, id := range []string{"queued", "paused", "running", "running"} {
		s.post("/v1/runs/"+id+"/cancel", "").is(200).has("status", "canceled")
	}
	s.get("/v1/runs/running").has("effects.0.state", "done")
	s.get("/metrics").is(200, `estribo_runs_stopped_total{agent="clerk",status="canceled"} 3`)
	s.did(t, "charge A")
}

func TestResumeRetriesAFailedModel(t *testing.T) {
	s := newSite(t, Config{})
	s.down.Store(true)
	s.start("r", chargeA+"\nfail")
	s.await("r", "failed").has("error.code", "model")
	s.down.Store(false)
	s.post("/v1/runs/r/resume", "").is(202)
	s.await("r", "done")
	s.post("/v1/runs/r/resume", "").is(200)
	s.did(t, "charge A")
}

type sentEvent struct{ id, name, data string }

// readEvents reads a stream up to the first event for which last is true, or to its end.
func readEvents(t *testing.T, stream *bufio.Scanner, last func(sentEvent) bool) (events []sentEvent) {
	doc, _ := strictDocument()
	for e := (sentEvent{}); stream.Scan(); {
		switch field, value, _ := strings.Cut(stream.Text(), ": "); field {
		case "id":
			e.id = value
		case "event":
			e.name = value
		case "data":
			e.data = value
			if err := doc.Components.Schemas["Event"].Value.VisitJSON(gjson.Parse(value).Value()); err != nil || !json.Valid([]byte(value)) {
				t.Errorf("the event %s does not fit the document: %v", value, err)
			}
			if events = append(events, e); last != nil && last(e) {
				return events
			}
			e = sentEvent{}
		}
	}
	return events
}

func (s *site) follow(id string) *bufio.Scanner {
	res, err := s.RoundTrip(must(http.NewRequest(http.MethodGet, s.url+"/v1/runs/"+id+"/events", nil)))
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { res.Body.Close() })
	return bufio.NewScanner(res.Body)
}

func TestEventsAreLiveAndResumeFromAnyID(t *testing.T) {
	s := newSite(t, Config{})
	s.start("r", chargeA+"\nwait")
	stream := s.follow("r")
	all := readEvents(t, stream, func(e sentEvent) bool { return e.name == "result" })
	s.open()
	all = append(all, readEvents(t, stream, nil)...)
	contains(t, all[len(all)-1].data, `"detail":"done"`)
	if !slices.ContainsFunc(all, func(e sentEvent) bool { return e.name == "text" && e.id == "" }) {
		t.Errorf("no text arrived live: %v", all)
	}
	stored := slices.DeleteFunc(all, func(e sentEvent) bool { return e.id == "" })
	for i, e := range stored {
		if rest := readEvents(t, s.with("Last-Event-ID", e.id).follow("r"), nil); !slices.Equal(rest, stored[i+1:]) {
			t.Fatalf("after %s came %v, want %v", e.id, rest, stored[i+1:])
		}
	}
	s.with("Last-Event-ID", stored[len(stored)-1].id).get("/v1/runs/r/events").is(204)
	s.with("Last-Event-ID", "latest").get("/v1/runs/r/events").is(400, "Last-Event-ID")
	s.get("/v1/runs/other/events").is(404)
}

func TestBadRequestsAreRefusedClearly(t *testing.T) {
	s := newSite(t, Config{})
	deep := strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000)
	for body, want := range map[string]string{
		``:                                         "not valid JSON",
		`{"agent":`:                                "not valid JSON",
		`{"agent":"clerk","prompt":"a"} {}`:        "not valid JSON",
		`[]`:                                       "must be a JSON object",
		`{"input":` + deep + `}`:                   "128 levels",
		`{"agent":"clerk","promt":"a"}`:            `unknown field \"promt\"`,
		`{"agent":"clerk","tenant":"other"}`:       `unknown field \"tenant\"`,
		`{"agent":"clerk","agent":"charge"}`:       "twice",
		`{"agent":"clerk","prompt":7}`:             "prompt must be a string",
		`{"agent":"clerk"}`:                        "the prompt is empty",
		`{"agent":"clark","prompt":"a"}`:           "no agent named",
		`{"agent":"charge","input":{"x":1}}`:       "order",
		`{"agent":"clerk","id":"a\u0000"}`:         "control characters",
		`{"agent":"clerk","id":"..","prompt":"a"}`: "cannot be part of a URL",
	} {
		s.post("/v1/runs", body).is(400, want).has("error.code", "invalid")
	}
	s.get("/v1/runs").has("runs", "[]")
	s.get("/v1/runs/a%00").is(400)
	s.get("/v1/nothing").is(404, "/openapi.yaml")
	if allow := s.do(http.MethodDelete, "/v1/runs", "").is(405).header.Get("Allow"); allow != "GET, POST" {
		t.Errorf("Allow is %q", allow)
	}
	s.post("/mcp", `{"jsonrpc":`).is(400, "not valid JSON").has("error.code", "-32700")
	s.post("/mcp", `{"params":`+deep+`}`).is(400, "128 levels")
}

func TestOversizedBodiesAreRefused(t *testing.T) {
	s := newSite(t, Config{})
	for _, path := range []string{"/v1/runs", "/v1/runs/r/decisions", "/mcp"} {
		for _, declared := range []int64{5 << 20, -1} {
			req := must(http.NewRequest(http.MethodPost, s.url+path, strings.NewReader(strings.Repeat(" ", 5<<20))))
			req.ContentLength = declared
			res, err := s.RoundTrip(req)
			if err != nil {
				t.Fatal(err)
			}
			reply{t: t, status: res.StatusCode, body: string(must(io.ReadAll(res.Body)))}.is(413, "4 MB")
			res.Body.Close()
		}
	}
}

func TestMetricsCountRunsAndNameNoTenant(t *testing.T) {
	s := newSite(t, Config{Token: "token", Tenant: "acme"})
	s.start("order-77", chargeA)
	s.start("order-77", chargeA)
	s.get("/v1//runs/order-77")
	s.await("order-77", "done").has("tenant", "acme")
	eventually(t, "the worker has left", func() bool { return strings.Contains(s.get("/metrics").body, "estribo_runs_active 0") })
	lacks(t, s.as("").get("/metrics").is(200,
		`estribo_runs_started_total{agent="clerk"} 1`, `estribo_runs_joined_total{agent="clerk"} 1`, `estribo_steps_total{agent="clerk"} 2`,
		`estribo_runs_stopped_total{agent="clerk",status="done"} 1`, `estribo_http_requests_total{code="202",route="/v1/runs"} 1`, "go_goroutines",
	).body, "acme", "order-77")
	contains(t, s.log.String(), `msg="run done" run=order-77 tenant=acme`)
}
