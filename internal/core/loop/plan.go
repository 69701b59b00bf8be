package loop

import (
	"crypto/sha256"
	"encoding/json"
	"slices"
	"sync"

	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/text/schema"
	"github.com/estribo-go/estribo/llm"
)

// Plan is a spec with the work that its runs can share, done when first needed. It is safe for concurrent
// use.
type Plan struct {
	Spec *journal.Spec

	hasSensitive func() bool

	mu      sync.Mutex
	schemas map[string]*schema.Schema
	offers  map[*journal.Agent]*offer
}

// NewPlan returns the plan of a spec, which must not change afterwards.
func NewPlan(spec *journal.Spec) *Plan {
	return &Plan{
		Spec: spec, hasSensitive: sync.OnceValue(spec.HasSensitive),
		schemas: map[string]*schema.Schema{}, offers: map[*journal.Agent]*offer{},
	}
}

// Schema returns a schema compiled.
func (p *Plan) Schema(text json.RawMessage) (*schema.Schema, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if compiled := p.schemas[string(text)]; compiled != nil {
		return compiled, nil
	}
	compiled, err := schema.Compile(string(text))
	if err == nil {
		p.schemas[string(text)] = compiled
	}
	return compiled, err
}

func (p *Plan) problems(schema json.RawMessage, value string) []string {
	compiled, err := p.Schema(schema)
	if err != nil {
		return []string{"the schema cannot be used: " + err.Error()}
	}
	return compiled.Problems(value)
}

// offer is the tool list that a model sees.
type offer struct {
	tools  []llm.Tool
	digest [sha256.Size]byte
}

func (p *Plan) offer(agent *journal.Agent, caller *journal.Caller) *offer {
	if slices.ContainsFunc(agent.Tools, func(t *journal.Tool) bool { return !caller.Permits(t) }) {
		return newOffer(agent, agent.Tools, caller)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.offers[agent] == nil {
		p.offers[agent] = newOffer(agent, agent.Tools, caller)
	}
	return p.offers[agent]
}

func newOffer(agent *journal.Agent, tools []*journal.Tool, caller *journal.Caller) *offer {
	o := new(offer)
	data := appendParts(nil, string(agent.Output))
	for _, t := range tools {
		if caller.Permits(t) {
			shown := Shown(t)
			o.tools = append(o.tools, shown)
			data = appendParts(data, shown.Name, shown.Description, string(shown.Input))
		}
	}
	o.digest = sha256.Sum256(data)
	return o
}

// Shown returns a tool as a model sees it, with no pinned argument.
func Shown(t *journal.Tool) llm.Tool {
	shown := llm.Tool{Name: t.Name, Description: t.Description, Input: t.Input}
	if len(t.Pins) > 0 {
		var names []string
		for _, pin := range t.Pins {
			names = append(names, pin.Name)
		}
		shown.Input = json.RawMessage(schema.Without(string(t.Input), names))
	}
	return shown
}
