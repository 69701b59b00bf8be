package serve

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/estribo-go/estribo"
)

func TestStaticToken(t *testing.T) {
	s := newSite(t, Config{Token: "right", OperatorToken: "operator"})
	for _, path := range []string{"/mcp", "/v1/runs", "/v1/runs/r/events", "/v1/agents", "/v1/nothing", "/ui/data/runs", "/ui/data/fork"} {
		contains(t, s.as("").get(path).is(401, "Authorization: Bearer").header.Get("WWW-Authenticate"), "Bearer")
		contains(t, s.as("wrong").post(path, "{}").is(401, "the token is wrong").header.Get("WWW-Authenticate"), "invalid_token")
		s.as("").get(path + "?access_token=right").is(401)
	}
	s.as("").get("/healthz").is(200)
	s.as("").get("/").is(200, "<title>Estribo")
	s.as("").get(metadataPath).is(404)
	s.get("/ui/data/identity").has("tenant", "default").has("operator", "false")
	s.get("/ui/data/runs?tenant=other").is(403, "comes from the credential")
	s.as("operator").get("/ui/data/identity?tenant=other").has("tenant", "other").has("operator", "true")
}

func TestHostAndOriginAreChecked(t *testing.T) {
	s := newSite(t, Config{Hosts: []string{"agents.shop.example"}, Origins: []string{"https://shop.example"}})
	for _, path := range []string{"/mcp", "/v1/runs", "/metrics", "/"} {
		s.with("Host", "other.example").get(path).is(403, "--host")
		s.with("Host", "localhost.other.example:80").get(path).is(403)
		for _, origin := range []string{"https://other.example", "null", "http://127.0.0.1:1", "http://shop.example"} {
			s.with("Origin", origin).post(path, "{}").is(403, "--origin")
		}
	}
	s.with("Host", "other.example").get("/healthz").is(200)
	s.with("Host", "localhost:1").get("/v1/runs").is(200)
	s.with("Origin", s.url).get("/v1/runs").is(200)
	s.with("Origin", "https://agents.shop.example").get("/v1/runs").is(200)
	preflight := s.with("Origin", "https://shop.example").do(http.MethodOptions, "/mcp", "").is(204)
	contains(t, preflight.header.Get("Access-Control-Allow-Origin"), "https://shop.example")

	// By itself, the SDK would refuse a tunnel's name on loopback.
	inBothEras(t, func(t *testing.T, era string) {
		s.with("Host", "agents.shop.example").connect(t, era, nil).call("lookup", orderA).succeeded()
	})
}

// relabelled is a loopback listener that claims to be on a network.
type relabelled struct{ net.Listener }

func (relabelled) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4zero, Port: 8080} }

func TestNoOpenServerBeyondLoopback(t *testing.T) {
	s := newSite(t, Config{OperatorToken: "operator"})
	err := s.server.Serve(t.Context(), relabelled{must(net.Listen("tcp", "127.0.0.1:0"))})
	if !errors.Is(err, estribo.ErrInvalid) {
		t.Fatalf("Serve gave %v", err)
	}
	mounted, req := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "http://localhost/v1/runs", nil)
	s.server.ServeHTTP(mounted, req.WithContext(context.WithValue(req.Context(), http.LocalAddrContextKey, relabelled{}.Addr())))
	reply{t: t, status: mounted.Code, body: mounted.Body.String()}.is(403, "only on loopback")
}

func TestFaultyConfigIsRefused(t *testing.T) {
	runner := must(estribo.NewRunner(t.Context(), estribo.Config{}))
	for want, cfg := range map[string]Config{
		"are the same": {Token: "a", OperatorToken: "a"},
		"line break":   {Token: "a\n"},
		"shorter":      {Secret: "short"},
		"negative":     {MaxRuns: -1},
		"bare name":    {Hosts: []string{"https://shop.example"}},
		"no path":      {Origins: []string{"https://shop.example/"}},
		"https URL":    {OAuth: &OAuth{Issuer: "login.shop.example", Resource: resource}},
	} {
		if _, err := New(t.Context(), runner, cfg); !errors.Is(err, estribo.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

const resource = "https://agents.shop.example/mcp"

// issuer is an authorization server on loopback that publishes only RFC 8414 metadata.
type issuer struct {
	url     string
	key     ed25519.PrivateKey
	fetches atomic.Int32
	// keys, if set, answers in the place of the key set.
	keys atomic.Pointer[string]
	// status, if set, answers in the place of the metadata.
	status atomic.Int32
}

type claims map[string]any

func newIssuer(t *testing.T) *issuer {
	public, private, _ := ed25519.GenerateKey(nil)
	i, mux := &issuer{key: private}, http.NewServeMux()
	web := httptest.NewServer(mux)
	t.Cleanup(web.Close)
	i.url = web.URL
	mux.HandleFunc("/.well-known/oauth-authorization-server", func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(cmp.Or(int(i.status.Load()), http.StatusOK))
		fmt.Fprintf(w, `{"issuer":%q,"jwks_uri":%q}`, i.url, i.url+"/keys")
	})
	mux.HandleFunc("/keys", func(w http.ResponseWriter, _ *http.Request) {
		i.fetches.Add(1)
		w.Header().Set("Cache-Control", "public, max-age=30")
		if keys := i.keys.Load(); keys != nil {
			fmt.Fprint(w, *keys)
			return
		}
		fmt.Fprintf(w, `{"keys":[{"kty":"OKP","crv":"Ed25519","x":%q}]}`, base64.RawURLEncoding.EncodeToString(public))
	})
	return i
}

func (i *issuer) token(subject string, changes claims) string {
	all := claims{"iss": i.url, "aud": resource, "sub": subject, "exp": time.Now().Add(time.Hour).Unix(), "scope": "agents"}
	maps.Copy(all, changes)
	maps.DeleteFunc(all, func(_ string, value any) bool { return value == nil })
	encode := base64.RawURLEncoding.EncodeToString
	signed := encode([]byte(`{"alg":"EdDSA","typ":"at+jwt"}`)) + "." + encode([]byte(toJSON(all)))
	return signed + "." + encode(ed25519.Sign(i.key, []byte(signed)))
}

func (i *issuer) config() Config {
	return Config{OperatorToken: "operator", OAuth: &OAuth{Issuer: i.url, Resource: resource, Scopes: []string{"agents"}, OperatorScope: "operate"}}
}

func TestOAuthTokensAreChecked(t *testing.T) {
	i := newIssuer(t)
	s := newSite(t, i.config())
	s.as(i.token("ana", nil)).get("/v1/runs").is(200)
	stranger := &issuer{url: i.url, key: ed25519.NewKeyFromSeed(make([]byte, 32))}
	unsigned := base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + strings.Split(i.token("ana", nil), ".")[1] + "."
	for name, token := range map[string]string{
		"another issuer":   i.token("ana", claims{"iss": "https://other.example"}),
		"another audience": i.token("ana", claims{"aud": "https://other.example/mcp"}),
		"no audience":      i.token("ana", claims{"aud": nil}),
		"expired":          i.token("ana", claims{"exp": time.Now().Add(-time.Minute).Unix()}),
		"no expiry":        i.token("ana", claims{"exp": nil}),
		"not yet valid":    i.token("ana", claims{"nbf": time.Now().Add(30 * time.Minute).Unix()}),
		"no subject":       i.token("", nil),
		"another key":      stranger.token("ana", nil),
		"unsigned":         unsigned,
		"not a JWT":        "opaque-text",
	} {
		r := s.as(token).get("/v1/runs")
		if r.status != 401 || strings.Contains(r.body+s.log.String(), token) {
			t.Errorf("%s: %d %s", name, r.status, r.body)
		}
	}
	contains(t, s.as(i.token("ana", claims{"scope": "other"})).post("/mcp", "{}").is(403, "agents").header.Get("WWW-Authenticate"),
		`error="insufficient_scope"`, `scope="agents"`)
	contains(t, s.post("/mcp", "{}").is(401).header.Get("WWW-Authenticate"), `resource_metadata="https://agents.shop.example`+metadataPath+`/mcp"`)
	for _, path := range []string{metadataPath, metadataPath + "/mcp"} {
		s.with("Host", "agents.shop.example").get(path).has("resource", resource).has("authorization_servers.0", i.url).has("scopes_supported", `["agents"]`)
	}

	began, before := time.Now(), i.fetches.Load()
	for range 100 {
		s.as(stranger.token("ana", nil)).get("/v1/runs").is(401)
	}
	if fetched := i.fetches.Load() - before; float64(fetched) > 6+time.Since(began).Seconds() {
		t.Errorf("100 wrong tokens fetched the keys %d times", fetched)
	}
}

func TestTenantsNeverMeet(t *testing.T) {
	i, shop := newIssuer(t), newShop()
	once := shop.tool("once", estribo.Write)
	once.KeyScope = estribo.KeyScopeTenant
	s := serveShop(t, shop, estribo.MemoryStore(), i.config(), append(shop.definitions(), once)...)
	ana, ben := s.as(i.token("ana", claims{"email": "ana@shop.example", "jti": "1"})), s.as(i.token("ben", claims{"scope": "agents operate"}))

	ana.post("/v1/runs", toJSON(claims{"agent": "clerk", "id": "r", "session": "s", "prompt": refundA})).is(202).has("tenant", i.url+"#ana")
	ana.await("r", "paused")
	for _, r := range []reply{
		ben.get("/v1/runs/r"), ben.get("/v1/runs/r/events"), ben.decide("r", "c1", "approve"), ben.post("/v1/runs/r/cancel", ""),
		ben.post("/v1/runs/r/resume", ""), ben.get("/v1/runs?after=r"),
	} {
		lacks(t, r.is(404).body, "#ana")
	}
	ben.get("/v1/runs").has("runs", "[]")
	anasTenant := "?tenant=" + i.url + "%23ana"
	ben.get("/v1/runs/r" + anasTenant).is(403)

	ben.post("/v1/runs", `{"agent":"clerk","id":"r","session":"s","prompt":"hello"}`).is(202)
	ben.await("r", "done")
	ana.post("/v1/runs", `{"agent":"clerk","session":"s","prompt":"hello"}`).is(409).has("error.code", "session_busy")
	s.as("operator").post("/v1/runs/r/decisions"+anasTenant, `{"call":"c1","verdict":"approve"}`).is(200)
	ana.await("r", "done")
	if got, want := toJSON(shop.callers[0]), toJSON(estribo.Caller{
		Subject: "ana", Scopes: []string{"agents"}, Claims: map[string]string{"email": "ana@shop.example", "iss": i.url, "sub": "ana"},
	}); got != want {
		t.Errorf("the tool saw the caller %s, want %s", got, want)
	}

	for _, caller := range []*site{ana, ben} {
		caller.connect(t, firstModern, nil).with(mcp.Meta{"estribo/idempotency-key": "k"}).call("once", orderA).succeeded().joined(false)
	}
	s.did(t, "refund A", "once A", "once A")
}

func TestTenantClaimAndOperatorScope(t *testing.T) {
	i := newIssuer(t)
	cfg := i.config()
	cfg.OAuth.TenantClaim = "org"
	s := newSite(t, cfg)
	s.as(i.token("ana", nil)).get("/v1/runs").is(403, "org")
	ana := s.as(i.token("ana", claims{"org": "acme"}))
	ana.start("r", refundA).has("tenant", "acme")
	ana.await("r", "paused")
	ana.decide("r", "c1", "approve").is(403)
	operatorOf := func(org string) *site {
		return s.as(i.token("eva", claims{"org": org, "scope": nil, "scp": []string{"agents", "operate"}}))
	}
	operatorOf("other").decide("r", "c1", "approve").is(404)
	operatorOf("acme").decide("r", "c1", "approve").is(200)
	ana.await("r", "done")
}

func TestScopesHideAndRefusePlainTools(t *testing.T) {
	i, shop := newIssuer(t), newShop()
	guarded := shop.tool("guarded", estribo.ReadOnly)
	guarded.Scopes = []string{"orders"}
	s := serveShop(t, shop, estribo.MemoryStore(), i.config(), guarded, shop.tool("lookup", estribo.ReadOnly))
	few, all := s.as(i.token("ana", nil)), s.as(i.token("ana", claims{"scope": "agents orders"}))
	contains(t, few.post("/v1/runs", `{"agent":"guarded","input":{"order":"A"}}`).is(403, "orders").header.Get("WWW-Authenticate"), `scope="agents orders"`)
	inBothEras(t, func(t *testing.T, era string) {
		few.rpc(t, era, "tools/list", "{}").has("tools.#.name", `["lookup"]`)
		all.rpc(t, era, "tools/list", "{}").has("tools.0.securitySchemes", `[{"type":"oauth2","scopes":["agents","orders"]}]`).
			has("tools.0._meta.securitySchemes.0.type", "oauth2")
		contains(t, toJSON(few.connect(t, era, nil).call("guarded", orderA).failed("orders").Meta["mcp/www_authenticate"]), "insufficient_scope")
		all.connect(t, era, nil).call("guarded", orderA).succeeded()
	})
	// A session is its opener's, and each request in it has the scopes of its own token.
	session := all.openSession(t)
	list := `{"jsonrpc":"2.0","id":2,"method":"tools/list"}`
	session.as(i.token("ben", nil)).post("/mcp", list).is(403)
	lacks(t, session.as(i.token("ana", nil)).post("/mcp", list).is(200, "lookup").body, "guarded")
}

func TestOwnAuthentication(t *testing.T) {
	s := newSite(t, Config{Authenticate: func(r *http.Request) (Identity, error) {
		if user := r.Header.Get("X-User"); user != "" {
			return Identity{Tenant: user}, nil
		}
		return Identity{}, errors.New("no row in db.internal")
	}})
	lacks(t, s.get("/v1/runs").is(401).body, "db.internal")
	ana := s.with("X-User", "ana")
	ana.connect(t, firstModern, nil).call("charge", orderA).succeeded()
	ana.get("/v1/runs").has("runs.0.tenant", "ana")
	s.with("X-User", "ben").get("/v1/runs").has("runs", "[]")
}
