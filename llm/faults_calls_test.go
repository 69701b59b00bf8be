package llm_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/estribo-go/estribo/llm"
	"github.com/estribo-go/estribo/llm/internal/fake"
)

// These are the adapters' side of the ways in which providers have broken agent frameworks, by the
// numbers of docs/providers.md. What the runner does next is in its own scenarios.

// chatCalls is a Chat Completions stream with one entry of tool_calls in each event.
func chatCalls(finish string, entries ...string) string {
	var events []string
	for _, entry := range entries {
		events = append(events, `{"choices":[{"delta":{"tool_calls":[`+entry+`]}}]}`)
	}
	return fake.Events(append(events, `{"choices":[{"delta":{},"finish_reason":"`+finish+`"}]}`, "[DONE]")...)
}

func wantCalls(t *testing.T, reply *llm.Reply, stop llm.Stop, calls ...llm.Call) {
	t.Helper()
	if reply.Stop != stop || !slices.Equal(reply.Message.Calls, calls) {
		t.Errorf("got %s with %v\nwant %s with %v", reply.Stop, reply.Message.Calls, stop, calls)
	}
}

func TestFault01InterruptedCallThenUserMessage(t *testing.T) {
	eachFormat(t, func(t *testing.T, f fake.Format) {
		c := scripted(t, f.Provider, f.Stream(says("", call("a", "f", `{"id":1}`))), ok(f).Body)
		c.step()
		c.Messages[3].Text, c.Messages[3].IsError = "Canceled.", true
		c.Messages = append(c.Messages, user("Go on."))
		c.step()
		if m := c.accepted(f).Messages; len(m) != 5 || m[4].Text != "Go on." || !m[3].IsError && m[3].Text != "Error: Canceled." {
			t.Errorf("the provider read %+v", m)
		}
	})
}

func TestFault02HistoryCutBetweenTurns(t *testing.T) {
	eachFormat(t, func(t *testing.T, f fake.Format) {
		c := scripted(t, f.Provider, f.Stream(says("", call("a", "f", `{"id":1}`))))
		for range 3 {
			c.step()
		}
		c.Messages, c.Memo = c.Messages[len(c.Messages)-2:], new(llm.Memo) // it now opens with a call
		c.step()
		c.accepted(f)
	})
}

func TestFault03OneIDForEveryCall(t *testing.T) {
	eachFormat(t, func(t *testing.T, f fake.Format) {
		c := scripted(t, f.Provider, f.Stream(says("", call("X", "f", `{"id":1}`))),
			f.Stream(says("", call("X", "f", `{"id":2}`), call("X", "f", `{"id":3}`))), ok(f).Body)
		c.step()
		if calls := c.step().Message.Calls; len(calls) != 2 || calls[0].ID == calls[1].ID {
			t.Errorf("the second step's calls are %v", calls)
		}
		c.step()
		c.accepted(f)
		if results := strings.Count(c.last().Raw, "result of"); results != 3 {
			t.Errorf("%d of 3 results were sent", results)
		}
	})
}

func TestFault04CallsWithoutIDs(t *testing.T) {
	c := scripted(t, "gemini", `{"candidates":[{"content":{"parts":[{"functionCall":{"name":"f","args":{"id":1}}}]},"finishReason":"STOP"}]}`)
	first := c.step().Message.Calls[0].ID
	c.Memo = new(llm.Memo) // a resume must not restart the count
	if second := c.step().Message.Calls[0].ID; first == "" || first == second {
		t.Errorf("the ids are %q and %q", first, second)
	}
	c.sent("contents.1.parts.0.functionCall.id", "", "contents.2.parts.0.functionResponse.id", "")
}

func TestFault05NoArguments(t *testing.T) {
	for _, tc := range []struct{ provider, body string }{
		{"anthropic", fake.Anthropic().Stream(says("", call("a", "f", "")))},
		{"openai", fake.Responses().Stream(says("", call("a", "f", "")))},
		{"gemini", fake.Gemini().Stream(says("", call("a", "f", "")))},
		{"chat", chatCalls("tool_calls", `{"id":"a","function":{"name":"f"}}`)},
		{"chat", chatCalls("tool_calls", `{"id":"a","function":{"name":"f","arguments":"null"}}`)},
	} {
		wantCalls(t, scripted(t, tc.provider, tc.body).step(), llm.StopDone, call("a", "f", "{}"))
	}
}

func TestFault06TruncatedArgumentsAreNotRepaired(t *testing.T) {
	for _, f := range []fake.Format{fake.Chat(), fake.Responses(), fake.Anthropic()} {
		for _, arguments := range []string{`{"path":"x`, ""} {
			reply := says("", call("a", "f", arguments))
			reply.Stop = llm.StopTruncated
			wantCalls(t, scripted(t, f.Provider, f.Stream(reply)).step(), llm.StopTruncated, call("a", "f", arguments))
		}
	}
}

func TestFault07CutArgumentsLabelledFinished(t *testing.T) {
	for _, f := range []fake.Format{fake.Chat(), fake.Responses(), fake.Anthropic()} {
		c := scripted(t, f.Provider, f.Stream(signed(says("", call("a", "f", `{"path":"x`)))), ok(f).Body)
		wantCalls(t, c.step(), llm.StopDone, call("a", "f", `{"path":"x`))
		c.step()
		if got := c.accepted(f).Messages[2].Calls[0].Arguments; got != "{}" {
			t.Errorf("%s: the broken arguments went back as %s", f.Provider, got)
		}
	}
}

func TestFault08StreamWithoutIndexes(t *testing.T) {
	const extra = `{"google":{"thought_signature":"sig"}}`
	c := scripted(t, "chat", chatCalls("stop",
		`{"id":"a","function":{"name":"f","arguments":"{\"id\""},"extra_content":`+extra+`}`,
		`{"function":{"arguments":":1}"}}`,
		`{"id":"b","function":{"name":"g","arguments":"{}"}}`))
	wantCalls(t, c.step(), llm.StopDone, call("a", "f", `{"id":1}`), call("b", "g", "{}"))
	c.step()
	c.sent("messages.2.tool_calls.0.extra_content", extra, "messages.2.tool_calls.1.extra_content", "")
}

func TestFault09UnreliableIndexesAndIDs(t *testing.T) {
	entry := func(head, name, arguments string) string {
		return `{` + head + `"function":{"name":"` + name + `","arguments":"` + strings.ReplaceAll(arguments, `"`, `\"`) + `"}}`
	}
	const a0, b0, b1, i0, i1 = `"index":0,"id":"a",`, `"index":0,"id":"b",`, `"index":1,"id":"b",`, `"index":0,`, `"index":1,`
	one, two := `{"id":1}`, `{"id":2}`
	for name, entries := range map[string][]string{
		"one index":                {entry(a0, "f", one), entry(b0, "f", two)},
		"one index, in fragments":  {entry(a0, "f", `{"id"`), entry(i0, "", `:1}`), entry(b0, "f", `{"id"`), entry(i0, "", `:2}`)},
		"one index, interleaved":   {entry(a0, "f", `{"id"`), entry(b0, "f", `{"id"`), entry(a0, "", `:1}`), entry(b0, "", `:2}`)},
		"interleaved":              {entry(a0, "f", ""), entry(b1, "f", ""), entry(i0, "", one), entry(i1, "", two)},
		"one index and one id":     {entry(a0, "f", one), entry(a0, "f", two)},
		"no index and no id":       {entry("", "f", one), entry("", "f", two)},
		"the name in every piece":  {entry(a0, "f", `{"id"`), entry(a0, "f", `:1}`), entry(b1, "f", two), entry(b1, "f", "")},
		"a new id for every piece": {entry(a0, "f", `{"id"`), entry(`"index":0,"id":"z",`, "", `:1}`), entry(b1, "f", two)},
		"the name comes late":      {entry(a0, "", one), entry(i0, "f", ""), entry(b1, "f", two)},
		"arguments as an object":   {`{"id":"a","function":{"name":"f","arguments":` + one + `}}`, entry(b1, "f", two)},
	} {
		calls := scripted(t, "chat", chatCalls("tool_calls", entries...)).step().Message.Calls
		if len(calls) != 2 || calls[0] != call(calls[0].ID, "f", one) || calls[1] != call(calls[1].ID, "f", two) || calls[0].ID == calls[1].ID {
			t.Errorf("%s: got %v", name, calls)
		}
	}
}

func TestFault10CallsThatEndInStop(t *testing.T) {
	for _, finish := range []string{"stop", "", "STOP", "end_turn"} {
		reply := scripted(t, "chat", chatCalls(finish, `{"index":0,"id":"a","function":{"name":"f","arguments":"{}"}}`)).step()
		wantCalls(t, reply, llm.StopDone, call("a", "f", "{}"))
	}
}
