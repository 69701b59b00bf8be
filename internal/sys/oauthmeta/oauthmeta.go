// Package oauthmeta reads what an OAuth issuer publishes about itself. The MCP SDK's reader refuses an issuer that
// does not announce PKCE, as Entra and Cognito do not, though neither checking a token nor client credentials use it.
package oauthmeta

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Issuer is an authorization server's metadata.
type Issuer struct {
	Name     string `json:"issuer"`
	KeysURL  string `json:"jwks_uri"`
	TokenURL string `json:"token_endpoint"`
}

// Find returns the first metadata of an issuer that accept takes, looking where RFC 8414 and OpenID Connect put it, in
// the order that MCP gives.
func Find(ctx context.Context, issuer *url.URL, accept func(Issuer) error) (Issuer, error) {
	const oauth, openID = "/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"
	path := strings.TrimSuffix(issuer.Path, "/")
	var failures []error
	for _, wellKnown := range slices.Compact([]string{oauth + path, openID + path, path + openID}) {
		address := (&url.URL{Scheme: issuer.Scheme, Host: issuer.Host, Path: wellKnown}).String()
		found, _, err := Get[Issuer](ctx, address)
		if err == nil {
			err = accept(found)
		}
		if err == nil {
			return found, nil
		}
		if failures = append(failures, fmt.Errorf("%s: %w", address, err)); errors.Is(err, context.DeadlineExceeded) {
			break // the other addresses are on the same host
		}
	}
	return Issuer{}, errors.Join(failures...)
}

// outage marks a failure that may pass with nothing changed on our side.
type outage struct{ error }

func (e outage) Unwrap() error { return e.error }

// IsOutage tells an issuer that is down from one that is misnamed or not trusted.
func IsOutage(err error) bool { return errors.As(err, new(outage)) }

// unanswered marks the errors that neither the address nor a certificate is the cause of.
func unanswered(err error) error {
	name, isLookup := errors.AsType[*net.DNSError](err)
	_, isNetwork := errors.AsType[net.Error](err)
	if isLookup && name.IsNotFound || !isNetwork && !errors.Is(err, io.EOF) {
		return err
	}
	return outage{err}
}

// Get fetches a JSON document of up to 1 MB.
func Get[T any](ctx context.Context, address string) (document T, _ http.Header, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return document, nil, err
	}
	res, err := (&http.Client{Timeout: 10 * time.Second, CheckRedirect: staysSecure}).Do(req)
	if err != nil {
		return document, nil, unanswered(errors.Unwrap(err)) // the wrapper repeats the address
	}
	defer res.Body.Close()
	switch {
	case res.StatusCode >= http.StatusInternalServerError || res.StatusCode == http.StatusTooManyRequests:
		err = outage{fmt.Errorf("status %d", res.StatusCode)}
	case res.StatusCode != http.StatusOK:
		err = fmt.Errorf("status %d", res.StatusCode)
	case json.NewDecoder(io.LimitReader(res.Body, 1<<20)).Decode(&document) != nil:
		err = errors.New("the answer is not the JSON that belongs there")
	}
	return document, res.Header, err
}

func staysSecure(req *http.Request, via []*http.Request) error {
	if first := via[0].URL; len(via) >= 10 || req.URL.Scheme != "https" && (first.Scheme == "https" || req.URL.Host != first.Host) {
		return errors.New("it redirects without end, or to an address that is not https")
	}
	return nil
}
