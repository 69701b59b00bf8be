// Package stripe opens checkouts with Stripe Checkout.
//
// Stripe keeps each key's answer for 24 hours, a 500 included, so sending again settles a lost answer but
// never a 500, and a new key could open a second session. Nor can sessions be searched. So each carries
// its draft's id, and [Client.Find] reads through those made since the draft was.
package stripe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	sdk "github.com/stripe/stripe-go/v85"

	"github.com/estribo-go/estribo/examples/giftgenius/checkout"
)

// Client is a [checkout.Backend] and a [checkout.Finder].
type Client struct {
	// Key is the account's secret key.
	Key string
	// SuccessURL is where the shopper goes after paying.
	SuccessURL string
	// URL may be empty, for Stripe's own.
	URL string
}

// Destination tells test mode from live mode, and leaves the key free to be rotated.
func (c *Client) Destination() string {
	return fmt.Sprintf("%s live=%t", cmp.Or(c.URL, sdk.APIURL), strings.Contains(c.Key, "_live_"))
}

func (c *Client) api() *sdk.Client {
	return sdk.NewClient(c.Key, sdk.WithBackends(sdk.NewBackendsWithConfig(&sdk.BackendConfig{
		URL: new(cmp.Or(c.URL, sdk.APIURL)), HTTPClient: checkout.HTTPClient(),
		MaxNetworkRetries: new(int64(0)), // the ledger retries, and must know of every attempt
		EnableTelemetry:   new(false), LeveledLogger: &sdk.LeveledLogger{Level: sdk.LevelNull},
	})))
}

// Create opens a session. It sets no expiry, which would differ when sent again and so break the key.
func (c *Client) Create(ctx context.Context, key string, order checkout.Order) (checkout.Session, error) {
	times, over := scale(order)
	if order.Amount.Minor%over != 0 {
		return checkout.Session{}, checkout.Refused("Stripe cannot charge %s, as it takes only whole units of that currency.", order.Amount)
	}
	params := &sdk.CheckoutSessionCreateParams{
		Mode: new("payment"), SuccessURL: &c.SuccessURL, ClientReferenceID: &order.ID, Metadata: map[string]string{"gift_id": order.GiftID},
		LineItems: []*sdk.CheckoutSessionCreateLineItemParams{{
			Quantity: new(int64(1)),
			PriceData: &sdk.CheckoutSessionCreateLineItemPriceDataParams{
				Currency: new(strings.ToLower(string(order.Amount.Currency))), UnitAmount: new(order.Amount.Minor * times / over),
				ProductData: &sdk.CheckoutSessionCreateLineItemPriceDataProductDataParams{Name: &order.Title},
			},
		}},
	}
	params.SetIdempotencyKey(key)
	s, err := c.api().V1CheckoutSessions.Create(ctx, params)
	if problem, ok := errors.AsType[*sdk.Error](err); ok {
		return checkout.Session{}, classify(problem)
	} else if err != nil {
		return checkout.Session{}, checkout.Undelivered(err)
	}
	if s.ID == "" {
		return checkout.Session{}, errors.New("the answer from Stripe is not a checkout session")
	}
	return sessionOf(s, order), nil
}

func classify(problem *sdk.Error) error {
	switch status := problem.HTTPStatusCode; {
	case status == http.StatusUnauthorized || status == http.StatusForbidden: // its message quotes the key
		return checkout.Refused("Stripe did not accept the shop's key.")
	// An idempotency error means that the key has been seen before, and may have opened a session then.
	case checkout.IsRefusal(status) && problem.Type != sdk.ErrorTypeIdempotency:
		return checkout.Refused("Stripe refused (%d %s): %.300s", status, problem.Code, problem.Msg)
	default:
		return fmt.Errorf("the answer from Stripe was %d %s %s", status, problem.Type, problem.Code)
	}
}

// clockSkew is how far this machine's clock may be ahead of Stripe's.
const clockSkew = time.Hour

// Find looks for the session of an order.
func (c *Client) Find(ctx context.Context, order checkout.Order) (checkout.Session, bool, error) {
	params := &sdk.CheckoutSessionListParams{CreatedRange: &sdk.RangeQueryParams{GreaterThanOrEqual: order.Made().Add(-clockSkew).Unix()}}
	params.Limit = new(int64(100))
	for s, err := range c.api().V1CheckoutSessions.List(ctx, params).All(ctx) {
		if problem, ok := errors.AsType[*sdk.Error](err); ok {
			err = fmt.Errorf("listing sessions: the answer from Stripe was %d %s", problem.HTTPStatusCode, problem.Type)
		}
		if err != nil {
			return checkout.Session{}, false, err
		}
		if s.ClientReferenceID == order.ID {
			return sessionOf(s, order), true, nil
		}
	}
	return checkout.Session{}, false, nil
}

// scale turns ISO 4217's minor units into Stripe's, which differ for a few currencies.
func scale(order checkout.Order) (times, over int64) {
	switch order.Amount.Currency {
	case "ISK", "UGX":
		return 100, 1
	case "MGA":
		return 1, 100
	}
	return 1, 1
}

func sessionOf(s *sdk.CheckoutSession, order checkout.Order) checkout.Session {
	times, over := scale(order)
	return checkout.Session{ID: s.ID, Status: string(s.Status), Total: s.AmountTotal * over / times, Currency: order.Amount.Currency, URL: s.URL}
}
