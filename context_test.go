package estribo_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/estribo-go/estribo"
	et "github.com/estribo-go/estribo/estribotest"
	"github.com/estribo-go/estribo/llm"
)

func requestBytes(req *llm.Request) (n int) {
	for _, m := range req.Messages {
		n += len(m.Text)
		for _, c := range m.Calls {
			n += len(c.Name) + len(c.Arguments)
		}
	}
	for _, tool := range req.Tools {
		n += len(tool.Description) + len(tool.Input)
	}
	return n
}

func TestATwentyMegabyteResultFinishes(t *testing.T) {
	big := `[` + strings.Repeat(`{"id":"filler","about":"`+strings.Repeat("x", 1000)+`"},`, 20<<10) + `{"id":"needle"}]`
	model := et.Script(t, calls("dump"), et.Call("read_result", `{"call":"c1","find":"needle"}`), et.Answer(`{"id":"needle"}`))
	a := &estribo.Agent[pick]{
		Name: "shop", Instructions: "Find it.", Model: model, Grounded: []estribo.Grounded{{Path: "id"}},
		Tools: []estribo.Tool{toolOf("dump", estribo.ReadOnly, returning(big))},
	}
	res, err := a.Run(t.Context(), newRunner(t, a), estribo.Input{Prompt: "go"})
	last := model.Requests()[2]
	if err != nil || res.Output.ID != "needle" || requestBytes(&last) > 40_000 || !strings.Contains(last.Messages[5].Text, "needle") {
		t.Errorf("got %v, with a request of %d bytes", err, requestBytes(&last))
	}
}

func TestResultsPastTheInputLimits(t *testing.T) {
	for want, result := range map[string]string{"limit of 32 MB": strings.Repeat("x", 32<<20+1), "limit of 128 levels": strings.Repeat("[", 200)} {
		model := et.Script(t, calls("read", "write"), et.Say("Done."))
		a := textAgent(model, toolOf("read", estribo.ReadOnly, returning(result)), toolOf("write", estribo.Write, returning(result)))
		res := must(a.Run(t.Context(), newRunner(t, a), estribo.Input{Prompt: "go"}))
		read, write := model.Requests()[1].Messages[3], model.Requests()[1].Messages[4]
		if !read.IsError || !strings.Contains(read.Text, want) || write.IsError || !strings.Contains(write.Text, want) || res.Effects[0].State != estribo.OutcomeDone {
			t.Errorf("%s: the model saw %.200q and %.200q", want, read.Text, write.Text)
		}
	}
}

func TestThreeHundredStepsInASmallContext(t *testing.T) {
	const window = 4000
	for _, c := range []struct {
		name                              string
		known, bytesAToken, result, spill int
	}{
		{"size known", window, 4, 900, 0},
		{"size known, dense text", window, 1, 500, 0},
		{"size learnt from overflows", 0, 4, 900, 2},
		{"each result larger than the window", 0, 4, 30000, 4},
	} {
		t.Run(c.name, func(t *testing.T) {
			steps, overflows, prefixes := 0, 0, map[*llm.Memo]bool{}
			model := describedModel{func(req *llm.Request) (*llm.Reply, error) {
				tokens := requestBytes(req) / c.bytesAToken
				if tokens > window {
					overflows++
					return nil, &llm.Error{Kind: llm.ErrorOverflow, Message: "too long"}
				}
				checkPairing(t, req.Messages)
				if all := fmt.Sprint(req.Messages); steps > 0 && (!strings.Contains(all, "order-77") || !strings.Contains(all, "the goal")) {
					t.Fatalf("step %d has lost the effect or the prompt: %s", steps, all)
				}
				turn := et.Call("search", fmt.Sprintf(`{"page":%d}`, steps))
				if prefixes[req.Memo], steps = true, steps+1; steps == 1 {
					turn = calls("buy")
				} else if steps == 300 {
					turn = et.Say("Done.")
				}
				reply, err := turn(req)
				reply.Usage.InputTokens = tokens
				return reply, err
			}, llm.Info{ContextTokens: c.known}}
			a := textAgent(model, toolOf("buy", estribo.Write, returning("order-77")), toolOf("search", estribo.ReadOnly, returning(strings.Repeat("x", c.result))))
			a.Limits = estribo.Limits{Steps: 300, ToolCalls: 300}
			runner := newRunner(t, a)
			res, err := a.Run(t.Context(), runner, estribo.Input{Prompt: "the goal"})
			if err != nil || res.Steps != 300 || overflows > c.spill || c.result < 1000 && c.bytesAToken > 1 && len(prefixes) > 100 {
				t.Errorf("%d steps, %d overflows, %d prefixes, %v", res.Steps, overflows, len(prefixes), err)
			}
			checkJournal(t, runner, res.Ref())
		})
	}
}

func TestRunsOfASessionTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := textAgent(et.Turn(func(req *llm.Request) (*llm.Reply, error) {
			time.Sleep(9 * time.Minute) // the wait for a turn must not count against the time limit
			return et.Say(fmt.Sprint(len(req.Messages) / 2))(req)
		}))
		runner := newRunner(t, a)
		var turns sync.Map
		var wg sync.WaitGroup
		for range 4 {
			wg.Go(func() {
				res, err := a.Run(t.Context(), runner, estribo.Input{Session: "s", Prompt: "go"})
				if _, twice := turns.LoadOrStore(res.Output, true); twice || err != nil {
					t.Errorf("turn %q came twice, or failed: %v", res.Output, err)
				}
			})
		}
		wg.Wait()
		if err := runner.DeleteSession(t.Context(), "", "s"); err != nil {
			t.Fatal(err)
		}
		if left := must(runner.List(t.Context(), estribo.Query{})); len(left) != 0 {
			t.Errorf("%d runs outlived their session", len(left))
		}
		if res := must(a.Run(t.Context(), runner, estribo.Input{Session: "s", Prompt: "go"})); res.Output != "1" {
			t.Errorf("a deleted session went on at turn %s", res.Output)
		}
	})
}

func TestAnInputThatAGuardrailRefusedStaysOutOfTheSession(t *testing.T) {
	model := et.Script(t, et.Say("Hi."))
	a := textAgent(model)
	a.InputGuardrails = append(a.InputGuardrails, func(_ context.Context, input string) error {
		if input == "bad" {
			return errors.New("no")
		}
		return nil
	})
	runner := newRunner(t, a)
	_, err := a.Run(t.Context(), runner, estribo.Input{Session: "s", Prompt: "bad"})
	must(a.Run(t.Context(), runner, estribo.Input{Session: "s", Prompt: "good"}))
	if seen := model.Requests()[0].Messages; codeOf(err) != estribo.CodeGuardrail || len(seen) != 2 {
		t.Errorf("after %v, the model saw %v", err, seen)
	}
}

func TestStateIsKeptOnlyFromCallsThatSucceed(t *testing.T) {
	const note = estribo.State[string]("note")
	set := &estribo.Func[order, string]{Name: "set", Effect: estribo.Write, Repeatable: true, Run: func(ctx context.Context, in order) (string, error) {
		before := must(note.Get(ctx))
		if err := note.Set(ctx, in.Note); err != nil {
			return "", estribo.NotDone(estribo.Feedback(err.Error()))
		} else if in.Cart == "fail" {
			return "", estribo.NotDone(estribo.Feedback("failed"))
		}
		return "was " + before, nil
	}}
	runner := newRunner(t, set)
	for _, c := range [][3]string{{"", "a", "was "}, {"fail", "b", "failed"}, {"", strings.Repeat("c", 70_000), "limit of 64 KB"}, {"", "d", `"was a"`}} {
		run, err := runner.Run(t.Context(), "set", estribo.Input{Session: "s", Data: fmt.Appendf(nil, `{"cart":%q,"note":%q}`, c[0], c[1])})
		if got := fmt.Sprint(string(run.Output), err); !strings.Contains(got, c[2]) {
			t.Errorf("got %s, want %s", got, c[2])
		}
	}
}
