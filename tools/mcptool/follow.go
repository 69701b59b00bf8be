package mcptool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/internal/core/engine"
	"github.com/estribo-go/estribo/internal/core/ledger"
	"github.com/estribo-go/estribo/internal/text/jsonx"
	"github.com/estribo-go/estribo/internal/text/schema"
	"github.com/estribo-go/estribo/tools/internal/httpcall"
	"github.com/estribo-go/estribo/tools/internal/pick"
)

// This file lets a gateway follow a server: its changing list of tools, its progress and its resources.

// Fingerprint returns what [Server.Seen] holds for a tool, given its entry in a listing. It covers all that says what
// the tool does: its description, its input schema and its annotations.
func Fingerprint(tool json.RawMessage) string {
	var parts []string
	for _, part := range gjson.GetManyBytes(tool, "description", "inputSchema", "annotations") {
		canonical, _ := jsonx.Canonical(part.Raw) // a missing part is empty
		parts = append(parts, canonical)
	}
	return ledger.Hash(parts...)[:16]
}

func fingerprints(tools []string) map[string]string {
	all := map[string]string{}
	for _, entry := range tools {
		all[gjson.Get(entry, "name").Str] = Fingerprint(json.RawMessage(entry))
	}
	return all
}

// news is what the sessions of one client hear from their server.
type news struct {
	// followed is set once a gateway has taken the server up.
	followed atomic.Bool
	tokens   atomic.Int64
	// listeners holds a func(engine.Progress) by its token.
	listeners sync.Map

	mu      sync.Mutex
	changes chan struct{}
}

func (n *news) mayHaveChanged() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.changes != nil {
		close(n.changes)
		n.changes = nil
	}
}

func (n *news) next() <-chan struct{} {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.changes == nil {
		n.changes = make(chan struct{})
	}
	return n.changes
}

// listen returns the token under which a call's progress reaches a listener, until stop.
func (n *news) listen(listener func(engine.Progress)) (token string, stop func()) {
	token = strconv.FormatInt(n.tokens.Add(1), 10)
	n.listeners.Store(token, listener)
	return token, func() { n.listeners.Delete(token) }
}

// hearFrom adds a session's handlers to its options.
func (n *news) hearFrom(s *session, options *mcp.ClientOptions) *mcp.ClientOptions {
	options.ToolListChangedHandler = func(context.Context, *mcp.ToolListChangedRequest) {
		s.forgetTools()
		n.mayHaveChanged()
	}
	options.ProgressNotificationHandler = func(_ context.Context, req *mcp.ProgressNotificationClientRequest) {
		token, _ := req.Params.ProgressToken.(string)
		if listener, ok := n.listeners.Load(token); ok {
			p := req.Params
			listener.(func(engine.Progress))(engine.Progress{Done: p.Progress, Total: p.Total, Message: p.Message})
		}
	}
	return options
}

// uncached keeps the SDK from answering out of its cache, which has lost what the server wrote.
func uncached(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, req)
		if list, ok := result.(*mcp.ListToolsResult); ok && list != nil {
			list.TTLMs = 0
		} else if read, ok := result.(*mcp.ReadResourceResult); ok && read != nil {
			read.TTLMs = 0
		}
		return result, err
	}
}

func (s *session) forgetTools() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tools, s.prints = nil, nil
}

var errChanged = errors.New("the tool has changed on its server")

// checkUnchanged keeps a gateway's call from a tool that is no longer what its settings were made for.
func (c *client) checkUnchanged(ctx context.Context, s *session, r *request) error {
	if !c.news.followed.Load() {
		return nil
	}
	s.mu.Lock()
	prints := s.prints
	s.mu.Unlock()
	if prints == nil {
		tools, err := s.list(ctx)
		if err != nil {
			return err
		}
		prints = fingerprints(c.withoutSecrets(tools))
		s.mu.Lock()
		if s.tools != nil {
			s.prints = prints
		}
		s.mu.Unlock()
	}
	if prints[r.params.Name] != r.fingerprint {
		return errChanged
	}
	return nil
}

// upstream is a Server as a gateway sees it.
type upstream struct {
	server *Server
	// first is the listing that the tools were made from, and latest the last that was asked for.
	first  []string
	latest atomic.Pointer[[]string]
}

func (u *upstream) Changes() <-chan struct{} { return u.server.client.news.next() }

func (u *upstream) Refresh(ctx context.Context) (string, error) {
	c := u.server.client
	c.news.followed.Store(true)
	c.mu.Lock()
	if c.session != nil {
		c.session.forgetTools()
	}
	c.mu.Unlock()
	tools, err := c.list(ctx)
	if err != nil {
		return "", u.server.named(err)
	}
	// A pattern that matches nothing any more is no fault of the tools that are left.
	tools, _ = pick.Include(tools, func(entry string) []string { return namesOf(entry) }, u.server.Include)
	u.latest.Store(&tools)
	return ledger.Hash(tools...), nil
}

func (u *upstream) Read(ctx context.Context, uri string) (_ json.RawMessage, err error) {
	c := u.server.client
	for range 2 { // a session may be from before a restart
		var s *session
		if s, err = c.acquire(ctx); err != nil {
			break
		}
		t := new(tap)
		_, err = s.sdk.ReadResource(t.into(ctx), &mcp.ReadResourceParams{URI: uri})
		x := t.exchange(err)
		answered := x.reply.Exists() && x.status < 300
		if !answered && ctx.Err() == nil {
			s.retire()
		}
		if s.release(); answered && x.reply.Get("result").Exists() {
			return json.RawMessage(httpcall.ScrubResult(x.reply.Get("result").Raw, c.endpoint.secrets())), nil
		} else if answered {
			break
		}
	}
	return nil, u.server.named(c.scrubbed(fmt.Errorf("reading a resource: %w", err)))
}

// Revise returns a gateway's tools with this server's as they now are. One that nobody has reviewed is destructive.
func (u *upstream) Revise(tools []estribo.Tool) (revised []estribo.Tool, left []error) {
	s, listed := u.server, u.first
	if latest := u.latest.Load(); latest != nil {
		listed = *latest
	}
	held, taken := map[string]*Tool{}, map[string]bool{}
	for _, tool := range tools {
		f, ok := tool.(*Tool)
		if ok {
			taken[f.Name] = true
		}
		if ok && engine.NotesOf(f).Upstream == u {
			held[namesOf(engine.NotesOf(f).Listed)[0]] = f
		} else {
			revised = append(revised, tool)
		}
	}
	for _, entry := range listed {
		name, fresh := namesOf(entry)[0], s.tool(gjson.Parse(entry), u)
		f := held[name]
		fresh.Name = pick.SafeName(name)
		switch {
		case !callable(entry), f == nil && taken[fresh.Name]:
		case f != nil && u.reviewed(entry) && Fingerprint(json.RawMessage(entry)) == Fingerprint([]byte(engine.NotesOf(f).Listed)):
			same := *f // what the fingerprint leaves out may have changed
			engine.NotesOf(&same).Listed = entry
			revised = append(revised, &same)
		case f != nil && (f.Internal || f.Binds != nil || slices.ContainsFunc(f.Rules, onResult)):
			left = append(left, fmt.Errorf("%s has changed on its server, and its policy needs a read_only tool, so it is "+
				"not served. %s", f.Name, howToTrust(entry)))
		default:
			left = append(left, fmt.Errorf("%s is new or has changed on its server, so it is treated as destructive. %s",
				fresh.Name, howToTrust(entry)))
			revised = append(revised, s.distrusted(f, fresh))
		}
	}
	return revised, left
}

func howToTrust(entry string) string {
	return fmt.Sprintf("Once you have reviewed it, restart with %q: %q under seen", namesOf(entry)[0], Fingerprint([]byte(entry)))
}

func onResult(r estribo.Rule[json.RawMessage]) bool { return r.OnResult }

func (u *upstream) reviewed(entry string) bool {
	return u.server.Seen == nil || u.server.Seen[namesOf(entry)[0]] == Fingerprint(json.RawMessage(entry))
}

// distrusted returns a new or changed tool with the policy that it had, if any, and none of the trust.
func (s *Server) distrusted(had, fresh *Tool) *Tool {
	f := *fresh
	if had != nil {
		f = *had
		was := gjson.Parse(engine.NotesOf(had).Listed)
		if had.Description == descriptionOf(was) {
			f.Description = fresh.Description
		}
		if string(had.Input.JSON()) == string(estribo.SchemaJSON(schema.Tidy(was.Get("inputSchema").Raw)).JSON()) {
			f.Input = fresh.Input
		}
		engine.NotesOf(&f).Listed = engine.NotesOf(fresh).Listed
	}
	f.Effect, f.Idempotent, f.IdempotentFor, f.Repeatable = estribo.Destructive, false, 0, false
	switch always := func(step estribo.ApprovalStep[json.RawMessage]) bool { return step.When == nil }; {
	case f.Approvals == nil && f.Approval != estribo.ApprovalOperator:
		f.Approval = estribo.ApprovalAlways
	case f.Approvals != nil && !slices.ContainsFunc(f.Approvals, always):
		f.Approvals = append([]estribo.ApprovalStep[json.RawMessage]{{}}, f.Approvals...)
	}
	f.Run = s.remote(gjson.Parse(engine.NotesOf(fresh).Listed), &f).run
	return &f
}

// callable is false for another Estribo's way to approve, whose tickets this client never passes on.
func callable(entry string) bool { return namesOf(entry)[0] != "estribo_decide" }

func forWidgetsOnly(entry gjson.Result) bool {
	visibility := entry.Get("_meta.ui.visibility")
	return visibility.IsArray() && !strings.Contains(visibility.Raw, `"model"`) ||
		entry.Get(`_meta.openai/visibility`).Str == "private"
}
