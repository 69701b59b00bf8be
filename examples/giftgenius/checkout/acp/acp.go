// Package acp opens checkouts with a merchant that speaks the Agentic Commerce Protocol.
//
// A merchant keeps each key's answer for 24 hours, but not a 5xx, after which the same key runs afresh. So
// an unknown outcome is settled by sending the request again. The protocol has no way to look a session up
// without its id: where resending settles nothing, an operator must.
package acp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/examples/giftgenius/catalog"
	"github.com/estribo-go/estribo/examples/giftgenius/checkout"
	"github.com/estribo-go/estribo/examples/giftgenius/money"
)

// Client is a [checkout.Backend].
type Client struct {
	// URL is the merchant's, without /checkout_sessions.
	URL   string
	Token string
	// HTTP may be nil, for [checkout.HTTPClient].
	HTTP *http.Client
}

// Destination returns the merchant's URL.
func (c *Client) Destination() string { return c.URL }

// Create opens a session. While the merchant is still at work on the key, it waits as told and asks again.
func (c *Client) Create(ctx context.Context, key string, order checkout.Order) (checkout.Session, error) {
	body, err := json.Marshal(CreateRequest{
		LineItems: []Item{{ID: order.GiftID, Name: order.Title, UnitAmount: order.Amount.Minor}},
		Currency:  strings.ToLower(string(order.Amount.Currency)), Capabilities: &struct{}{}, Metadata: &Metadata{DraftID: order.ID},
	})
	if err != nil {
		return checkout.Session{}, estribo.NotDone(err)
	}
	answer, err := c.post(ctx, key, body)
	if err != nil {
		return checkout.Session{}, checkout.Undelivered(err)
	}
	inFlight := false
	for ; answer.problem.Code == "idempotency_in_flight"; inFlight = true {
		select {
		case <-ctx.Done():
			return checkout.Session{}, ctx.Err()
		case <-time.After(answer.retryAfter):
		}
		if answer, err = c.post(ctx, key, body); err != nil {
			return checkout.Session{}, err
		}
	}
	switch problem := answer.problem; {
	case answer.status/100 == 2:
		return readSession(answer.body, order)
	// A conflict or a wait means that the key has been seen before, and may have opened a session then.
	case checkout.IsRefusal(answer.status) && problem.Code != "idempotency_conflict" && !inFlight:
		return checkout.Session{}, checkout.Refused("The merchant refused (%d %.60s): %.300s", answer.status, problem.Code, problem.Message)
	default:
		return checkout.Session{}, fmt.Errorf("the merchant answered %d %.60s", answer.status, problem.Code)
	}
}

type answer struct {
	status     int
	body       []byte
	problem    Error
	retryAfter time.Duration
}

func (c *Client) post(ctx context.Context, key string, body []byte) (a answer, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(c.URL, "/")+"/checkout_sessions", bytes.NewReader(body))
	if err != nil {
		return a, err
	}
	req.Header.Set("Authorization", "Bearer "+c.Token)
	req.Header.Set("API-Version", Version)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Idempotency-Key", key)
	req.Header.Set("Timestamp", time.Now().UTC().Format(time.RFC3339))
	req.Header.Set("User-Agent", "giftgenius")
	res, err := cmp.Or(c.HTTP, checkout.HTTPClient()).Do(req)
	if err != nil {
		return a, err
	}
	defer res.Body.Close()
	seconds, _ := strconv.Atoi(res.Header.Get("Retry-After"))
	a = answer{status: res.StatusCode, retryAfter: max(time.Duration(seconds)*time.Second, 200*time.Millisecond)}
	if a.body, err = io.ReadAll(io.LimitReader(res.Body, 4<<20)); a.status/100 != 2 {
		_ = json.Unmarshal(a.body, &a.problem) // a proxy's page has no code, and its status says enough
		if c.Token != "" {
			a.problem.Message = strings.ReplaceAll(a.problem.Message, c.Token, "[token]")
		}
	}
	return a, err
}

func readSession(body []byte, order checkout.Order) (checkout.Session, error) {
	var s Session
	if err := json.Unmarshal(body, &s); err != nil || s.ID == "" {
		return checkout.Session{}, fmt.Errorf("the merchant's answer of %d bytes is not a checkout session", len(body))
	}
	session := checkout.Session{ID: s.ID, Status: s.Status, Currency: money.Currency(strings.ToUpper(s.Currency)), URL: catalog.WebLink(s.ContinueURL)}
	if at := slices.IndexFunc(s.Totals, func(t Total) bool { return t.Type == "total" }); at >= 0 {
		session.Total = s.Totals[at].Amount
	}
	if total := (money.Amount{Minor: session.Total, Currency: session.Currency}); total != order.Amount {
		session.Messages = append(session.Messages, fmt.Sprintf("The merchant's total is %s, where the gift was listed at %s.", total, order.Amount))
	}
	for _, m := range s.Messages {
		session.Messages = append(session.Messages, catalog.Tidy(m.Content))
	}
	return session, nil
}
