package serve

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/internal/core/engine"
	"github.com/estribo-go/estribo/internal/core/journal"
)

func (s *site) named(subject string) *site { return s.with(subjectHeader, subject) }

func (s *site) subjects() (all []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, caller := range s.callers {
		all = append(all, caller.Subject)
	}
	return all
}

func TestATrustedSubjectIsRecordedAndGrantsNothing(t *testing.T) {
	s := newSite(t, Config{Token: "backend", OperatorToken: "boss", TrustSubject: true})
	s.named("Añá").start("r", checkoutA+"\nrefund "+orderA).is(202)
	s.await("r", "paused")
	s.named("operator lee").decide("r", "c1", "approve").is(200)
	eventually(t, "an operator is asked", func() bool { return s.get("/v1/runs/r").at("pending.0.call") == "c2" })
	s.named("operator lee").decide("r", "c2", "approve").is(403)
	s.as("boss").named("lee").decide("r", "c2", "approve").is(200)
	s.await("r", "done")
	s.as("boss").get("/v1/effects?subject=Añá&tool=checkout").has("effects.0.approved_by", `["caller operator lee (http)"]`)
	s.as("boss").get("/v1/effects?subject=Añá&tool=refund").has("effects.0.approved_by", `["operator lee (http)"]`)

	s.as("").named("ana").get("/v1/runs").is(401)
	for want, values := range map[string][]string{"twice": {"ana", "bob"}, "empty": {""}, "256": {strings.Repeat("a", 257)}, "text": {"Jos\xe9"}} {
		odd := s.named("ana")
		odd.header[subjectHeader] = values
		odd.get("/v1/runs").is(400, subjectHeader, want)
	}
}

func TestTheSubjectHeaderIsIgnoredWithoutTheFlagAndUnderOAuth(t *testing.T) {
	i := newIssuer(t)
	oauth := i.config()
	oauth.TrustSubject = true
	for _, s := range []*site{newSite(t, Config{Token: "backend", Caller: ana.Caller}), newSite(t, oauth).as(i.token("ana", nil))} {
		s.named("bob").start("r", "lookup "+orderA).is(202)
		if s.await("r", "done"); s.subjects()[0] != "ana" {
			t.Errorf("the tool was called for %q", s.subjects())
		}
	}
}

func TestPromiseAPrivateServerKeepsEachSubjectToItsOwn(t *testing.T) {
	s := newSite(t, Config{Token: "backend", OperatorToken: "boss", TrustSubject: true, Private: true})
	ana, bob, operator := s.named("ana"), s.named("bob"), s.as("boss")
	inSession := func(id, session, script string) string {
		return toJSON(map[string]string{"agent": "clerk", "id": id, "session": session, "prompt": script})
	}
	bob.get("/v1/runs").is(200).has("runs", "[]")
	ana.post("/v1/runs", inSession("hers", "her-chat", checkoutA)).is(202)
	ana.await("hers", "paused")
	operator.post("/v1/runs", inSession("nobodys", "staff-chat", "hello")).is(202)
	operator.await("nobodys", "done")
	bob.start("own", "hello").is(202)
	bob.await("own", "done")

	// Each answer is the one for a name that does not exist.
	for _, ask := range []func(id, session string) reply{
		func(id, _ string) reply { return bob.get("/v1/runs/" + id) },
		func(id, _ string) reply { return bob.get("/v1/runs/" + id + "/events") },
		func(id, _ string) reply { return bob.decide(id, "c1", "approve") },
		func(id, _ string) reply { return bob.post("/v1/runs/"+id+"/cancel", "") },
		func(id, _ string) reply { return bob.post("/v1/runs/"+id+"/resume", "") },
		func(id, _ string) reply { return bob.get("/v1/runs?after=" + id) },
		func(id, _ string) reply { return bob.get("/ui/data/runs?after=" + id) },
		func(id, _ string) reply { return bob.get("/ui/data/run?id=" + id) },
		func(id, _ string) reply { return bob.get("/ui/data/span?span=c1&id=" + id) },
		func(id, _ string) reply { return bob.get("/ui/data/messages?id=" + id) },
		func(id, _ string) reply { return bob.get("/ui/data/diff?a=own&b=" + id) },
		func(id, _ string) reply { return bob.post("/ui/data/fork", `{"at":1,"run":"`+id+`"}`) },
		func(id, _ string) reply { return bob.get("/ui/data/ending?call=c1&kind=approval&id=" + id) },
		func(_, session string) reply { return bob.get("/ui/data/session?id=" + session) },
		func(_, session string) reply { return bob.get("/v1/sessions/" + session) },
	} {
		unknown := ask("x-0", "x-1")
		if unknown.status < 400 {
			t.Fatalf("an unknown name gave %s", unknown.body)
		}
		for id, session := range map[string]string{"hers": "her-chat", "nobodys": "staff-chat"} {
			ask(id, session).is(unknown.status, strings.NewReplacer("x-0", id, "x-1", session).Replace(unknown.body))
		}
	}
	for _, list := range []string{"/v1/runs", "/v1/runs?session=her-chat", "/ui/data/runs", "/ui/data/runs?q=checkout", "/ui/data/inbox"} {
		lacks(t, bob.get(list).is(200).body, "hers", "nobodys")
	}
	bob.get("/v1/runs?subject=bob").has("runs.#.id", `["own"]`)
	bob.get("/v1/runs?subject=ana").is(400, "no such subject")
	lacks(t, bob.post("/v1/runs", inSession("hers", "her-chat", checkoutA)).is(409).body, "checkout", "paused")
	for _, session := range []string{"her-chat", "staff-chat"} {
		bob.post("/v1/runs", inSession("next", session, "hello")).is(404)
		bob.connect(t, firstModern, nil).in(session).call("clerk", prompt("hello")).failed("no such session")
	}

	for _, r := range []reply{s.get("/v1/runs"), s.get("/ui/data/runs"), s.start("r", "hello"), s.post("/mcp", "{}"), operator.post("/mcp", "{}")} {
		r.is(403, subjectHeader)
	}
	operator.get("/v1/runs").has("runs.#", "3")
	s.did(t)
	ana.get("/ui/data/inbox").has("pending.#.run", `["hers"]`)
	ana.decide("hers", "c1", "approve").is(200)
	ana.await("hers", "done")
	ana.get("/v1/runs/hers/events").is(200, "checkout")
	ana.post("/v1/runs", inSession("next", "her-chat", "hello")).is(202)
	ana.get("/v1/sessions/her-chat").has("turns.#.run", `["hers","next"]`)
}

// customers sends each request under the subject that is current, as a backend with one MCP client does.
type customers struct {
	*site
	current chan string
}

func (c customers) RoundTrip(req *http.Request) (*http.Response, error) {
	subject := <-c.current
	c.current <- subject
	return c.named(subject).RoundTrip(req)
}

func TestOneMCPConnectionServesManySubjects(t *testing.T) {
	inBothEras(t, func(t *testing.T, era string) {
		s := newSite(t, Config{Token: "backend", TrustSubject: true, Private: true})
		backend := customers{s, make(chan string, 1)}
		backend.current <- "ana"
		transport := &mcp.StreamableClientTransport{Endpoint: s.url + "/mcp", HTTPClient: &http.Client{Transport: backend}, MaxRetries: -1}
		c := connect(t, transport, era, answering(accept, accept).options()).with(mcp.Meta{"estribo/idempotency-key": "1"})
		hers := c.call("checkout", orderA).succeeded().run("id")
		<-backend.current
		backend.current <- "bob"
		c.call("checkout", orderA).succeeded().joined(false)
		if got := strings.Join(s.subjects(), " "); got != "ana bob" {
			t.Errorf("the tool was called for %q", got)
		}
		s.named("bob").get("/v1/runs/" + hers).is(404)
		s.named("ana").get("/v1/runs/" + hers).is(200)
	})
}

func TestAPrivateGatewayKeepsAConversationToItsSubject(t *testing.T) {
	s := newUpstream(t, firstModern).gateway(t, Config{Token: "backend", TrustSubject: true, Private: true}, "")
	s.named("ana").connect(t, firstModern, nil).in("chat").call("charge", orderA).succeeded()
	s.named("bob").connect(t, firstModern, nil).in("chat").call("charge", orderA).failed("no such session")
}

func TestAPrivateServerNeedsASourceOfSubjects(t *testing.T) {
	runner := must(estribo.NewRunner(t.Context(), estribo.Config{Store: estribo.MemoryStore()}, newShop().definitions()...))
	for _, cfg := range []Config{{Private: true}, {Private: true, Token: "backend", OperatorToken: "boss"}} {
		if _, err := New(t.Context(), runner, cfg); err == nil || !strings.Contains(err.Error(), "--trust-subject") {
			t.Errorf("got %v", err)
		}
	}
}

func TestAnErrandOfARunWithTheLongestIDCanBeAddressed(t *testing.T) {
	s := newSite(t, Config{})
	id := strings.Repeat("r", 256)
	s.start(id+"r", "lookup "+orderA).is(400, "256")
	s.start(id, "lookup "+orderA).is(202)
	s.get("/v1/runs/" + id + ".c12.undo.2").is(404)
	s.get("/v1/runs/" + id + id + id).is(400)
}

func TestAPrivateServerOnStdioNeedsASubject(t *testing.T) {
	shop := newShop()
	s := unlisted(t, shop, estribo.MemoryStore(), Config{Private: true, TrustSubject: true}, shop.definitions()...)
	if err := s.server.ServeStdio(t.Context(), strings.NewReader(""), io.Discard); err == nil || !strings.Contains(err.Error(), "--subject") {
		t.Errorf("got %v", err)
	}
}

func TestPromiseAPrivateServerGivesNobodyAnothersStoredResult(t *testing.T) {
	shop, store := newShop(), estribo.MemoryStore()
	checkout, refund := shop.tool("checkout", estribo.Destructive), shop.tool("refund", estribo.Write)
	checkout.KeyScope, refund.KeyScope = estribo.KeyScopeTenant, estribo.KeyScopeTenant
	refund.Approval, refund.Detach = estribo.ApprovalOperator, true
	clerk := &estribo.Agent[string]{Name: "clerk", Instructions: "Follow the script.", Model: shop, Tools: []estribo.Tool{checkout, refund}}
	s := serveShop(t, shop, store, Config{Token: "backend", TrustSubject: true, Private: true}, clerk)
	ana, bob := s.named("ana"), s.named("bob")
	for id, who := range map[string]*site{"hers": ana, "early": bob} {
		who.start(id, checkoutA).is(202)
		who.await(id, "paused")
	}
	ana.decide("hers", "c1", "approve").is(200)
	contains(t, ana.await("hers", "done").at("output"), "number")
	ana.start("again", checkoutA+"\nrefund "+orderA).is(202)
	ana.await("again", "done").has("effects.#.state", `["done","pending"]`)
	for id, script := range map[string]string{"late": checkoutA, "waiting": "refund " + orderA} {
		bob.start(id, script).is(202)
		lacks(t, bob.await(id, "done").is(200, "another caller's request").body, "number", "again")
	}

	// The run keeps to it in a process that knows nothing of the server.
	s.server.Close()
	elsewhere := must(estribo.NewRunner(t.Context(), estribo.Config{Store: store}, clerk))
	must(elsewhere.Decide(t.Context(), estribo.Ref{ID: "early"}, estribo.Decision{Call: "c1", Verdict: estribo.Approve}))
	contains(t, toJSON(must(elsewhere.Resume(t.Context(), estribo.Ref{ID: "early"}))), "another caller's request")
	s.did(t, "checkout A")
	if detached := must(engine.Of(elsewhere).State(t.Context(), journal.Ref{Tenant: "default", ID: "again.c2"})); !detached.Start.Private {
		t.Error("an errand would take another subject's result")
	}
}
