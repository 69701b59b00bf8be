// Package openai speaks OpenAI's Responses API:
//
//	model := &openai.Model{Name: "gpt-6-luna"} // the key is in OPENAI_API_KEY
//
// Azure OpenAI and gateways work through the base URL and headers of [llm.Settings]. Replies are not
// stored at the provider: encrypted reasoning travels with the conversation instead.
package openai

import (
	"context"
	"strings"

	"github.com/estribo-go/estribo/llm"
	"github.com/estribo-go/estribo/llm/internal/wire"
)

// Model is a model behind the Responses API, which has no field for Settings.Seed or Settings.Stop.
// Share one value among runs; do not copy or change it once it is in use.
type Model struct {
	// Name is the model's name, or a deployment's on Azure.
	Name     string
	Settings llm.Settings

	client wire.Client
}

// Generate implements [llm.Model].
func (m *Model) Generate(ctx context.Context, req *llm.Request) (*llm.Reply, error) {
	return m.client.Generate(ctx, m, codec{m}, req)
}

// Prepare checks the settings and that the key is there. It sends nothing.
func (m *Model) Prepare(context.Context) error { return m.client.Prepare(codec{m}) }

// Info describes the model.
func (m *Model) Info() llm.Info {
	return llm.Info{Name: "openai/" + m.Name, OutputWithTools: true, WebSearch: true, ContextTokens: m.Settings.ContextTokens}
}

type codec struct{ *Model }

func (m codec) Endpoint() (wire.Endpoint, error) {
	e := wire.Endpoint{
		Provider: "openai", Model: m.Name, Settings: m.Settings,
		BaseURL: "https://api.openai.com/v1", Path: "/responses", KeyEnv: []string{"OPENAI_API_KEY"},
	}
	if m.Settings.BaseURL != "" {
		e.NotFound = "check the model's name and the base URL; a server that has only Chat Completions needs chat/" + m.Name
	}
	if strings.HasPrefix(m.Name, "gpt-4") || strings.HasPrefix(m.Name, "gpt-3") {
		e.Quirks = wire.NoInclude // they do not reason
	}
	return e, nil
}
