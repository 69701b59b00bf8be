package serve

import (
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/estribo-go/estribo"
)

// ageKeys makes the server's copy of the keys older, once no fetch is under way.
func (s *site) ageKeys(by time.Duration) {
	set := s.server.oauth.keys
	set.limit.SetLimit(rate.Inf)
	_, _, _ = set.fetching.Do("", func() (any, error) { return nil, nil })
	aged := *set.held.Load()
	aged.fetched = aged.fetched.Add(-by)
	set.held.Store(&aged)
}

// successor returns the same issuer with another key, and the key set that has only that one.
func (i *issuer) successor() (*issuer, *string) {
	public, private, _ := ed25519.GenerateKey(nil)
	return &issuer{url: i.url, key: private},
		new(fmt.Sprintf(`{"keys":[{"kty":"new"},{"kty":"OKP","crv":"Ed25519","x":%q}]}`, base64.RawURLEncoding.EncodeToString(public)))
}

func TestAWithdrawnKeyStopsWorking(t *testing.T) {
	i := newIssuer(t)
	s := newSite(t, i.config())
	next, keys := i.successor()
	s.as(i.token("ana", nil)).get("/v1/runs").is(200)
	i.keys.Store(keys)
	if s.as(i.token("ben", nil)).get("/v1/runs").is(200); i.fetches.Load() != 1 {
		t.Errorf("fresh keys were fetched %d times", i.fetches.Load())
	}
	s.ageKeys(31 * time.Second)
	s.as(i.token("ana", nil)).get("/v1/runs") // on a busy machine, this one may not wait for the issuer
	s.ageKeys(0)
	s.as(i.token("ana", nil)).get("/v1/runs").is(401, "a key that the issuer publishes")
	s.as(next.token("ana", nil)).get("/v1/runs").is(200)

	third, keys := i.successor()
	i.keys.Store(keys)
	s.as(third.token("ana", nil)).get("/v1/runs").is(200)
	s.as(next.token("ana", nil)).get("/v1/runs").is(401)
}

func TestAnIssuersOutageIsNotTheCallersFault(t *testing.T) {
	i := newIssuer(t)
	s := newSite(t, i.config())
	next, _ := i.successor()
	ana := s.as(i.token("ana", nil))
	toldToWait := func(caller *site) {
		t.Helper()
		if h := caller.get("/v1/runs").is(503, "same token").header; h.Get("Retry-After") == "" || h.Get("WWW-Authenticate") != "" {
			t.Errorf("the headers are %v", h)
		}
	}
	i.keys.Store(new("<h1>Back soon</h1>"))
	toldToWait(ana)
	contains(t, s.log.String(), "keys cannot be fetched")
	i.keys.Store(nil)
	ana.get("/v1/runs").is(200)

	i.keys.Store(new(`{"error":"busy"}`))
	s.ageKeys(keysGrace / 2)
	ana.get("/v1/runs").is(200)
	toldToWait(s.as(next.token("ana", nil)))
	s.ageKeys(keysGrace)
	toldToWait(ana)
	i.keys.Store(nil)
	ana.get("/v1/runs").is(200)
}

func TestOnlyAnAccessTokenForTheAudienceIsTaken(t *testing.T) {
	i := newIssuer(t)
	s := newSite(t, Config{OAuth: &OAuth{Issuer: i.url, Resource: resource, Audience: "app"}})
	for _, c := range []struct {
		claims  claims
		refusal string
	}{
		{claims{"aud": nil, "client_id": "app", "token_use": "access"}, ""},
		{claims{"aud": []string{"app", "userinfo"}, "nonce": "n"}, ""},
		{claims{"aud": nil, "client_id": "other", "token_use": "access"}, "audience is not app"},
		{claims{"aud": "other", "client_id": "app"}, "audience is not app"},
		{claims{"aud": "app", "token_use": "id"}, "ID token"},
		{claims{"aud": "app", "typ": "ID"}, "ID token"},
		{claims{"aud": "app", "nonce": "n", "scope": nil}, "ID token"},
	} {
		if r := s.as(i.token("ana", c.claims)).get("/v1/runs"); (r.status == 401) != (c.refusal != "") || !strings.Contains(r.body, c.refusal) {
			t.Errorf("%v: %d %s", c.claims, r.status, r.body)
		}
	}
	s.as("opaque").get("/v1/runs").is(401, "with the audience app")
}

func TestScopesThatAreAskedLongAndGrantedShort(t *testing.T) {
	i, shop := newIssuer(t), newShop()
	guarded := shop.tool("guarded", estribo.ReadOnly)
	guarded.Scopes = []string{"api://shop/orders"}
	cfg := Config{OAuth: &OAuth{Issuer: i.url, Resource: resource, Scopes: []string{"api://shop/agents"}, OperatorScope: "api://shop/operate"}}
	s := serveShop(t, shop, estribo.MemoryStore(), cfg, guarded)
	s.get(metadataPath).has("scopes_supported", `["api://shop/agents","api://shop/orders"]`)
	with := func(granted claims) *site {
		all := claims{"scope": nil}
		maps.Copy(all, granted)
		return s.as(i.token("ana", all))
	}
	with(claims{"scp": "agents"}).get("/v1/agents").is(200).has("agents.#", "0")
	with(claims{"scp": "agents orders"}).get("/v1/agents").has("agents.#", "1")
	with(claims{"scp": "orders"}).get("/v1/agents").is(403)
	with(claims{"scope": "agents"}).get("/v1/agents").is(403)

	roles := []string{"agents", "operate"}
	with(claims{"idtyp": "app", "roles": roles}).get("/ui/data/identity").has("operator", "true")
	with(claims{"oid": "ana", "roles": roles[:1]}).get("/ui/data/identity").has("operator", "false")
	with(claims{"oid": "someone", "roles": roles}).get("/v1/agents").is(403, "roles count only")
	with(claims{"scp": "agents", "roles": roles}).get("/ui/data/identity").has("operator", "false")

	if prefix := scopePrefix([]string{"https://shop.example/orders/read", "https://shop.example/admin/read"}); prefix != "" {
		t.Errorf("a bare read would count under %s", prefix)
	}
}

func TestAServerStartsWhileItsIssuerIsDown(t *testing.T) {
	i := newIssuer(t)
	i.status.Store(http.StatusBadGateway)
	s := newSite(t, i.config())
	contains(t, s.log.String(), "status 502")
	ana := s.as(i.token("ana", nil))
	ana.get("/v1/runs").is(503, "same token")
	s.as("operator").get("/v1/runs").is(200)

	i.status.Store(http.StatusNotFound)
	ana.get("/v1/runs").is(503)
	contains(t, s.log.String(), "check its URL")
	i.status.Store(0)
	ana.get("/v1/runs").is(200)

	gone := httptest.NewServer(nil)
	gone.Close()
	newSite(t, (&issuer{url: gone.URL}).config()).as(i.token("ana", nil)).get("/v1/runs").is(503)
}

func TestAMisconfiguredIssuerStopsTheStart(t *testing.T) {
	i := newIssuer(t)
	untrusted := httptest.NewUnstartedServer(nil)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	for address, want := range map[string]string{
		i.url + "/": "it spells the issuer", i.url + "/realm": "status 404", untrusted.URL: "certificate",
	} {
		_, err := newVerifier(t.Context(), *(&issuer{url: address}).config().OAuth, slog.Default())
		contains(t, fmt.Sprint(err), want)
	}
}
