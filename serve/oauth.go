package serve

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/estribo-go/estribo/internal/core/engine"
	"github.com/estribo-go/estribo/internal/core/ledger"
	"github.com/estribo-go/estribo/internal/server/serving"
	"github.com/estribo-go/estribo/internal/sys/oauthmeta"
)

// OAuth describes the signed JWT access tokens that a server accepts. It issues none itself.
type OAuth struct {
	// Issuer is the authorization server's URL, exactly as its tokens spell it.
	Issuer string
	// Resource is the public URL of the MCP endpoint, such as https://agents.shop.example/mcp.
	Resource string
	// Audience must be among a token's audiences. The default is Resource. A token with none, as Cognito's, must have
	// it as its client_id.
	Audience string
	// KeysURL locates the issuer's JSON Web Key Set. Empty means that the issuer's metadata does.
	KeysURL string
	// Scopes lists those that every token needs, as a client asks for them. A service's roles count as scopes.
	Scopes []string
	// OperatorScope makes a caller an operator in the caller's own tenant. Empty means that no scope does.
	OperatorScope string
	// TenantClaim names the claim that holds the tenant. Without it, each subject is the tenant ISSUER#SUBJECT.
	TenantClaim string
}

const metadataPath = "/.well-known/oauth-protected-resource"

type verifier struct {
	OAuth
	resource *url.URL
	keys     *keySet
	prefix   string
}

func newVerifier(ctx context.Context, cfg OAuth, log *slog.Logger) (*verifier, error) {
	issuer, errIssuer := secureURL("issuer", cfg.Issuer)
	resource, errResource := secureURL("resource", cfg.Resource)
	if err := errors.Join(errIssuer, errResource); err != nil {
		return nil, err
	}
	keys := newKeySet(log, func(ctx context.Context) (address string, err error) {
		if address = cfg.KeysURL; address == "" {
			address, err = discoverKeys(ctx, issuer, cfg.Issuer)
		}
		if err == nil {
			_, err = secureURL("keys URL", address)
		}
		return address, err
	})
	// An outage must not keep a restarted server from its runs.
	if err := keys.locate(ctx); oauthmeta.IsOutage(err) {
		keys.fail(err)
	} else if err != nil {
		return nil, err
	}
	return &verifier{cfg, resource, keys, scopePrefix(append([]string{cfg.OperatorScope}, cfg.Scopes...))}, nil
}

func secureURL(what, text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.Scheme != "https" && (u.Scheme != "http" || !loopbackName(u.Hostname())) {
		return nil, engine.Invalid("the OAuth %s must be an https URL (or http on loopback), not %q", what, text)
	}
	return u, nil
}

// scopeError marks a refusal that a token with more scopes would overcome.
type scopeError struct {
	error
	needed []string
}

func (e *scopeError) Unwrap() error { return e.error }

func (v *verifier) identify(ctx context.Context, raw string) (serving.Identity, error) {
	token, err := v.read(ctx, raw)
	if err != nil {
		return serving.Identity{}, err
	}
	who := serving.Identity{Caller: token.caller(v.prefix)}
	who.Tenant = v.Issuer + "#" + who.Caller.Subject
	if lacking := missing(v.Scopes, who.Caller.Scopes); lacking != nil {
		note := ""
		if token.Get("roles").Exists() && !token.isService() {
			note = "; roles count only in a token that a service got for itself"
		}
		return who, &scopeError{forbidden("the token lacks the scopes %q%s", lacking, note), v.Scopes}
	}
	if v.TenantClaim != "" {
		if who.Tenant = who.Caller.Claims[v.TenantClaim]; who.Tenant == "" {
			return who, forbidden("the token has no %q claim to name its tenant", v.TenantClaim)
		}
	}
	if engine.CheckName("tenant", who.Tenant) != nil || strings.HasPrefix(who.Tenant, "#") {
		who.Tenant = "#" + ledger.Hash(who.Tenant)
	}
	who.Operator = v.OperatorScope != "" && slices.Contains(who.Caller.Scopes, v.OperatorScope)
	return who, nil
}

func missing(needed, held []string) (lacking []string) {
	for _, scope := range needed {
		if !slices.Contains(held, scope) {
			lacking = append(lacking, scope)
		}
	}
	return lacking
}

// scopesFor returns the scopes with which a caller can use all of the given programs.
func (v *verifier) scopesFor(programs ...*engine.Program) []string {
	scopes := append([]string{}, v.Scopes...)
	for _, p := range programs {
		for _, agent := range p.Plan.Spec.Agents {
			for _, tool := range agent.Tools {
				scopes = append(scopes, missing(tool.Scopes, scopes)...)
			}
		}
	}
	return scopes
}

func (v *verifier) metadata(programs []*engine.Program) http.Handler {
	return auth.ProtectedResourceMetadataHandler(&oauthex.ProtectedResourceMetadata{
		Resource: v.Resource, AuthorizationServers: []string{v.Issuer},
		ScopesSupported: v.scopesFor(programs...), BearerMethodsSupported: []string{"header"},
	})
}

// challenge returns the value of a WWW-Authenticate header. v may be nil.
func (v *verifier) challenge(problem string, moreScopes []string) string {
	params := []string{`realm="estribo"`}
	if problem != "" {
		params = append(params, fmt.Sprintf("error=%q", problem))
	}
	if v != nil {
		metadata := url.URL{Scheme: v.resource.Scheme, Host: v.resource.Host, Path: metadataPath + strings.TrimSuffix(v.resource.Path, "/")}
		params = append(params, fmt.Sprintf("resource_metadata=%q", metadata.String()))
		// With no scope named, a client asks for all that the metadata lists.
		if problem == "insufficient_scope" {
			params = append(params, fmt.Sprintf("scope=%q", strings.Join(slices.Concat(v.Scopes, missing(moreScopes, v.Scopes)), " ")))
		}
	}
	return "Bearer " + strings.Join(params, ", ")
}
