package serve

import (
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/internal/core/engine"
	"github.com/estribo-go/estribo/internal/server/serving"
)

// Config describes a server. With none of Token, OAuth and Authenticate, it answers only on loopback.
type Config struct {
	// Name and Version are what MCP clients are told. The default name is estribo.
	Name, Version string

	// Token is a bearer token that callers must present. Without TrustSubject, all who hold it are one caller.
	Token string
	// Tenant and Caller are who the holder of Token is, or anyone where there is no authentication.
	Tenant string
	Caller estribo.Caller
	// Session is the conversation of the calls that [Server.ServeStdio] takes, unless they name another.
	Session string
	// OperatorToken is the bearer token of an operator, who can also resolve effects, give an operator's
	// approval, and act in any tenant by adding ?tenant=NAME.
	OperatorToken string
	// TrustSubject lets whoever holds Token or OperatorToken say, in the header Estribo-Subject, whom a request is
	// from. It grants no operator's rights, and is ignored with any other credential.
	TrustSubject bool
	// Private keeps each caller to the runs, sessions and stored results of its own subject, and refuses one that has none.
	Private bool
	// OAuth, if set, accepts access tokens from an authorization server.
	OAuth *OAuth
	// Authenticate, if set, is your own authentication, in place of Token and OAuth. Any error is a 401, whose
	// text the caller does not see.
	Authenticate func(*http.Request) (Identity, error)
	// Secret signs the state of the approvals and questions that are put to MCP clients. Replicas must share
	// it. Empty means a random one, so that what was asked before a restart must be asked again.
	Secret string

	// Notify, if set, is the URL that is told of each run that pauses or ends, at least once. NotifySecret signs those
	// requests as Standard Webhooks: it is whsec_ and then base64.
	Notify, NotifySecret string

	// Hosts lists the names, beside those of loopback, by which the server is reached: a proxy's, a tunnel's.
	Hosts []string
	// Origins lists the other sites whose pages may call the server, such as https://shop.example.
	Origins []string

	// MaxRuns bounds the runs that are driven at once. The default is 1,024.
	MaxRuns int
	// MaxQueued bounds the runs that wait for a worker; past it, new ones are refused. The default is 4,096.
	MaxQueued int
	// Drain is how long runs may go on after a shutdown begins. The default is 10 seconds.
	Drain time.Duration
	// Logger may be nil, for the Runner's.
	Logger *slog.Logger

	extensible //nolint:unused // serving.Of reaches it
}

type extensible = serving.Extensible //nolint:unused // it keeps the embedded field unexported

// Identity is who made a request.
type Identity struct {
	// Tenant holds the only runs that the request may see or change. Empty means "default".
	Tenant string
	// Caller is stored with each run that the request starts.
	Caller estribo.Caller
	// Operator allows resolving effects and giving an operator's approval, though never over MCP.
	Operator bool
}

const minSecretBytes = 16

func (c *Config) authenticates() bool {
	return c.Token != "" || c.OAuth != nil || c.Authenticate != nil
}

func (c *Config) check() error {
	problems := []error{engine.CheckName("tenant", c.Tenant), engine.CheckName("session", c.Session)}
	refuse := func(wrong bool, format string, args ...any) {
		if wrong {
			problems = append(problems, engine.Invalid(format, args...))
		}
	}
	refuse(c.Token != "" && c.Token == c.OperatorToken, "the token and the operator's token are the same, so every caller would be an operator; make them differ")
	refuse(strings.ContainsAny(c.Token+c.OperatorToken, " \t\r\n"), "a token has a space or a line break in it, so no request could present it; remove that")
	refuse(c.Authenticate != nil && (c.Token != "" || c.OAuth != nil), "Authenticate takes the place of Token and OAuth; set one or the other")
	refuse(c.Private && !c.TrustSubject && c.OAuth == nil && c.Authenticate == nil && c.Caller.Subject == "",
		"a private server needs to know who is calling, or it would refuse everyone; add --trust-subject, OAuth or --subject")
	refuse(c.Secret != "" && len(c.Secret) < minSecretBytes, "the secret is shorter than %d bytes; use a long, random one", minSecretBytes)
	refuse(c.MaxRuns < 0 || c.MaxQueued < 0 || c.Drain < 0, "MaxRuns, MaxQueued and Drain cannot be negative")
	for _, host := range c.Hosts {
		refuse(host == "" || strings.ContainsAny(host, "/* "), "the host %q must be a bare name, such as agents.shop.example", host)
	}
	for _, origin := range c.Origins {
		u, err := url.Parse(origin)
		refuse(err != nil || u.Host == "" || origin != u.Scheme+"://"+u.Host || strings.Contains(origin, "*"),
			"the origin %q must be a scheme and a host with no path, such as https://shop.example", origin)
	}
	return errors.Join(problems...)
}
