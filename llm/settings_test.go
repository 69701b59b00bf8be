package llm_test

import (
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/estribo-go/estribo/llm"
	"github.com/estribo-go/estribo/llm/internal/fake"
	"github.com/estribo-go/estribo/llm/internal/wire"
)

func formatOf(provider string) fake.Format {
	for _, f := range fake.Formats() {
		if strings.HasPrefix(provider, f.Provider) {
			return f
		}
	}
	return fake.Chat()
}

func TestSettingsAreSentOnlyWhenSet(t *testing.T) {
	all := llm.Settings{Temperature: new(0.0), TopP: new(0.5), Seed: new(int64(7)), Stop: []string{"END"}, MaxTokens: 99, Reasoning: "low"}
	for _, tc := range []struct{ provider, bare, paths, values string }{
		{"chat", `["model","stream","stream_options","messages"]`,
			"[temperature,top_p,seed,stop,max_tokens,reasoning_effort]", `[0,0.5,7,["END"],99,"low"]`},
		{"openai", `["model","store","stream","include","input"]`,
			"[temperature,top_p,seed,stop,max_output_tokens,reasoning.effort]", `[0,0.5,99,"low"]`},
		{"anthropic", `["model","max_tokens","stream","cache_control","messages"]`,
			"[temperature,top_p,seed,stop_sequences,max_tokens,thinking.type,output_config.effort]", `[0,0.5,["END"],99,"adaptive","low"]`},
		{"gemini", `["contents"]`, "generationConfig.@values", `[0,0.5,7,["END"],99,{"thinkingLevel":"LOW"}]`},
	} {
		c := newTalk(t, tc.provider, llm.Settings{}, ok(formatOf(tc.provider)))
		c.Request = *hello()
		c.step()
		c.sent("@keys", tc.bare)
		c = newTalk(t, tc.provider, all, ok(formatOf(tc.provider)))
		c.step()
		c.sent(tc.paths, tc.values)
	}
}

func TestReasoningInEachProvidersTerms(t *testing.T) {
	for _, tc := range []struct{ model, effort, path, want string }{
		{"anthropic", "none", "thinking", `{"type":"disabled"}`},
		{"anthropic", "20000", "[thinking.budget_tokens,max_tokens]", "[20000,36000]"},
		{"deepseek", "none", "[thinking,reasoning_effort]", `[{"type":"disabled"}]`},
		{"gemini", "none", "generationConfig.thinkingConfig", `{"thinkingBudget":0}`},
		{"gemini/gemini-2.5-flash", "low", "generationConfig.thinkingConfig", `{"thinkingBudget":1024}`},
	} {
		c := newTalk(t, tc.model, llm.Settings{Reasoning: tc.effort}, ok(formatOf(tc.model)))
		c.step()
		c.sent(tc.path, tc.want)
	}
}

func TestEachProviderHasItsAddressAndKey(t *testing.T) {
	for _, tc := range []struct{ provider, variable, header, url string }{
		{"openai", "OPENAI_API_KEY", "Authorization", "https://api.openai.com/v1/responses"},
		{"anthropic", "ANTHROPIC_API_KEY", "X-Api-Key", "https://api.anthropic.com/v1/messages"},
		{"gemini", "GOOGLE_API_KEY", "X-Goog-Api-Key", "https://generativelanguage.googleapis.com/v1beta/models/m:streamGenerateContent?alt=sse"},
		{"openrouter", "OPENROUTER_API_KEY", "Authorization", "https://openrouter.ai/api/v1/chat/completions"},
		{"groq", "GROQ_API_KEY", "Authorization", "https://api.groq.com/openai/v1/chat/completions"},
		{"deepseek", "DEEPSEEK_API_KEY", "Authorization", "https://api.deepseek.com/v1/chat/completions"},
	} {
		t.Setenv("GEMINI_API_KEY", "")
		t.Setenv(tc.variable, "")
		c := newTalk(t, tc.provider, llm.Settings{Headers: map[string]string{}}, ok(formatOf(tc.provider)))
		wantError(t, llm.Prepare(t.Context(), c.model), llm.ErrorConfig, tc.variable, tc.provider+"/m")
		c.fails(llm.ErrorConfig, tc.variable)
		t.Setenv(tc.variable, "from-env\n")
		c.step()
		if sent := c.script.Sent()[0]; sent.URL != tc.url || strings.TrimPrefix(sent.Header.Get(tc.header), "Bearer ") != "from-env" {
			t.Errorf("%s: sent %v to %s", tc.provider, sent.Header, sent.URL)
		}
	}
}

func TestAKeyGoesOnlyWhereItIsNamed(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "not-for-them")
	t.Setenv("MY_KEY", "mine")
	for _, tc := range []struct {
		provider string
		settings llm.Settings
		want     string
	}{
		{"chat", llm.Settings{Headers: map[string]string{}}, ""},
		{"ollama", llm.Settings{Headers: map[string]string{}}, ""},
		{"chat", llm.Settings{APIKeyEnv: "MY_KEY"}, "Bearer mine"},
		{"openai", llm.Settings{Headers: map[string]string{"api-key": "azure"}}, ""},
	} {
		c := newTalk(t, tc.provider, tc.settings, ok(formatOf(tc.provider)))
		c.step()
		if got := c.script.Sent()[0].Header.Get("Authorization"); got != tc.want {
			t.Errorf("%s was sent %q, want %q", tc.provider, got, tc.want)
		}
	}
}

func TestAGatewaysSecretsStayOutOfErrors(t *testing.T) {
	settings := llm.Settings{
		BaseURL: "https://me:url-secret@gateway.invalid/openai/v1/?api-version=preview&code=query-secret",
		Headers: map[string]string{"Api-Key": "header-secret"},
	}
	c := newTalk(t, "openai", settings, fake.Response{Status: 404, Body: "url-secret query-secret " + strings.Repeat(".", 970) + "header-secret"})
	if err := c.fails(llm.ErrorNotFound, "https://gateway.invalid/openai/v1/responses"); strings.Contains(err, "secret") || strings.Contains(err, "header") {
		t.Error(err)
	}
	sent := c.script.Sent()[0]
	if sent.URL != "https://gateway.invalid/openai/v1/responses?api-version=preview&code=query-secret" || sent.Header.Get("Api-Key") != "header-secret" {
		t.Errorf("sent %v to %s", sent.Header, sent.URL)
	}
}

func TestBadSettingsAreNamedBeforeAnyRequest(t *testing.T) {
	wantError(t, llm.Prepare(t.Context(), newModel(t, "chat/m", llm.Settings{})), llm.ErrorConfig, "base_url")
	for words, settings := range map[string]llm.Settings{
		"http or https":      {BaseURL: "me:secret@host/v1"},
		"ESTRIBO_UNSET_KEY":  {APIKeyEnv: "ESTRIBO_UNSET_KEY"},
		"not the key itself": {APIKeyEnv: "sk-secret"},
		"the key holds":      {APIKey: "secret\nX: y"},
		"header X holds":     {Headers: map[string]string{"X": "secret\r\nY: z"}},
		"header's name":      {Headers: map[string]string{"X: secret": "y"}},
		"temperature":        {Temperature: new(math.NaN())},
		"negative":           {MaxTokens: -1},
		"one JSON object":    {Extra: []byte(`[1]`)},
	} {
		if err := wantError(t, llm.Prepare(t.Context(), newModel(t, "ollama/m", settings)), llm.ErrorConfig, words); strings.Contains(err, "secret") {
			t.Error(err)
		}
	}
}

func TestBadRequestsAreNamedBeforeTheyAreSent(t *testing.T) {
	for words, spoil := range map[string]func(*llm.Request){
		`tool "f"`:      func(r *llm.Request) { r.Tools[0].Input = []byte("{") },
		"output schema": func(r *llm.Request) { r.Output = []byte("true") },
		"audio/wav":     func(r *llm.Request) { r.Messages[1].Media = []llm.Media{{Type: "audio/wav"}} },
		"role":          func(r *llm.Request) { r.Messages[1].Role = "human" },
	} {
		c := scripted(t, "chat")
		spoil(&c.Request)
		c.fails(llm.ErrorConfig, words)
	}
}

func TestExtraFieldsMerge(t *testing.T) {
	settings := llm.Settings{MaxTokens: 5, Extra: []byte(`{"generationConfig":{"topK":3},"systemInstruction":null,"contents":[]}`)}
	c := newTalk(t, "gemini", settings, ok(fake.Gemini()))
	if _, err := c.model.Generate(wire.WithExtra(t.Context(), []byte(`{"labels":{"step":"1"}}`)), &c.Request); err != nil {
		t.Fatal(err)
	}
	c.sent("generationConfig", `{"maxOutputTokens":5,"topK":3}`, "systemInstruction", "", "contents.#", "1", "labels.step", `"1"`)
	c.step()
	c.sent("labels", "")
}

func TestAServerThatIsDownIsNamed(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer server.Close()
	_, err := newModel(t, "chat/m", llm.Settings{BaseURL: server.URL + "/v1", Retries: 1}).Generate(t.Context(), hello())
	wantError(t, err, llm.ErrorUnavailable, server.URL, "2 attempts", "check that the server is running")
}
