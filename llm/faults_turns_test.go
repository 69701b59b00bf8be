package llm_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/estribo-go/estribo/llm"
	"github.com/estribo-go/estribo/llm/internal/fake"
)

func TestFault11ACallWrittenAsTextStaysText(t *testing.T) {
	eachFormat(t, func(t *testing.T, f fake.Format) {
		const text = `{"name":"f","arguments":{}}`
		if m := scripted(t, f.Provider, f.Stream(says(text))).step().Message; m.Text != text || m.Calls != nil {
			t.Errorf("got %+v", m)
		}
	})
}

func TestFault12AnIgnoredChoiceIsReportedAsItHappened(t *testing.T) {
	c := scripted(t, "ollama", fake.Chat().Stream(says("", call("a", "g", "{}"))))
	c.Choice = "f"
	wantCalls(t, c.step(), llm.StopDone, call("a", "g", "{}"))
	c.sent("tool_choice.function.name", `"f"`, "messages.2.content", `"Call the tool f now. Do not answer in text."`)
}

func TestFault13ARefusedChoiceIsAskedInWords(t *testing.T) {
	messages := map[string]string{
		"anthropic": `tool_choice: type "tool" and "any" are not supported for this model.`,
		"chat":      "Thinking mode does not support this tool_choice",
		"openai":    "Unsupported value: 'tool_choice'",
		"gemini":    "Forced function calling (ANY mode) is not enabled",
	}
	eachFormat(t, func(t *testing.T, f fake.Format) {
		for _, choice := range []llm.Choice{"f", llm.Any} {
			c := newTalk(t, f.Provider, llm.Settings{}, refusal(f, llm.ErrorRejected, messages[f.Provider]), ok(f))
			c.Choice = choice
			c.step()
			c.Memo = new(llm.Memo) // the next run does not pay for the refusal again
			c.step()
			c.requests(3)
			req := c.accepted(f)
			if last := req.Messages[len(req.Messages)-1].Text; req.Choice != "" && req.Choice != llm.Auto || !strings.Contains(last, "now. Do not answer in text.") {
				t.Errorf("the choice is %q and the last words are %q", req.Choice, last)
			}
		}
	})
}

func TestFault14ThinkingBoundToItsPrefix(t *testing.T) {
	f := fake.Anthropic()
	thinks := fake.Response{Body: f.Stream(signed(says("", call("a", "f", "{}"))))}
	t.Run("a hint stays in the history", func(t *testing.T) {
		c := newTalk(t, f.Provider, llm.Settings{}, refusal(f, llm.ErrorRejected, "tool_choice is not supported"), thinks)
		c.Choice = "f"
		c.step()
		before := c.last().Get("[system,tools,messages.0]").Raw
		c.Choice, c.Memo = llm.Auto, nil
		c.step()
		c.sent("[system,tools,messages.0]", before, "messages.1.content.0.signature", signature)
	})
	t.Run("stale thinking is dropped and new thinking kept", func(t *testing.T) {
		stale := refusal(f, llm.ErrorRejected, "messages.1.content.0: this block is bound to a different conversation")
		c := newTalk(t, f.Provider, llm.Settings{}, thinks, stale, thinks)
		c.step()
		c.Tools, c.Memo = c.Tools[:1], new(llm.Memo)
		c.step()
		c.step()
		c.requests(4)
		c.sent("messages.1.content.#.type", `["tool_use"]`, "messages.3.content.#.type", `["thinking","tool_use"]`)
	})
}

func TestFault15ParallelCallsShareOneTurn(t *testing.T) {
	f := fake.Gemini()
	c := scripted(t, f.Provider, f.Stream(signed(says("", call("a", "f", "{}"), call("b", "g", "{}")))))
	c.step()
	c.step()
	c.sent("contents.#", "3", "contents.1.parts.#.thoughtSignature", "["+signature+"]", "contents.1.parts.0", `{"text":"Let me see.","thought":true}`, "contents.2.parts.#.functionResponse.id", `["a","b"]`)
}

func TestFault16ReasoningFieldsGoBack(t *testing.T) {
	delta := func(fields string) string { return `{"choices":[{"delta":{` + fields + `}}]}` }
	detail := func(fields string) string { return delta(`"reasoning_details":[{` + fields + `}]`) }
	end := chatCalls("tool_calls", `{"id":"a","function":{"name":"f"}}`)
	for _, tc := range []struct {
		key, want string
		events    []string
	}{
		{"reasoning_content", `"I think"`, []string{delta(`"reasoning_content":"I "`), delta(`"reasoning_content":"think"`)}},
		{"reasoning", `"I think"`, []string{delta(`"reasoning":"I think"`), delta(`"reasoning":null`)}},
		{"thinking_blocks", `[{"type":"thinking","signature":"s","thinking":"I think"}]`, []string{
			delta(`"thinking_blocks":[{"type":"thinking","thinking":"I think"}]`), delta(`"thinking_blocks":[{"type":"thinking","thinking":"","signature":"s"}]`),
		}},
		{"reasoning_details", `[{"type":"reasoning.text","index":0,"signature":"s","text":"I think"},{"type":"reasoning.encrypted","data":"x"},{"type":"reasoning.encrypted","data":"y"}]`, []string{
			detail(`"type":"reasoning.text","index":0,"text":"I ","signature":""`), detail(`"type":"reasoning.text","index":0,"text":"think"`),
			detail(`"type":"reasoning.text","index":0,"signature":"s"`),
			detail(`"type":"reasoning.encrypted","data":"x"`), detail(`"type":"reasoning.encrypted","data":"y"`),
		}},
	} {
		c := scripted(t, "chat", fake.Events(tc.events...)+end)
		c.step()
		c.step()
		c.sent("messages.2."+tc.key, tc.want)
	}
	t.Run("DeepSeek gets the field on another provider's turn", func(t *testing.T) {
		c := scripted(t, "deepseek", end)
		c.record(says("", call("z", "f", "{}")))
		c.step()
		c.sent("messages.2.reasoning_content", `""`)
	})
	t.Run("Responses reasoning without its follower stays behind", func(t *testing.T) {
		c := scripted(t, "openai", fake.Responses().Stream(signed(says(""))))
		c.step()
		c.step()
		c.accepted(fake.Responses())
	})
}

func TestFault17StrictIsAlwaysWritten(t *testing.T) {
	f := fake.Responses()
	c := scripted(t, f.Provider, ok(f).Body)
	c.step()
	c.sent("tools.#.strict", "[false,false]", "tools.0.parameters", orderSchema)

	c = newTalk(t, f.Provider, llm.Settings{Strict: true}, fake.Response{Body: f.Stream(says("", call("a", "f", `{"id":1,"note":null}`)))})
	wantCalls(t, c.step(), llm.StopDone, call("a", "f", `{"id":1}`))
	c.sent("tools.#.strict", "[true,true]", "tools.0.parameters.required", `["id","note"]`)
}

func TestFault18NoOutputSchemaBesideTools(t *testing.T) {
	c := scripted(t, "chat", ok(fake.Chat()).Body)
	if llm.Describe(c.model).OutputWithTools {
		t.Error("the model claims to take both")
	}
	c.Output = []byte(orderSchema)
	c.step()
	c.sent("tools.#", "2", "response_format", "")
	c.Choice = llm.None
	c.step()
	c.sent("tools", "", "tool_choice", "", "response_format.json_schema.schema", orderSchema)
}

func TestFault19EveryStopReason(t *testing.T) {
	type reasons = map[llm.Stop]string
	for _, tc := range []struct {
		provider, body string
		reasons        reasons
	}{
		{"anthropic", `{"content":[],"stop_reason":"?"}`, reasons{
			llm.StopDone: "end_turn stop_sequence tool_use", llm.StopTruncated: "max_tokens model_context_window_exceeded",
			llm.StopRefused: "refusal", llm.StopPaused: "pause_turn", llm.StopUnknown: "novel"}},
		{"chat", `{"choices":[{"message":{},"finish_reason":"?"}]}`, reasons{
			llm.StopDone: "stop tool_calls", llm.StopTruncated: "length", llm.StopRefused: "content_filter",
			llm.StopMalformed: "MALFORMED_FUNCTION_CALL", llm.StopUnknown: "novel"}},
		{"gemini", `{"candidates":[{"finishReason":"?"}]}`, reasons{
			llm.StopDone: "STOP", llm.StopTruncated: "MAX_TOKENS CONTINUATION",
			llm.StopRefused:   "SAFETY RECITATION BLOCKLIST PROHIBITED_CONTENT SPII MODEL_ARMOR ESCALATION",
			llm.StopMalformed: "MALFORMED_FUNCTION_CALL MALFORMED_RESPONSE UNEXPECTED_TOOL_CALL",
			llm.StopUnknown:   "OTHER TOO_MANY_TOOL_CALLS MISSING_THOUGHT_SIGNATURE NOVEL"}},
		{"gemini", `{"promptFeedback":{"blockReason":"?"}}`, reasons{llm.StopRefused: "OTHER"}},
		{"openai", `{"output":[],"status":"?"}`, reasons{llm.StopDone: "completed", llm.StopUnknown: "incomplete queued in_progress cancelled"}},
		{"openai", `{"output":[],"status":"incomplete","incomplete_details":{"reason":"?"}}`, reasons{
			llm.StopTruncated: "max_output_tokens max_messages", llm.StopRefused: "content_filter", llm.StopUnknown: "novel"}},
	} {
		for stop, names := range tc.reasons {
			for _, name := range strings.Fields(names) {
				reply := scripted(t, tc.provider, strings.Replace(tc.body, "?", name, 1)).step()
				if reply.Stop != stop || stop != llm.StopDone && reply.Detail != name {
					t.Errorf("%s %s: got %s (%s), want %s", tc.provider, name, reply.Stop, reply.Detail, stop)
				}
			}
		}
	}
}

func TestFault19AReplyAtItsTokenLimitIsNotCompleted(t *testing.T) {
	reply := says("Once upon a")
	reply.Usage.OutputTokens = 3
	for limit, stop := range map[int]llm.Stop{3: llm.StopTruncated, 4: llm.StopDone} {
		c := newTalk(t, "openai", llm.Settings{MaxTokens: limit}, fake.Response{Body: fake.Responses().Stream(reply)})
		wantCalls(t, c.step(), stop)
	}
}

func TestFault19APausedTurnIsSentBackAsItStands(t *testing.T) {
	const search = `{"type":"server_tool_use","id":"srv_1","name":"web_search","input":{"query":"q"}}`
	c := scripted(t, "anthropic", fake.Events(
		`{"type":"content_block_start","index":0,"content_block":{"type":"server_tool_use","id":"srv_1","name":"web_search","input":{}}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"input_json_delta","partial_json":"{\"query\":\"q\"}"}}`,
		`{"type":"message_delta","delta":{"stop_reason":"pause_turn"}}`, `{"type":"message_stop"}`), ok(fake.Anthropic()).Body)
	wantCalls(t, c.step(), llm.StopPaused)
	c.step()
	c.sent("messages.#", "2", "messages.1.content", "["+search+"]")
	c.step()
	c.sent("messages.1.content.#.type", `["server_tool_use","text"]`)
}

func TestFault20AnErrorOrAnEndInsideAStream(t *testing.T) {
	errorEvents := map[string][]string{
		"anthropic": {fake.Events(`{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`)},
		"gemini":    {fake.Events(`{"error":{"code":503,"message":"Overloaded"}}`), `{"error":{"code":503,"message":"Overloaded"}}`},
		"openai": {
			fake.Events(`{"type":"error","code":"server_error","message":"Overloaded"}`),
			fake.Events(`{"type":"response.failed","response":{"status":"failed","error":{"code":"server_error","message":"Overloaded"}}}`),
		},
		"chat": {
			fake.Events(`{"error":{"code":502,"message":"Overloaded"}}`, "[DONE]"), "event: error\ndata: Overloaded\n\n",
			`error: {"code":500,"message":"Overloaded"}` + "\n\n",
			fake.Events(`{"choices":[{"delta":{},"finish_reason":"error","error":{"message":"Overloaded"}}]}`, "[DONE]"),
		},
	}
	eachFormat(t, func(t *testing.T, f fake.Format) {
		whole := f.Stream(says("Half an answer", call("a", "f", `{"id":1}`)))
		want := scripted(t, f.Provider, whole).step()
		for _, event := range errorEvents[f.Provider] {
			half := whole[:strings.LastIndex(whole[:len(whole)/2], "data:")]
			c := newTalk(t, f.Provider, llm.Settings{Retries: -1}, fake.Response{Body: half + event})
			c.fails(llm.ErrorUnavailable, "Overloaded")
		}
		// Cut at any byte, a stream either fails or has already said everything.
		for end := range len(whole) {
			c := newTalk(t, f.Provider, llm.Settings{Retries: -1}, fake.Response{Body: whole[:end]})
			got, err := c.model.Generate(t.Context(), &c.Request)
			if err != nil {
				wantError(t, err, llm.ErrorUnavailable)
			} else if !reflect.DeepEqual(got, want) {
				t.Fatalf("cut at %d of %d, the stream gave %+v", end, len(whole), got)
			}
		}
	})
}
