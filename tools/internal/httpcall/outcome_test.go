package httpcall

import (
	"io"
	"net/http"
	"testing"
)

// echo answers with a status and the request's own body.
func echo(t *testing.T, status int) string {
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.WriteHeader(status)
		_, _ = w.Write(body)
	}).URL
}

func TestARefusalOfAUsedKeyLeavesTheOutcomeUnknown(t *testing.T) {
	url := echo(t, http.StatusUnprocessableEntity)
	for refused, bodies := range map[bool][]string{
		false: {
			``,
			`{"type":"invalid_request","code":"idempotency_conflict","message":"Send the first body."}`,
			`{"title":"Idempotency-Key is already used"}`,
			`{"error":{"type":"idempotency_error","message":"Use the same parameters."}}`,
			`{"errors":[{"category":"INVALID_REQUEST_ERROR","code":"IDEMPOTENCY_KEY_REUSED"}]}`,
			`{"name":"UNPROCESSABLE_ENTITY","details":[{"issue":"DUPLICATE_REQUEST_ID"}]}`,
			`{"message":"The value of PayPal-Request-Id header has already been used"}`,
			`{"details":[{"issue":"PREVIOUS_REQUEST_IN_PROGRESS"}]}`,
			`{"errorCode":"704","message":"request already processed or in progress"}`,
			`{"errors":{"idempotency_key":["has already been taken"]}}`,
			`<Error><Code>IdempotentParameterMismatch</Code></Error>`,
			`La clave de idempotencia ya fue utilizada`,
		},
		true: {
			`{"error":{"code":"card_declined","message":"Use a different card."},"request_id":"r1"}`,
			`{"errors":[{"code":"VALUE_TOO_LONG","field":"idempotency_key"}]}`,
			`{"title":"Idempotency-Key is missing"}`,
			`{"detail":"amount must be positive","input":{"idempotency_key":"k","amount":-1}}`,
			`{"message":"That email already exists"}`,
		},
	} {
		for _, body := range bodies {
			_, err := new(Client).Do(t.Context(), Request{Method: "POST", URL: url, Body: []byte(body), Write: true})
			if err == nil || isNotDone(err) != refused {
				t.Errorf("%s: got %v, want not done to be %v", body, err, refused)
			}
		}
	}
}

func TestReconcileIsDoneOnlyForARecord(t *testing.T) {
	url := echo(t, http.StatusOK)
	for want, bodies := range map[string][]string{
		"done": {
			`{"order":"o1"}`, `{"id":"o1","refunds":[],"coupon":null,"total":0}`, `[{"order_id":7,"coupon":null}]`, `true`,
			`{"data":[{"id":1}],"errors":[],"has_more":false}`, `{"count":1}`, `{"found":true}`, `{"idempotency_key":"K"}`,
			`{"cart":"c1","status":"PAID","note":null}`, `{"ok":true,"order":{"id":1,"error":null}}`,
			`{"errcode":0,"errmsg":"ok","order":"o1"}`, `{"id":"o1","code":450,"reason":"Parcel not found"}`,
		},
		"not done": {
			`[]`, ` [ ] `, `null`, `false`, `0`, `{"data": [ ]}`, `{"count":0}`, `{"order":null}`, `{"data":{"orders":[]}}`,
			`{"object":"list","data":[],"has_more":false,"url":"/v1/orders"}`, `{"found":false,"key":"K"}`,
			`{"status":"ok","items":[],"totalCount":0,"page":1,"per_page":20,"meta":{"a":1},"requestId":"r"}`,
		},
		"no answer": {
			``, `{}`, `OK`, `"none"`, `<html><form action="/login?next=/orders/K"></form></html>`, `{"ok":true}`, `[null]`,
			`{"error":"sign in"}`, `{"success":false,"id":1}`, `{"status":"not_found"}`, `{"message":"No such order","key":"K"}`,
			`{"id":"o1","status":"declined"}`, `{"id":"c1","orders":[]}`, `{"shop_id":"s","orders":[]}`, `{"paid":false}`,
			`[{"id":"o2","idempotency_key":"other"}]`, `{"customer":{"id":1},"orders":[]}`, `{"order":"o1"`,
			`{"found":false,"_index":"orders","_id":"x"}`, `{"errorCode":"E7","errorMessage":"x"}`, `{"errcode":40001}`,
			`{"reason":"No such order"}`, `{"statusCode":404,"body":"x"}`, `{"login_url":"/in"}`,
			`{"mensaje":"No encontrado"}`, `{"id":1,"estado":"rechazado"}`,
		},
	} {
		for _, body := range bodies {
			req := Request{Method: "POST", URL: url, Body: []byte(body)}
			_, done, err := new(Client).Reconcile(t.Context(), req, Question{Key: "K", Values: []string{"c1", "0", "[]"}})
			got := map[bool]string{true: "done", false: "not done"}[done]
			if err != nil {
				got = "no answer"
			}
			if got != want {
				t.Errorf("%s is %s, want %s", body, got, want)
			}
		}
	}
}
