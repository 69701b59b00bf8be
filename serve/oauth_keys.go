package serve

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"github.com/estribo-go/estribo/internal/sys/oauthmeta"
)

const (
	// keysLife is how long a key can work after its issuer has withdrawn it, and keysGrace how long while the
	// issuer cannot be asked.
	keysLife  = time.Minute
	keysGrace = time.Hour
	// keysPatience is how long a token whose key is known waits for a slow issuer.
	keysPatience = 2 * time.Second
)

var (
	errUnknownKey = unauthorized("the token is not signed with a key that the issuer publishes")
	// A 401 would have the client give up a good token, and ask the same issuer for another.
	errIssuerDown = &refusal{http.StatusServiceUnavailable, "unavailable", "the issuer's keys cannot be fetched; send the same token again later"}
)

func discoverKeys(ctx context.Context, issuer *url.URL, spelled string) (string, error) {
	found, err := oauthmeta.Find(ctx, issuer, func(found oauthmeta.Issuer) error {
		switch {
		case found.KeysURL == "":
			return errors.New("it has no jwks_uri")
		case found.Name != spelled:
			return fmt.Errorf("it spells the issuer %.200q", found.Name)
		}
		return nil
	})
	if oauthmeta.IsOutage(err) {
		return "", err
	} else if err != nil {
		return "", fmt.Errorf("cannot find the keys of the OAuth issuer; check its URL, or give that of its key set:\n%w", err)
	}
	return found.KeysURL, nil
}

// keySet follows an issuer's signing keys.
type keySet struct {
	// url is empty until find has given it. Only the start and then one fetch at a time use it.
	url  string
	find func(context.Context) (string, error)
	log  *slog.Logger
	// A token that fails to verify may have a new key. The limit keeps a stream of wrong tokens from becoming one of
	// requests to the issuer.
	limit    *rate.Limiter
	fetching singleflight.Group
	held     atomic.Pointer[keyCopy]
}

// keyCopy is the keys as they were last fetched.
type keyCopy struct {
	keys    []jose.JSONWebKey
	fetched time.Time
	life    time.Duration
	// down says that a later fetch has failed.
	down bool
	// mayPass says that an outage was the cause.
	mayPass bool
}

func newKeySet(log *slog.Logger, find func(context.Context) (string, error)) *keySet {
	set := &keySet{find: find, log: log, limit: rate.NewLimiter(1, 5)}
	set.held.Store(new(keyCopy))
	return set
}

// verify returns the payload of a token that the issuer has signed.
func (s *keySet) verify(ctx context.Context, token *jose.JSONWebSignature) ([]byte, error) {
	held := s.held.Load()
	payload := held.verify(token)
	if payload != nil && time.Since(held.fetched) < held.life {
		return payload, nil
	}
	refreshed := s.fetching.DoChan("", func() (any, error) { s.refresh(); return nil, nil })
	var patience <-chan time.Time
	if payload != nil && held.down {
		return payload, nil
	} else if payload != nil {
		patience = time.After(keysPatience)
	}
	select {
	case <-refreshed:
	case <-patience:
		return payload, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	held = s.held.Load()
	switch payload = held.verify(token); {
	case payload != nil:
		return payload, nil
	case held.down:
		return nil, errIssuerDown
	}
	return nil, errUnknownKey
}

func (c *keyCopy) verify(token *jose.JSONWebSignature) []byte {
	if time.Since(c.fetched) > keysGrace {
		return nil
	}
	for _, key := range c.keys {
		if id := token.Signatures[0].Header.KeyID; id == "" || id == key.KeyID {
			if payload, err := token.Verify(key); err == nil {
				return payload
			}
		}
	}
	return nil
}

func (s *keySet) refresh() {
	if !s.limit.Allow() {
		return
	}
	if err := s.locate(context.Background()); err != nil {
		s.fail(err)
	} else if next, err := fetchKeys(s.url); err != nil {
		s.fail(err)
	} else {
		s.held.Store(&next)
	}
}

func (s *keySet) locate(ctx context.Context) error {
	if s.url != "" {
		return nil
	}
	address, err := s.find(ctx)
	if err == nil {
		s.url = address
	}
	return err
}

// fail logs the first failure, and one of another kind: an issuer that is back may turn out to be misconfigured.
func (s *keySet) fail(err error) {
	next, mayPass := *s.held.Load(), oauthmeta.IsOutage(err)
	if !next.down || next.mayPass != mayPass {
		s.log.Warn("the OAuth issuer's keys cannot be fetched, so tokens with no known key get 503", "error", err)
	}
	next.down, next.mayPass = true, mayPass
	s.held.Store(&next)
}

var maxAge = regexp.MustCompile(`(?i)\bmax-age=(\d{1,9})\b`)

func fetchKeys(address string) (keyCopy, error) {
	set, header, err := oauthmeta.Get[struct{ Keys []json.RawMessage }](context.Background(), address)
	if err == nil && set.Keys == nil {
		err = errors.New("the answer is no key set")
	}
	fetched := keyCopy{fetched: time.Now(), life: keysLife}
	if match := maxAge.FindStringSubmatch(header.Get("Cache-Control")); match != nil {
		seconds, _ := strconv.Atoi(match[1])
		fetched.life = min(keysLife, time.Duration(seconds)*time.Second)
	}
	for _, text := range set.Keys {
		// RFC 7517 has a reader pass over the keys that it does not understand.
		if key := new(jose.JSONWebKey); key.UnmarshalJSON(text) == nil && key.Use != "enc" {
			fetched.keys = append(fetched.keys, *key)
		}
	}
	return fetched, err
}
