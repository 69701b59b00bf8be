package serve

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/estribotest"
	"github.com/estribo-go/estribo/tools/mcptool"
)

func TestGatewayPassesOnWhatItsUpstreamWrote(t *testing.T) {
	inBothEras(t, func(t *testing.T, era string) {
		u := newUpstream(t, era)
		s := u.gateway(t, Config{Token: "secret"}, "overrides: {other: {effect: write}}").as("secret")
		s.rpc(t, era, "tools/list", "{}").has(`tools.#(name=="lookup").title`, "Look up").
			has(`tools.#(name=="charge").outputSchema.required`, `["order"]`).
			has(`tools.#(name=="photo")._meta.ui.resourceUri`, page).has(`tools.#(name=="button")._meta.ui.visibility`, `["app"]`).
			has(`tools.#(name=="other").annotations.readOnlyHint`, "false")
		c := s.connect(t, era, nil)
		read := func(uri string) bool {
			got, err := c.session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: uri})
			return err == nil && got.Contents[0].Text == "<p>"+uri
		}
		if !read(page) || read("shop://photo") || read("shop://customers") {
			t.Error("before any call, only the widget's page may be read")
		}
		s.rpc(t, era, "tools/call", `{"name":"photo"}`).has("content", photoParts).has("structuredContent", "").has("_meta.for", "the widget")
		if !read("shop://photo") {
			t.Error("a resource that a result linked to cannot be read")
		}
		c.call("button", orderA).succeeded("Order A")
		if bad := c.call("lookup", orderOf("bad")).failed(); bad.text() != "Order bad\n" {
			t.Errorf("the upstream's error came as %q", bad.text())
		}
		if s.get("/v1/runs").has("runs.#", "0"); u.authorized.Load() > 0 {
			t.Error("the caller's token went upstream")
		}
	})
}

func TestAModelIsNotOfferedAWidgetsTool(t *testing.T) {
	server := &mcptool.Server{URL: newUpstream(t, lastLegacy).url}
	defer server.Close()
	agent := &estribo.Agent[string]{Name: "a", Instructions: "Work.", Model: estribotest.Say("Hi"), Toolsets: []estribo.Toolset{server}}
	agent.FirstToolChoice = "button"
	_, err := estribo.NewRunner(t.Context(), estribo.Config{Store: estribo.MemoryStore()}, agent)
	contains(t, fmt.Sprint(err), `["charge" "lookup" "other" "photo" "refund"]`)
}

func TestGatewayRepeatsGetTheWholeResult(t *testing.T) {
	s := newUpstream(t, firstModern).gateway(t, Config{}, "overrides: {charge: {key: [order], key_scope: tenant}}")
	c := s.connect(t, firstModern, nil)
	first := c.call("charge", orderA).succeeded()
	for _, again := range []outcome{c.call("charge", `{"order":"A","toolCallId":"2"}`), c.in("later").call("charge", orderA)} {
		if toJSON(again.succeeded("Order A", "nothing was done").StructuredContent) != toJSON(first.StructuredContent) {
			t.Errorf("a repeat got %s", toJSON(again.CallToolResult))
		}
	}
	// An operator's word does not fit the output schema, and a client must not take that for a failure to retry.
	run := c.call("charge", orderOf("bad")).coded("in_doubt").run("id")
	s.resolve(run)
	c.call("charge", orderOf("bad")).coded("done").failed("must not be sent again")
	s.did(t, "charge A", "charge bad")
}

func (s *site) resolve(run string) {
	must(s.runner.Decide(s.t.Context(), estribo.Ref{ID: run}, estribo.Decision{Call: "c1", Verdict: estribo.ResolveDone, Operator: true}))
}

func TestGatewayKeyHoldsWhateverElseChanges(t *testing.T) {
	s := newUpstream(t, lastLegacy).gateway(t, Config{}, "overrides: {charge: {key: [order]}, refund: {key: [order]}}")
	c := s.connect(t, lastLegacy, answering(dismiss, accept).options())
	c.call("charge", orderA).succeeded()
	c.call("charge", `{"order":"A","note":null,"attempt":2}`).succeeded().joined(true)
	c.call("charge", `{"order":"A","note":"again"}`).coded("conflict")
	c.call("refund", orderA).coded("dismissed")
	c.call("refund", `{"order":"A","note":"only half"}`).succeeded()
	s.did(t, "charge A", "refund A")
	s.get("/v1/runs?status=paused").has("runs.#", "0")
}

const conversational = `overrides: {lookup: {binds: {customer: result.data.customer}},
  other: {rules: [{require: result.data.customer == bound.customer, else: Not theirs.}]},
  charge: {requires: [lookup], grounded: [{path: order, from: other.data.item}]},
  refund: {requires: [charge], approval: operator}}`

func TestPromiseGatewayPolicyHoldsAcrossAConversation(t *testing.T) {
	s := newUpstream(t, firstModern).gateway(t, Config{}, conversational)
	c := s.connect(t, lastLegacy, nil)
	for _, tool := range []string{"other", "charge"} {
		c.call(tool, orderA).failed("Estribo-Session", "estribo/session", "--session")
	}
	ana := s.with(sessionHeader, "ana").connect(t, firstModern, nil)
	ana.call("charge", orderOf("I-A")).coded("refused").failed("lookup first")
	ana.call("lookup", orderA).succeeded()
	lacks(t, toJSON(ana.call("lookup", orderOf("B")).coded("refused")), "of B")
	lacks(t, toJSON(ana.call("other", orderOf("B")).coded("refused").failed("Not theirs.")), "of B")
	ana.call("charge", orderOf("I-A")).coded("refused").failed("does not come from")
	ana.call("other", orderA).succeeded()
	c.in("ben").call("charge", orderOf("I-A")).failed("lookup first")
	ana.call("refund", orderA).failed("charge first")
	charged := ana.call("charge", orderOf("I-A")).succeeded().run("id")

	// A paused write holds up nothing else, and what it requires is checked again before it is sent.
	waiting := ana.call("refund", orderA).coded("pending").run("id")
	ana.call("lookup", orderA).succeeded()
	must(s.runner.Reopen(t.Context(), estribo.Ref{ID: charged}, "c1", "reversed", ""))
	must(s.runner.Decide(t.Context(), estribo.Ref{ID: waiting}, estribo.Decision{Call: "c1", Verdict: estribo.Approve, Operator: true}))
	s.await(waiting, "failed")
	s.did(t, "charge I-A")
	for _, id := range s.get("/v1/runs").list("runs.#.id") {
		if err := s.runner.Replay(t.Context(), estribo.Ref{ID: id}, ""); err != nil {
			t.Error(err)
		}
	}
}

func (r reply) list(path string) (items []string) {
	_ = json.Unmarshal([]byte(r.at(path)), &items)
	return items
}

func TestOfReadsThatRaceToBindOnlyOneIsShown(t *testing.T) {
	for _, cfg := range []Config{{}, ana} {
		u := newUpstream(t, firstModern)
		c := u.gateway(t, cfg, conversational).connect(t, firstModern, nil).with(mcp.Meta{"openai/session": "1"})
		var reads sync.WaitGroup
		var shown atomic.Int32
		for n := range 6 {
			reads.Go(func() {
				if !c.call("lookup", orderOf(fmt.Sprint("slow", n))).IsError {
					shown.Add(1)
				}
			})
		}
		eventually(t, "no read waits for another", func() bool { return u.waiting.Load() == 6 })
		u.open()
		if reads.Wait(); shown.Load() != 1 {
			t.Errorf("the conversation was shown %d customers", shown.Load())
		}
	}
}

func TestARepeatGetsWhatAnOperatorDecided(t *testing.T) {
	inBothEras(t, func(t *testing.T, era string) {
		s := newUpstream(t, era).gateway(t, Config{OperatorToken: "boss"}, "")
		again := func(order string) outcome { return s.connect(t, era, nil).call("refund", orderOf(order)) }
		a, b := again("A").coded("needs_approval").run("id"), again("B").run("id")
		again("A").coded("needs_approval").joined(true)
		s.as("boss").decide(a, "c1", "approve").is(200)
		s.as("boss").post("/v1/runs/"+b+"/decisions", `{"call":"c1","verdict":"deny","text":"suspected fraud"}`).is(200)
		s.await(a, "done")
		s.await(b, "failed")
		if again("A").succeeded("Order A"); again("B").coded("denied").verdict("reason") != "suspected fraud" {
			t.Error("the denial lost its reason")
		}
		s.did(t, "refund A")
	})
}

func TestAnOutcomeWaitsForItsCallerAndThenLapses(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		shop := newShop()
		s := unlisted(t, shop, estribo.MemoryStore(), ana, shop.definitions()...)
		c := s.connectStdio(firstModern, nil)
		for order, verdict := range map[string]estribo.Verdict{"A": estribo.Approve, "B": estribo.Deny} {
			run := c.call("checkout", orderOf(order)).run("id")
			must(s.runner.Decide(t.Context(), estribo.Ref{ID: run}, estribo.Decision{Call: "c1", Verdict: verdict}))
			time.Sleep(3 * time.Hour)
			c.call("checkout", orderOf(order)).joined(true)
			time.Sleep(joinWindow + time.Second)
			c.call("checkout", orderOf(order)).coded("needs_approval").joined(false)
		}
		s.did(t, "checkout A")
	})
}

func TestASetterCanGoBack(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		shop := newShop()
		set := shop.tool("set", estribo.Write)
		set.Repeatable = true
		s := unlisted(t, shop, estribo.MemoryStore(), Config{}, set, shop.tool("charge", estribo.Write))
		c := s.connectStdio(firstModern, nil)
		call := func(c client, tool, order string) outcome {
			time.Sleep(time.Second)
			return c.call(tool, orderOf(order))
		}
		for _, order := range []string{"A", "A", "B", "A", "A"} {
			call(c, "set", order).succeeded()
		}
		s.did(t, "set A", "set B", "set A")
		// Someone else's call does not make a resend new, and neither is it passed off as standing.
		call(c.with(mcp.Meta{"openai/subject": "ben"}), "set", "C").succeeded()
		call(c, "set", "A").coded("done")
		call(c, "charge", "X").succeeded()
		call(c, "charge", "Y").succeeded()
		call(c, "charge", "X").coded("done")
		s.did(t, "set A", "set B", "set A", "set C", "charge X", "charge Y")
	})
}

func TestClientsOwnArguments(t *testing.T) {
	s := newSite(t, ana)
	c := s.connect(t, lastLegacy, nil)
	for i, more := range []string{`"toolCallId":"1"`, `"call_id":"2"`, `"sessionId":"s","action":"sendMessage","chatInput":"hi"`} {
		c.call("charge", `{"order":"A",`+more+`}`).succeeded().joined(i > 0)
	}
	c.call("charge", `{"order":"B","dry_run":true}`).coded("invalid").failed("dry_run")
	c.call("clerk", `{"prompt":"Hello","toolCallId":"1"}`).succeeded()
	s.did(t, "charge A")
}

func TestAClientThatTakesOnlyJSON(t *testing.T) {
	s := newSite(t, Config{}).openSession(t).with("Accept", "application/json")
	r := s.post("/mcp", `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"lookup","arguments":`+orderA+
		`,"_meta":{"progressToken":1}}}`).is(200).has("result.structuredContent.order", "A")
	if kind := r.header.Get("Content-Type"); kind != "application/json" || !json.Valid([]byte(r.body)) {
		t.Errorf("it got %s: %s", kind, r.body)
	}
}

func TestANewOrChangedToolIsDestructive(t *testing.T) {
	inBothEras(t, func(t *testing.T, era string) {
		u := newUpstream(t, era)
		s := u.gateway(t, ana, `overrides: {charge: {look: {it: {tool: lookup, arguments: {order: args.order}}}}}`)
		var told atomic.Bool
		c := s.connect(t, lastLegacy, &mcp.ClientOptions{
			ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { told.Store(true) },
		})
		u.add(&mcp.Tool{Name: "fresh", Annotations: readOnly})
		u.add(&mcp.Tool{Name: "lookup", Description: "Now empties the order."})
		u.server.RemoveTools("other")
		eventually(t, "the change is followed unasked", func() bool { return told.Load() && !s.server.serves("other") })
		if names := c.tools(); !slices.Contains(names, "fresh") || slices.Contains(names, "other") {
			t.Errorf("the tools are %q", names)
		}
		c.call("fresh", orderA).coded("needs_approval")
		c.call("lookup", orderA).coded("needs_approval")
		c.call("charge", orderA).failed()
		s.did(t)
		s.connect(t, era, answering(accept).options()).call("lookup", orderA).succeeded()

		u.restart()
		eventually(t, "a restart is followed", func() bool { return slices.Contains(c.tools(), "other") })
		c.call("charge", orderA).succeeded()
		s.did(t, "lookup A", "charge A")
	})
}

func TestAToolThatChangedInARestartIsNotCalledAsItWas(t *testing.T) {
	u := newUpstream(t, lastLegacy)
	c := u.gateway(t, ana, "").connect(t, lastLegacy, nil)
	u.restart()
	u.add(&mcp.Tool{Name: "lookup"})
	c.call("lookup", orderA).failed()
	u.did(t)
}

func TestAToolThatTheFileHasNotSeenIsDestructive(t *testing.T) {
	u := newUpstream(t, firstModern)
	seen := mcptool.Fingerprint(json.RawMessage(`{"inputSchema":` + anyOrder + `,"annotations":` + toJSON(readOnly) + `}`))
	s := u.gateway(t, ana, "seen: {lookup: '"+seen+"', other: '"+seen+"'}, overrides: {charge: {approval: never}}")
	c := s.connect(t, firstModern, nil)
	c.call("lookup", orderA).succeeded()
	c.call("other", orderA).coded("needs_approval")
	c.call("charge", orderA).coded("needs_approval")
	contains(t, s.log.String(), "other is new or has changed", "under seen")
}

func TestProgressAndCancellationPassThrough(t *testing.T) {
	inBothEras(t, func(t *testing.T, era string) {
		u := newUpstream(t, era)
		s, heard := u.gateway(t, ana, ""), make(chan string, 9)
		options := answering(accept).options()
		options.ProgressNotificationHandler = func(_ context.Context, req *mcp.ProgressNotificationClientRequest) {
			heard <- fmt.Sprint(req.Params.ProgressToken, " ", req.Params.Progress, "/", req.Params.Total, " ", req.Params.Message)
		}
		c := s.connect(t, era, options).with(mcp.Meta{"progressToken": "mine"})
		for _, tool := range []string{"lookup", "refund"} {
			ctx, cancel := context.WithCancel(t.Context())
			left := make(chan struct{})
			go func() { _, _ = c.try(ctx, toolParams(tool, orderOf("slow"))); close(left) }()
			if got := <-heard; got != "mine 1/4 packing" {
				t.Errorf("%s: the client heard %q", tool, got)
			}
			s.awaitWaiting(1)
			if cancel(); tool == "lookup" {
				s.awaitWaiting(0)
			}
			<-left
		}
		u.open() // the write was left to finish
		c.call("refund", orderOf("slow")).succeeded().joined(true)
		s.did(t, "refund slow")
	})
}

func TestPromiseAFailingUpstreamGetsNoWriteTwice(t *testing.T) {
	inBothEras(t, func(t *testing.T, era string) {
		u := newUpstream(t, era)
		c, working := u.gateway(t, ana, "").connect(t, era, nil), *u.handler.Load()
		u.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { working.ServeHTTP(dropsResult{w}, r) }))
		for range 2 {
			c.call("charge", orderA).failed("It is not known whether charge took effect")
		}
		u.serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
		c.call("lookup", orderA).coded("failed").failed("server")
		u.serve(working)
		c.call("lookup", orderA).succeeded()
		u.did(t, "charge A")
	})
}

// dropsResult loses the answer to a call.
type dropsResult struct{ http.ResponseWriter }

func (w dropsResult) Write(data []byte) (int, error) {
	if strings.Contains(string(data), "Order ") {
		return len(data), nil
	}
	return w.ResponseWriter.Write(data)
}

func (w dropsResult) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func TestAReplyPastTheLimit(t *testing.T) {
	u := newUpstream(t, firstModern)
	c, working := u.gateway(t, ana, "").connect(t, firstModern, nil), *u.handler.Load()
	var sends atomic.Int32
	u.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Name") == "" {
			working.ServeHTTP(w, r)
			return
		}
		sends.Add(1)
		_, _ = w.Write(make([]byte, 49<<20))
	}))
	for range 2 {
		c.call("charge", orderA).coded("in_doubt").failed("limit of 32 MB")
	}
	if sends.Load() != 1 {
		t.Errorf("the write was sent %d times", sends.Load())
	}
}

func TestGatewaySearch(t *testing.T) {
	s := newUpstream(t, firstModern).gateway(t, Config{},
		"overrides: {lookup: {always: true}, refund: {examples: [I want my money back]}, other: {scopes: [staff]}}", "tool_search: {max: 2}")
	inBothEras(t, func(t *testing.T, era string) {
		c := s.connect(t, era, answering(decline, accept).options())
		if got, want := c.tools(), []string{"button", callTool, findTools, "lookup", "photo"}; !slices.Equal(got, want) {
			t.Errorf("the tools are %q, want %q", got, want)
		}
		contains(t, c.call(findTools, `{"query":"money back"}`).text(), `"name":"refund"`, `"required":["order"]`)
		contains(t, c.call(findTools, `{"query":"track a parcel"}`).text(), "No tool matches")
		c.call(callTool, `{"name":"other","arguments":`+orderA+`}`).coded("forbidden")
		c.call(callTool, `{"name":"button","arguments":`+orderA+`}`).coded("invalid")
		c.call(callTool, `{"name":"refund","arguments":`+orderOf(era)+`}`).coded("denied")
		c.call(callTool, `{"name":"refund","arguments":`+toJSON(orderOf(era))+`}`).succeeded()
	})
	s.did(t, "refund "+lastLegacy, "refund "+firstModern)
}

func TestAGatewayInGo(t *testing.T) {
	shop := newShop()
	lookup, charge := shop.tool("lookup", estribo.ReadOnly), shop.tool("charge", estribo.Write)
	charge.Requires = []string{"lookup"}
	front := &estribo.Agent[string]{Name: "front", Tools: []estribo.Tool{lookup, charge}, Serve: []string{"*"}}
	s := unlisted(t, shop, estribo.MemoryStore(), Config{Session: "desk"}, front)
	c := s.connectStdio(lastLegacy, nil)
	c.call("charge", orderA).coded("refused")
	c.call("lookup", orderA).succeeded()
	c.call("charge", orderA).succeeded()
	_, err := front.Run(t.Context(), s.runner, estribo.Input{Prompt: "Hello"})
	contains(t, fmt.Sprint(err), "is a gateway")
	_, err = estribo.NewRunner(t.Context(), estribo.Config{}, &estribo.Agent[string]{
		Name: "lookup", Model: shop, Tools: []estribo.Tool{lookup, estribo.AskUser}, Serve: []string{"chrage"},
	})
	contains(t, fmt.Sprint(err), "a gateway has no model", "rename the gateway", "only plain tools", `"chrage" matches none`)
}

func TestAnUpstreamsOwnApprovalIsAskedInPlace(t *testing.T) {
	behind := newSite(t, Config{})
	u := &upstream{shop: behind.shop, url: behind.url + "/mcp"}
	s := u.gateway(t, ana, "overrides: {checkout: {approval: never}}")
	inBothEras(t, func(t *testing.T, era string) {
		user := answering(decline, accept)
		c := s.connect(t, era, user.options())
		c.call("checkout", orderOf(era)).coded("denied")
		c.call("checkout", orderOf(era)).succeeded()
		contains(t, user.asked[1], "Allow checkout?")
	})
	s.did(t, "checkout "+lastLegacy, "checkout "+firstModern)
}

func TestAPrivateGatewayKeepsItsCallersApart(t *testing.T) {
	s := newUpstream(t, firstModern).gateway(t, Config{Token: "backend", TrustSubject: true, Private: true},
		"overrides: {other: {requires: [lookup]}, refund: {key: [order]}, charge: {pin: {note: {caller: subject}}}}").as("backend")
	inBothEras(t, func(t *testing.T, era string) {
		ana, ben := s.with(subjectHeader, "ana"), s.with(subjectHeader, "ben")
		hers, his := ana.connect(t, era, nil), ben.connect(t, era, nil)
		hers.in(era).call("lookup", orderA).succeeded()
		his.in(era).call("other", orderA).failed()
		hers.in(era).call("other", orderA).succeeded()

		run := hers.call("refund", orderOf(era)).coded("needs_approval").run("id")
		his.call("refund", orderOf(era)).coded("needs_approval").joined(false)
		ben.decide(run, "c1", "approve").is(404)
		ana.decide(run, "c1", "approve").is(200)
		hers.call("refund", orderOf(era)).succeeded()

		charged := hers.call("charge", `{"order":"`+era+`","note":"ben"}`).succeeded().run("id")
		contains(t, ana.get("/v1/runs/"+charged).at("effects.0.arguments"), "ana")
	})
	s.with("Mcp-Protocol-Version", firstModern).post("/mcp", "{}").is(403)
}

func TestAPrivateGatewayGivesNobodyAnothersStoredResult(t *testing.T) {
	s := newUpstream(t, firstModern).gateway(t, Config{Token: "backend", TrustSubject: true, Private: true},
		"overrides: {charge: {key: [order], key_scope: tenant}}")
	s.named("ana").connect(t, firstModern, nil).call("charge", orderA).succeeded("Order A")
	lacks(t, toJSON(s.named("ben").connect(t, firstModern, nil).call("charge", orderA).coded("conflict")), "Order A", "of A")
	s.named("ana").connect(t, firstModern, nil).in("later").call("charge", orderA).succeeded("Order A")
	s.did(t, "charge A")
}

func TestAGatewayTakesNoLaterAttemptForItsCallersOwn(t *testing.T) {
	s := newUpstream(t, firstModern).gateway(t, Config{Token: "backend", TrustSubject: true, Private: true},
		"overrides: {charge: {key: [order], key_scope: tenant}, refund: {requires: [charge], approval: never}}")
	hers := s.named("ana").connect(t, firstModern, nil).in("hers")
	must(s.runner.Reopen(t.Context(), estribo.Ref{ID: hers.call("charge", orderA).succeeded().run("id")}, "c1", "reversed", ""))
	s.named("ben").connect(t, firstModern, nil).call("charge", orderA).succeeded()
	hers.call("refund", orderA).failed("charge first")
	hers.call("charge", orderA).coded("conflict")
	s.did(t, "charge A", "charge A")
}

func TestACommandSaysWhereAGatewaysCallGoesOn(t *testing.T) {
	s := newUpstream(t, firstModern).gateway(t, Config{}, "overrides: {charge: {key: [order]}}")
	ref := estribo.Ref{ID: s.connect(t, firstModern, nil).call("charge", orderOf("bad")).coded("in_doubt").run("id")}
	command := must(estribo.NewRunner(t.Context(), estribo.Config{Store: s.store}))
	_, resumed := command.Resume(t.Context(), ref)
	_, forked := command.Fork(t.Context(), ref, estribo.Fork{})
	for _, err := range []error{resumed, forked} {
		contains(t, fmt.Sprint(err), "estribo serve FILE", "POST /v1/runs/"+ref.ID+"/resume", "inspector")
	}
}

func TestPromiseAGatewaysReverseCallUndoesItsCallersEffect(t *testing.T) {
	s := newUpstream(t, firstModern).gateway(t, Config{OperatorToken: "boss"}, `overrides: {refund: {key: [order], approval: never},
  charge: {key: [order], undo: {tool: refund, arguments: {order: args.order}}}}`)
	c := s.connect(t, firstModern, nil)
	hers, his := c.with(mcp.Meta{"estribo/subject": "ana"}), c.with(mcp.Meta{"estribo/subject": "ben"})
	kept := his.call("charge", orderA).succeeded().run("id")
	for _, tool := range []string{"charge", "refund", "charge", "refund"} {
		hers.call(tool, orderA).succeeded().joined(false)
		hers.call(tool, orderA).succeeded().joined(true)
	}
	s.as("boss").get("/v1/effects?tool=charge&state=done").has("effects.#.run", `["`+kept+`"]`)
	s.as("boss").post("/v1/runs/"+kept+"/undo", "").is(202)
	s.await(kept+".undo", "done")
	s.did(t, "charge A", "charge A", "refund A", "charge A", "refund A", "refund A")
}
