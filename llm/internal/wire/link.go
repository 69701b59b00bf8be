package wire

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/estribo-go/estribo/internal/sys/httpurl"
	"github.com/estribo-go/estribo/internal/text/jsonx"
	"github.com/estribo-go/estribo/llm"
)

// Endpoint describes where one model is served.
type Endpoint struct {
	Provider, Model string
	Settings        llm.Settings
	// BaseURL is the provider's own; Path and Query follow it, or the one in Settings.
	BaseURL, Path, Query string
	// KeyEnv lists the usual variables for the key. If it is empty, no key is needed.
	KeyEnv []string
	// KeyHeader carries the key. If it is empty, the key is a bearer token.
	KeyHeader string
	Headers   map[string]string
	// Quirks are those known beforehand.
	Quirks Quirks
	// NotFound is advice for a model that the server does not have.
	NotFound string
}

// link is a checked endpoint with its connections.
type link struct {
	Endpoint
	name      string // PROVIDER/NAME
	url       *url.URL
	shownURL  string // without credentials or query
	header    http.Header
	keySource string
	secrets   []string
	do        sendFunc
	slots     chan struct{} // nil without a cap

	retries        int
	stall, maxWait time.Duration
}

func newLink(e Endpoint) (*link, error) {
	s := e.Settings
	l := &link{
		Endpoint: e,
		name:     e.Provider + "/" + e.Model,
		header:   http.Header{"Content-Type": {"application/json"}, "User-Agent": {"estribo"}},
		retries:  max(0, cmp.Or(s.Retries, 4)),
		stall:    cmp.Or(s.StallTimeout, 2*time.Minute),
		maxWait:  cmp.Or(s.MaxWait, 90*time.Second),
	}
	if s.StallTimeout == 0 && slices.Contains([]string{"high", "xhigh", "max"}, s.Reasoning) {
		l.stall = 10 * time.Minute
	}
	for _, set := range []func() error{l.checkSettings, l.setURL, l.setKey, l.setHeaders} {
		if err := set(); err != nil {
			return nil, err
		}
	}
	// Longest first, so that a secret inside another leaves no part of it behind.
	slices.SortFunc(l.secrets, func(a, b string) int { return len(b) - len(a) })
	if limit := cmp.Or(s.MaxConcurrent, 256); limit > 0 {
		l.slots = make(chan struct{}, limit)
	}
	l.do = sender(s.Client)
	return l, nil
}

func (l *link) misconfigured(format string, args ...any) error {
	return &llm.Error{Kind: llm.ErrorConfig, Message: "model " + l.name + ": " + fmt.Sprintf(format, args...)}
}

func (l *link) checkSettings() error {
	s := l.Settings
	unusable := func(v *float64) bool { return v != nil && (*v < 0 || math.IsNaN(*v) || math.IsInf(*v, 0)) }
	switch {
	case strings.TrimSpace(l.Model) == "":
		return l.misconfigured("the model's name is empty")
	case unusable(s.Temperature) || unusable(s.TopP):
		return l.misconfigured("temperature and top_p must be numbers from 0 up")
	case s.MaxTokens < 0 || s.ContextTokens < 0 || s.StallTimeout < 0 || s.MaxWait < 0:
		return l.misconfigured("token counts and timeouts must not be negative")
	case len(s.Extra) > 0 && !jsonx.IsObject(string(s.Extra)):
		return l.misconfigured("the extra body fields must be one JSON object")
	}
	return nil
}

func (l *link) setURL() error {
	base := cmp.Or(l.Settings.BaseURL, l.BaseURL)
	if base == "" {
		return l.misconfigured("no base URL: set base_url or --base-url to the server's address, such as http://localhost:8080/v1")
	}
	u, ok := httpurl.Parse(base)
	if !ok {
		return l.misconfigured("the base URL must be an http or https address, such as http://localhost:8080/v1")
	}
	if u.User != nil {
		password, _ := u.User.Password()
		token := base64.StdEncoding.EncodeToString([]byte(u.User.Username() + ":" + password))
		l.header.Set("Authorization", "Basic "+token)
		l.hide(4, token, cmp.Or(password, u.User.Username()))
	}
	for name, values := range u.Query() {
		if name != "api-version" {
			l.hide(8, values...)
		}
	}
	l.url = &url.URL{Scheme: u.Scheme, Host: u.Host, Path: strings.TrimRight(u.Path, "/") + l.Path}
	l.shownURL = l.url.String()
	l.url.RawQuery = strings.Trim(u.RawQuery+"&"+l.Query, "&")
	return nil
}

func (l *link) setKey() error {
	key, names := strings.TrimSpace(l.Settings.APIKey), l.KeyEnv
	if l.Settings.APIKeyEnv != "" {
		names = []string{l.Settings.APIKeyEnv}
	} else if l.authByHeader() {
		names = nil
	}
	if key != "" {
		l.keySource = "the key"
	}
	for _, name := range names {
		if key != "" {
			break
		}
		if !only(name, "_") {
			return l.misconfigured("api_key_env must be the name of an environment variable, not the key itself")
		}
		key, l.keySource = strings.TrimSpace(os.Getenv(name)), "the key in "+name
	}
	switch {
	case key == "" && len(names) > 0:
		return l.misconfigured("no API key: set the environment variable %s", strings.Join(names, " or "))
	case key == "":
	case strings.ContainsFunc(key, isControl):
		return l.misconfigured("%s holds a line break or another control character", l.keySource)
	case l.KeyHeader != "":
		l.header.Set(l.KeyHeader, key)
	default:
		l.header.Set("Authorization", "Bearer "+key)
	}
	l.hide(4, key)
	return nil
}

func (l *link) authByHeader() bool {
	for name := range l.Settings.Headers {
		if slices.Contains([]string{"authorization", "api-key", "x-api-key", "x-goog-api-key"}, strings.ToLower(name)) {
			return true
		}
	}
	return false
}

func (l *link) setHeaders() error {
	for name, value := range l.Headers {
		l.header.Set(name, value)
	}
	for name, value := range l.Settings.Headers {
		value = strings.TrimSpace(value)
		if !only(name, "-_.") {
			return l.misconfigured("a header's name may hold only letters, digits, dots, hyphens and underscores")
		}
		if strings.ContainsFunc(value, isControl) {
			return l.misconfigured("header %s holds a line break or another control character", name)
		}
		if l.header.Del(name); value != "" {
			l.header.Set(name, value)
			l.hide(8, strings.Fields(value)...)
		}
	}
	return nil
}

// hide keeps values out of errors. A shorter one than minLength would blot out ordinary words.
func (l *link) hide(minLength int, values ...string) {
	for _, v := range values {
		if len(v) >= minLength {
			l.secrets = append(l.secrets, v, url.QueryEscape(v))
		}
	}
}

func isControl(r rune) bool { return r < ' ' || r == 0x7f }

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

// only reports whether s is not empty and holds only ASCII letters, digits and the characters of also.
func only(s, also string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool { return !isAlphanumeric(r) && !strings.ContainsRune(also, r) })
}
