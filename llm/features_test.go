package llm_test

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/estribo-go/estribo/llm"
	"github.com/estribo-go/estribo/llm/internal/fake"
)

func TestUsageIsCountedAlikeEverywhere(t *testing.T) {
	reply := says("ok")
	reply.Usage = llm.Usage{InputTokens: 100, OutputTokens: 30, CacheReadTokens: 60, ReasoningTokens: 20}
	cached := llm.Usage{InputTokens: 100, OutputTokens: 30, CacheWriteTokens: 90}
	check := func(provider, body string, want llm.Usage) {
		if got := scripted(t, provider, body).step().Usage; got != want {
			t.Errorf("%s: got %+v, want %+v", provider, got, want)
		}
	}
	for _, f := range fake.Formats() {
		check(f.Provider, f.Whole(reply), reply.Usage)
		check(f.Provider, f.Stream(reply), reply.Usage)
	}
	check("anthropic", `{"content":[],"usage":{"input_tokens":10,"cache_creation_input_tokens":90,"output_tokens":30}}`, cached)
	check("openai", `{"output":[],"usage":{"input_tokens":100,"input_tokens_details":{"cache_write_tokens":90},"output_tokens":30}}`, cached)
	check("chat", `{"choices":[{"message":{}}],"usage":{"prompt_tokens":100,"prompt_cache_hit_tokens":60,"completion_tokens":10,"total_tokens":130}}`, reply.Usage)
	check("chat", `{"choices":[{"message":{}}],"usage":{"prompt_tokens":-5,"completion_tokens":"many"}}`, llm.Usage{})
}

func TestPromptCachingIsOn(t *testing.T) {
	c := scripted(t, "anthropic", ok(fake.Anthropic()).Body)
	c.step()
	c.sent("[cache_control.type,system.0.cache_control.type]", `["ephemeral","ephemeral"]`)
	c = scripted(t, "openrouter/anthropic/claude", ok(fake.Chat()).Body)
	c.step()
	c.sent("cache_control.type", `"ephemeral"`, "model", `"anthropic/claude"`)
}

func TestEachRequestExtendsTheOneBefore(t *testing.T) {
	eachFormat(t, func(t *testing.T, f fake.Format) {
		c := scripted(t, f.Provider, f.Stream(signed(says(strings.Repeat("Long. ", 200), call("a", "f", `{"id":1}`)))))
		before := ""
		for range 20 {
			c.step()
			c.accepted(f)
			if !strings.HasPrefix(c.last().Raw, before) {
				t.Fatalf("%s\ndoes not extend\n%s", c.last().Raw, before)
			}
			before = strings.TrimRight(c.last().Raw, "]}")
		}
	})
}

func TestTheNativeFormRepeatsNothing(t *testing.T) {
	eachFormat(t, func(t *testing.T, f fake.Format) {
		reply := says("UNIQUE text", call("a", "f", `{"note":"UNIQUE"}`))
		if native := scripted(t, f.Provider, f.Whole(reply)).step().Message.Native; native != nil && f.Provider != "openai" {
			t.Errorf("a plain message keeps %s", native.Data)
		}
		c := scripted(t, f.Provider, f.Whole(signed(reply)))
		if native := c.step().Message.Native; bytes.Contains(native.Data, []byte("UNIQUE")) {
			t.Errorf("the text or arguments are kept twice: %s", native.Data)
		}
		c.Messages[2].Text = "Édited"
		c.step()
		if m := c.accepted(f).Messages[2]; m.Text != "Édited" || m.Native == nil {
			t.Errorf("an edited message went back as %+v", m)
		}
	})
}

func TestStrictOutputMeetsTheOriginalSchema(t *testing.T) {
	c := scripted(t, "openai", fake.Responses().Stream(says(`{"id":12345678901234567890,"note":null}`)))
	c.Output = []byte(orderSchema)
	if text := c.step().Message.Text; text != `{"id":12345678901234567890}` {
		t.Errorf("the output is %s", text)
	}
	c.sent("text.format.strict", "true", "tools.#", "2")
}

func TestAnOutputSchemaOutsideTheSubsetIsStillAskedFor(t *testing.T) {
	for _, provider := range []string{"openai", "anthropic", "gemini/gemini-2.5-flash", "deepseek"} {
		c := scripted(t, provider, ok(formatOf(provider)).Body)
		c.Choice, c.Output = llm.None, []byte(`{"type":"object","additionalProperties":{"type":"number","title":"price_by_sku"}}`)
		c.step()
		if !strings.Contains(c.last().Raw, "price_by_sku") {
			t.Errorf("%s: %s", provider, c.last().Raw)
		}
		c.sent(`[text.format].#(strict==true)`, "", "output_config", "", "response_format.json_schema", "", "toolConfig", "")
	}
}

func TestHostedSearchIsKeptButNeverRun(t *testing.T) {
	const answer = `"{\"id\":1}"`
	for _, tc := range []struct{ provider, tool, want, body string }{
		{"openai", "tools.2.type", `"web_search"`, `{"output":[
			{"type":"message","id":"m1","phase":"commentary","content":[{"type":"output_text","text":"Searching."}]},
			{"type":"web_search_call","id":"STATE"},
			{"type":"message","id":"m2","content":[{"type":"output_text","text":` + answer + `,"annotations":[{"url":"CITED"}]}]}]}`},
		{"anthropic", "tools.2.name", `"web_search"`, fake.Events(
			`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":"Searching."}}`,
			`{"type":"content_block_start","index":1,"content_block":{"type":"server_tool_use","id":"s","name":"web_search","input":{}}}`,
			`{"type":"content_block_start","index":2,"content_block":{"type":"web_search_tool_result","content":[{"encrypted_content":"STATE"}]}}`,
			`{"type":"content_block_start","index":3,"content_block":{"type":"text","text":"","citations":[]}}`,
			`{"type":"content_block_delta","index":3,"delta":{"type":"citations_delta","citation":{"encrypted_index":"CITED"}}}`,
			`{"type":"content_block_delta","index":3,"delta":{"type":"text_delta","text":`+answer+`}}`,
			`{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`, `{"type":"message_stop"}`)},
		{"gemini", "[tools.1,toolConfig]", `[{"googleSearch":{}},{"includeServerSideToolInvocations":true}]`,
			`{"candidates":[{"finishReason":"STOP","content":{"parts":[{"toolCall":{"id":"s"},"thoughtSignature":"STATE"},
			{"toolResponse":{"id":"s"}},{"text":` + answer + `,"thoughtSignature":"CITED"}]}}]}`},
	} {
		c := scripted(t, tc.provider, tc.body)
		c.WebSearch, c.Output = true, []byte(orderSchema)
		if m := c.step().Message; m.Calls != nil || m.Text != `{"id":1}` {
			t.Errorf("%s: got %+v", tc.provider, m)
		}
		c.step()
		c.sent(tc.tool, tc.want)
		if sent := c.last().Raw; !strings.Contains(sent, "STATE") || !strings.Contains(sent, "CITED") {
			t.Errorf("%s: the search did not go back: %s", tc.provider, sent)
		}
	}
}

func TestGeminiGoesOnFromAContinuationToken(t *testing.T) {
	const part = `{"candidates":[{"content":{"parts":[{"text":"o"}]},"finishReason":"CONTINUATION","continuationToken":"dG9r"}],"usageMetadata":{"candidatesTokenCount":5}}`
	c := scripted(t, "gemini", part, part, ok(fake.Gemini()).Body)
	if reply := c.step(); reply.Stop != llm.StopDone || reply.Message.Text != "oook" || reply.Usage.OutputTokens != 10 {
		t.Errorf("got %+v", reply)
	}
	c.sent("continuationToken", `"dG9r"`, "contents.#", "1")
	c.step()
	c.sent("continuationToken", "")

	c = scripted(t, "gemini", part)
	wantCalls(t, c.step(), llm.StopTruncated)
	c.requests(9)
}

func TestOlderGeminiGetsAResultsImageAfterTheResults(t *testing.T) {
	c := scripted(t, "gemini/gemini-2.5-flash", ok(fake.Gemini()).Body)
	c.record(says("", call("a", "f", "{}"), call("b", "g", "{}")))
	c.Messages[3].Media = []llm.Media{{Type: "image/png", Data: []byte("png")}}
	c.step()
	c.sent("contents.2.parts.#", "2", "contents.3.parts.0.inlineData.data", `"cG5n"`, "contents.1.parts.0.thoughtSignature", "")
}

// endless reads its text over and over.
type endless struct {
	text   string
	offset int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.offset:])
	e.offset = (e.offset + n) % len(e.text)
	return n, nil
}

func TestLimitsOnAReply(t *testing.T) {
	filler := strings.Repeat("x", 1<<20)
	for _, tc := range []struct{ start, repeat, words string }{
		{`{"choices":"`, filler, "32 MB"},
		{`data: "`, filler, "32 MB"},
		{"", "data: " + filler + "\n", "32 MB"},
		{"", fake.Events(`{"choices":[{"delta":{"content":"` + filler + `"}}]}`), "32 MB"},
		{"", fake.Events(`{"choices":[{"delta":{"tool_calls":[{"function":{"name":"f","arguments":"{}"}}]}}]}`), "10,000"},
		{"data: " + strings.Repeat("[", 1<<20) + "\n\n", "\n", "128"},
	} {
		more := func(start io.Reader) io.Reader { return io.MultiReader(start, &endless{text: tc.repeat}) }
		c := newTalk(t, "chat", llm.Settings{}, fake.Response{Body: tc.start, Reader: more})
		c.fails(llm.ErrorRejected, tc.words)
		c.requests(1)
	}
	eachFormat(t, func(t *testing.T, f fake.Format) {
		scripted(t, f.Provider, strings.Repeat(`{"a":`, 129)+"1"+strings.Repeat("}", 129)).fails(llm.ErrorRejected, "128")
		if text := strings.Repeat("[{", 200); scripted(t, f.Provider, f.Whole(says(text))).step().Message.Text != text {
			t.Error("brackets in a string are text")
		}
	})
}
