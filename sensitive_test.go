package estribo_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/estribotest"
	"github.com/estribo-go/estribo/llm"
)

func TestSensitiveValuesAreMaskedFromTheirFirstRecord(t *testing.T) {
	const secret = "sk_9f8e7d6c"
	const card = `{"card":"` + secret + `"}`
	type agent = estribo.Agent[json.RawMessage]
	saying := func(text string) estribotest.Turn {
		return func(*llm.Request) (*llm.Reply, error) {
			return &llm.Reply{Stop: llm.StopDone, Message: llm.Message{Text: text}}, nil
		}
	}
	object := estribo.SchemaJSON(`{"type":"object","properties":{"card":{"type":"string"}}}`)
	short := `{"type":"object","properties":{"card":{"type":"string","pattern":"^.{4}$"}}}`
	for name, setUp := range map[string]func(*testing.T, *agent, *estribo.Input){
		"a result in plain text": func(t *testing.T, a *agent, _ *estribo.Input) {
			tool := toolOf("issue", estribo.ReadOnly, returning(secret))
			tool.Sensitive = []string{"$"}
			a.Tools, a.Model = []estribo.Tool{tool}, estribotest.Script(t, estribotest.Call("issue", `{}`), saying("It is "+secret))
		},
		"a fenced answer": func(t *testing.T, a *agent, _ *estribo.Input) {
			a.Output, a.Sensitive, a.Model = object, []string{"card"}, estribotest.Script(t, saying("```json\n"+card+"\n```"))
		},
		"a wrapped answer that is refused": func(t *testing.T, a *agent, _ *estribo.Input) {
			a.Output, a.Sensitive = estribo.SchemaJSON(`{"type":"array","items":`+short+`}`), []string{"[].card"}
			a.Model = estribotest.Script(t, estribotest.Call("final_answer", `{"answer":[`+card+`]}`), saying("[]"))
		},
		"a subagent's input": func(t *testing.T, a *agent, _ *estribo.Input) {
			child := &agent{Name: "pay", Instructions: "Pay.", Input: object, Sensitive: []string{"card"}, Model: estribotest.Script(t, saying("Paid."))}
			a.Tools, a.Model = []estribo.Tool{child}, estribotest.Script(t, estribotest.Call("pay", card), saying("Done."))
		},
		"an answer after a handoff": func(t *testing.T, a *agent, _ *estribo.Input) {
			other := &agent{Name: "pay", Instructions: "Pay.", Output: object, Model: estribotest.Script(t, saying(card))}
			a.Output, a.Sensitive, a.Tools = object, []string{"card"}, []estribo.Tool{estribo.Handoff{To: other}}
			a.Model = estribotest.Script(t, estribotest.Call("transfer_to_pay", `{}`))
		},
		"an input that is refused": func(t *testing.T, a *agent, in *estribo.Input) {
			a.Input, a.Sensitive, a.Model = estribo.SchemaJSON(short), []string{"card"}, estribotest.Script(t)
			*in = estribo.Input{Data: json.RawMessage(card)}
		},
		"a guardrail's panic": func(t *testing.T, a *agent, in *estribo.Input) {
			a.Input, a.Sensitive, a.Model = object, []string{"card"}, estribotest.Script(t)
			a.InputGuardrails = append(a.InputGuardrails, func(_ context.Context, input string) error { panic(input) })
			*in = estribo.Input{Data: json.RawMessage(card)}
		},
	} {
		t.Run(name, func(t *testing.T) {
			a, in := &agent{Name: "shop", Instructions: "Help."}, estribo.Input{Prompt: "Pay."}
			setUp(t, a, &in)
			var shown bytes.Buffer
			logger := slog.New(slog.NewTextHandler(&shown, nil))
			runner, err := estribo.NewRunner(t.Context(), estribo.Config{Logger: logger, OnEvent: func(e estribo.Event) { logger.Info(e.Text) }}, a)
			if err != nil {
				t.Fatal(err)
			}
			_, err = a.Run(t.Context(), runner, in)
			if all := fmt.Sprint(&shown, err); strings.Contains(all, secret) || !strings.Contains(all, "[masked-1]") {
				t.Errorf("the events, the log and the error are:\n%s", all)
			}
		})
	}
}

func TestAToolCannotChangeTheRunsCaller(t *testing.T) {
	var seen []string
	tool := toolOf("look", estribo.ReadOnly, func(ctx context.Context) (string, error) {
		claims := estribo.CallFrom(ctx).Caller.Claims
		seen, claims["org"] = append(seen, claims["org"]), "other"
		return "ok", nil
	})
	agent := textAgent(estribotest.Script(t, estribotest.Call("look", `{}`), estribotest.Call("look", `{}`), estribotest.Call("give_up", `{}`)), tool)
	runner, claims := newRunner(t, agent), map[string]string{"org": "acme"}
	run, err := runner.Start(t.Context(), "shop", estribo.Input{Prompt: "Look.", Caller: estribo.Caller{Claims: claims}})
	if err != nil {
		t.Fatal(err)
	}
	claims["org"] = "reused"
	if _, err = runner.Resume(t.Context(), run.Ref()); codeOf(err) != estribo.CodeGaveUp || strings.Join(seen, " ") != "acme acme" {
		t.Errorf("the tool saw %q (%v)", seen, err)
	}
}
