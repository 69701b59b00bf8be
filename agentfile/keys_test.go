package agentfile_test

import (
	"encoding/json"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/llm"
	"github.com/estribo-go/estribo/llm/anthropic"
	"github.com/estribo-go/estribo/llm/openai"
)

func TestEveryKeyReachesItsField(t *testing.T) {
	a := *load(t, "testdata/shop.yaml", shopEnv()).Agent
	tools, models := a.Tools, a.Model.(*llm.Fallback).Models
	everyFieldIsSet(t, []string{"Toolsets", "InputGuardrails", "CallGuardrails", "OutputGuardrails"}, a,
		*load(t, write(t, "name: a\nserve: [b]\ntools: [{name: b, description: Reads., effect: read_only, http: {url: 'http://127.0.0.1:9'}}]"), env()).Agent)
	a.Tools, a.Model, a.Source, a.Context = nil, nil, nil, nil
	price := llm.Price{Input: 1, Output: 4, CacheRead: 0.1, CacheWrite: 1.25}
	equal(t, "agent", a, agent{
		Name: "shop", Version: "1.0", Description: "Use when a customer wants a gift.",
		Instructions:    "Find a gift for the customer, en español si hace falta.\nPrices are written as ${amount}.\n",
		FirstToolChoice: "search_gifts", ToolChoice: llm.Any, NoFinalAnswer: true, RelayRequest: true, UndoOnFailure: true,
		ToolSearch: &estribo.ToolSearch{Max: 5},
		Limits:     estribo.Limits{Steps: 12, ToolCalls: 40, Time: 2 * time.Minute, SameError: 2, ResultBytes: 1000, Tokens: 50000, CostUSD: 0.25, Pause: 36 * time.Hour, Outage: 5 * time.Minute},
		Prices: map[string]llm.Price{
			"openai/gpt-6-luna": price, "openai/gpt-6-mini": price, "anthropic/claude": {Input: 1, Output: 5, CacheRead: 0.1, CacheWrite: 1.25},
		},
		Input:     estribo.SchemaJSON(`{"type":"object","properties":{"request":{"type":"string"},"email":{"type":"string"}}}`),
		Output:    estribo.SchemaJSON(`{"type":"object","properties":{"gifts":{"type":"array","items":{"type":"object","properties":{"id":{"type":"string"},"code":{"type":"string"}}}}}}`),
		Grounded:  []estribo.Grounded{{Path: "gifts[].id"}, {Path: "gifts[].code", From: "search_gifts.code"}},
		Sensitive: []string{"email", "gifts[].code"},
		Widget: &estribo.Widget{
			HTML: "<p id=\"out\"></p><script>out.textContent = `${1 + 1}`</script>\n", Description: "Shows the gifts.", Domain: "https://app.shop.example",
			ConnectDomains: []string{"https://api.shop.example"}, ResourceDomains: []string{"https://cdn.shop.example"},
			FrameDomains: []string{"https://video.shop.example"}, LinkDomains: []string{"https://pay.shop.example"},
		},
	})
	equal(t, "checkout", data(tools[1]), function{
		Name: "checkout", Description: "Charge for a cart.", Effect: estribo.Destructive, Timeout: 10 * time.Second,
		Input: estribo.SchemaJSON(`{"type":"object","properties":{"cart_id":{"type":"string"},"customer":{"type":"string"},"currency":{"enum":["EUR","NO"]},` +
			`"amount":{"type":"number","maximum":9007199254740993,"multipleOf":0.01}},"required":["cart_id"]}`),
		Grounded: []estribo.Grounded{{Path: "cart_id"}}, Requires: []string{"search_gifts"}, Scopes: []string{"orders"}, Sensitive: []string{"amount"},
		Pins:     map[string]estribo.Pin{"customer": {Caller: "subject"}, "currency": {Value: json.RawMessage(`"EUR"`)}},
		Approval: estribo.ApprovalOperator, Key: []string{"cart_id"}, KeyScope: estribo.KeyScopeTenant, KeyName: "pay", Idempotent: true,
		IdempotentFor: 24 * time.Hour, Settle: 5 * time.Minute, ReconcileBefore: true, ReconcileByKey: true,
		Destination:  "POST http://127.0.0.1:9/carts/{cart_id}/checkout",
		DryRunResult: json.RawMessage(`{"order":"none"}`),
	})
	equal(t, "builtin", tools[3], estribo.Tool(estribo.AskUser))

	settings := llm.Settings{
		BaseURL: "http://127.0.0.1:9/v1", APIKey: "model-key-value", APIKeyEnv: "SHOP_MODEL_KEY", Headers: map[string]string{"X-Team": "gifts"},
		Temperature: new(0.0), TopP: new(0.9), Seed: new(int64(7)), Stop: []string{"END"}, MaxTokens: 500, Reasoning: "low", Strict: true,
		Extra: json.RawMessage(`{"store":false}`), ContextTokens: 8000, MaxConcurrent: 4, Retries: -1, MaxWait: 5 * time.Second, StallTimeout: time.Minute,
	}
	equal(t, "model", models[0].(*openai.Model).Settings, settings)
	everyFieldIsSet(t, []string{"Client"}, settings)
	settings.ContextTokens = 0
	equal(t, "fallback on the same provider", models[1].(*openai.Model).Settings, settings)
	equal(t, "fallback on another", models[2].(*anthropic.Model).Settings, llm.Settings{
		Temperature: new(0.0), TopP: new(0.9), Seed: new(int64(7)), Stop: []string{"END"}, MaxTokens: 900,
		MaxConcurrent: 4, Retries: -1, MaxWait: 5 * time.Second, StallTimeout: time.Minute,
	})

	everyFieldIsSet(t, nil, a.Limits)
	everyFieldIsSet(t, nil, *a.Widget)
	everyFieldIsSet(t, []string{"OmitDefaults", "Refresh"}, *tools[0].(*function), *tools[1].(*function), *tools[2].(*function),
		*tools[4].(*function), *tools[5].(*function), *tools[6].(*function))
	refund := tools[5].(*function)
	everyFieldIsSet(t, nil, refund.Look...)
	everyFieldIsSet(t, []string{"OnResult"}, refund.Rules...)
	everyFieldIsSet(t, nil, refund.Quotas...)
	everyFieldIsSet(t, nil, refund.Approvals...)
}

// everyFieldIsSet fails when a Go field is added without a key.
func everyFieldIsSet[T any](t *testing.T, except []string, values ...T) {
	t.Helper()
	for field := range reflect.TypeFor[T]().Fields() {
		set := func(value T) bool { return !reflect.ValueOf(value).FieldByIndex(field.Index).IsZero() }
		if field.IsExported() && !slices.Contains(except, field.Name) && !slices.ContainsFunc(values, set) {
			t.Errorf("no key of testdata/shop.yaml sets %s.%s", reflect.TypeFor[T]().Name(), field.Name)
		}
	}
}
