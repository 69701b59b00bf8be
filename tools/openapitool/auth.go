package openapitool

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/estribo-go/estribo/tools/internal/httpcall"
	"github.com/estribo-go/estribo/tools/internal/pick"
)

// authenticator matches a definition's credentials with a document's security schemes.
type authenticator struct {
	credentials map[string]Credential
	schemes     map[string]scheme
	sources     map[string]*httpcall.Tokens
}

func newAuthenticator(credentials map[string]Credential, schemes map[string]scheme) (*authenticator, error) {
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(credentials)) {
		if s, ok := schemes[name]; !ok {
			problems = append(problems, fmt.Errorf("auth: the document has no security scheme %q%s; any header can be set under headers",
				name, pick.Hint(name, slices.Sorted(maps.Keys(schemes)))))
		} else if needs := s.lacks(credentials[name]); needs != "" {
			problems = append(problems, fmt.Errorf("auth: %s needs %s", name, needs))
		}
	}
	return &authenticator{credentials, schemes, map[string]*httpcall.Tokens{}}, errors.Join(problems...)
}

func (s scheme) lacks(c Credential) string {
	bearer := s.Kind == "bearer" || s.Kind == "oauth2"
	switch {
	case !httpguts.ValidHeaderFieldValue(c.Token):
		return "a token with no line break in it"
	case s.Kind == "basic":
		if c.Username+c.Password == "" {
			return "a username and a password"
		}
	case !bearer && !slices.Contains([]string{"header", "query", "cookie"}, s.Kind):
		return fmt.Sprintf("%s authentication, which is not supported", s.Kind)
	case c.Token != "":
	case !bearer:
		return "a token"
	case c.ClientID == "" || c.ClientSecret == "":
		return "a token, or a client_id and a client_secret"
	case c.TokenURL+s.TokenURL == "":
		return "a token_url, since the document has no client-credentials flow"
	}
	return ""
}

// grant is a credential as one operation uses it.
type grant struct {
	scheme
	Credential
	source *httpcall.Tokens
}

// grants takes the largest of an operation's alternatives that can be met in full; failing that, what it can
// of the nearest, since the rest may be among the fixed headers. Where a document asks for nothing, every
// credential is sent.
func (a *authenticator) grants(security []map[string][]string, base *url.URL) (best []grant) {
	if security == nil {
		security = []map[string][]string{{}}
		for name := range a.credentials {
			security[0][name] = nil
		}
	}
	bestIsFull := false
	for _, alternative := range security {
		var met []grant
		for _, name := range slices.Sorted(maps.Keys(alternative)) {
			if _, ok := a.credentials[name]; ok {
				met = append(met, a.grant(name, alternative[name], base))
			}
		}
		full := len(met) > 0 && len(met) == len(alternative)
		if full && !bestIsFull || full == bestIsFull && len(met) > len(best) {
			best, bestIsFull = met, full
		}
	}
	return best
}

func (a *authenticator) grant(name string, scopes []string, base *url.URL) grant {
	g := grant{scheme: a.schemes[name], Credential: a.credentials[name]}
	if g.Token != "" || g.Kind == "basic" {
		return g
	}
	tokenURL := cmp.Or(g.Credential.TokenURL, g.scheme.TokenURL)
	if whole, err := base.Parse(tokenURL); err == nil {
		tokenURL = whole.String()
	}
	if g.Scopes != nil {
		scopes = g.Scopes
	}
	id := strings.Join(append([]string{name, tokenURL}, scopes...), " ")
	if a.sources[id] == nil {
		request := httpcall.Grant{TokenURL: tokenURL, ClientID: g.ClientID, ClientSecret: g.ClientSecret, Scopes: scopes, Audience: g.Audience}
		a.sources[id] = httpcall.NewTokens(func(context.Context) (httpcall.Grant, error) { return request, nil })
	}
	g.source = a.sources[id]
	return g
}

func (a *authenticator) hint(security []map[string][]string) string {
	var alternatives []string
	for _, alternative := range security {
		if len(alternative) > 0 {
			alternatives = append(alternatives, strings.Join(slices.Sorted(maps.Keys(alternative)), " and "))
		}
	}
	if alternatives == nil {
		return ""
	}
	return ": the operation takes " + strings.Join(alternatives, ", or ")
}

// authenticate adds credentials to a request. forget drops the tokens that it fetched.
func authenticate(ctx context.Context, m *message, grants []grant) (forget func(), err error) {
	used := map[*httpcall.Tokens]string{}
	for _, g := range grants {
		if g.source != nil {
			if g.Token, err = g.source.Token(ctx); err != nil {
				return nil, err
			}
			used[g.source] = g.Token
		}
		m.Secrets = append(m.Secrets, g.Token, g.ClientSecret)
		switch g.Kind {
		case "header":
			m.Header.Set(g.Name, g.Token)
		case "query":
			m.query = append(m.query, httpcall.Escape(g.Name)+"="+httpcall.Escape(g.Token))
		case "cookie":
			m.cookies = append(m.cookies, g.Name+"="+g.Token)
		case "basic":
			m.Header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(g.Username+":"+g.Password)))
		default:
			m.Header.Set("Authorization", "Bearer "+g.Token)
		}
	}
	return func() {
		for source, token := range used {
			source.Forget(token)
		}
	}, nil
}
