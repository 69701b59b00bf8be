package estribo_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/estribo-go/estribo"
	et "github.com/estribo-go/estribo/estribotest"
	"github.com/estribo-go/estribo/llm"
)

func typing(words ...string) et.Turn {
	return func(req *llm.Request) (*llm.Reply, error) {
		for _, word := range words {
			if time.Sleep(time.Second); req.OnText != nil {
				req.OnText(word)
			}
		}
		return &llm.Reply{Message: llm.Message{Text: strings.Join(words, "")}, Stop: llm.StopDone}, nil
	}
}

func TestEventsReadTheJournalAndThenFollowIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := t.Context()
		var pushed []estribo.Event
		a := textAgent(et.Script(t, calls("search", "nothing"), typing("A ", "mug.")), toolOf("search", estribo.ReadOnly, returning("G1")))
		runner := must(estribo.NewRunner(ctx, estribo.Config{OnEvent: func(e estribo.Event) { pushed = append(pushed, e) }}, a))
		ref := must(runner.Start(ctx, "shop", estribo.Input{Prompt: "go"})).Ref()
		go func() { must(runner.Resume(ctx, ref)) }()
		synctest.Wait()

		for range runner.Events(ctx, ref) {
			break // leaving must not stop the run
		}
		var followed []estribo.Event
		var got []string
		for event, err := range runner.Events(ctx, ref) {
			followed = append(followed, must(event, err))
			got = append(got, fmt.Sprintf("%s %s%s %.6s", event.Kind, event.Tool, event.Detail, event.Text))
		}
		want := []string{
			"status queued ", "status running ", "step  ", "reply done ", `call search {"prom`, "refused nothingunknown_tool There ", "result search G1",
			"step  ", "text  A ", "text  mug.", "reply done A mug.", "status done ",
		}
		if synctest.Wait(); !slices.Equal(got, want) || !slices.Equal(followed, pushed) {
			t.Errorf("followed %q\nwant %q\nOnEvent got %v", got, want, pushed)
		}
	})
}

func TestEventsEndWithTheirContext(t *testing.T) {
	runner := newRunner(t, textAgent(et.Script(t)))
	queued := must(runner.Start(t.Context(), "shop", estribo.Input{Prompt: "go"}))
	for ref, want := range map[estribo.Ref]error{queued.Ref(): context.Canceled, {ID: "missing"}: estribo.ErrNotFound} {
		ctx, stop := context.WithCancel(t.Context())
		var last error
		for _, last = range runner.Events(ctx, ref) {
			stop()
		}
		if stop(); !errors.Is(last, want) {
			t.Errorf("got %v, want %v", last, want)
		}
	}
}

func TestSensitiveValuesAreShownOnlyToTheApprover(t *testing.T) {
	ctx := t.Context()
	const card, token = "4111111111111111", `tok"en-99`
	pay := toolOf("pay", estribo.Destructive, returning(`{"token":"tok\"en-99"}`))
	pay.Sensitive = []string{"card", "token"}
	a := textAgent(et.Script(t, et.Call("pay", `{"card":`+card+`}`), et.Say("Paid with "+card+" and "+token), et.Say("Bye.")), pay)
	runner := newRunner(t, a)
	res, _ := a.Run(ctx, runner, estribo.Input{Session: "s", Prompt: "Pay with " + card})
	if got := string(res.Pending[0].Arguments); !strings.Contains(got, card) {
		t.Errorf("the approver sees %s", got)
	}
	must(runner.Decide(ctx, res.Ref(), estribo.Decision{Call: "c1", Verdict: estribo.Approve}))
	res = must(a.Resume(ctx, runner, res.Ref()))
	later := must(a.Run(ctx, runner, estribo.Input{Session: "s", Prompt: "Thanks."}))

	shown := []any{res.Effects, must(runner.Messages(ctx, res.Ref())), must(runner.Messages(ctx, later.Ref())), checkJournal(t, runner, res.Ref()).Summary()}
	for event, err := range runner.Events(ctx, res.Ref()) {
		shown = append(shown, must(event, err))
	}
	if text := string(must(json.Marshal(shown))); strings.Contains(text, card) || strings.Contains(text, "en-99") || !strings.Contains(text, "Paid with [masked-1] and [masked-2]") {
		t.Errorf("shown: %s", text)
	}
}
