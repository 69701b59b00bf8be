package llm

import "context"

// Info tells the runner what a model can do. The zero value is safe for any model.
type Info struct {
	// Name is PROVIDER/NAME, as in an agent file and a price table.
	Name string
	// Fallbacks names the other models that may answer in this one's place.
	Fallbacks []string
	// OutputWithTools reports that [Request.Output] works beside tools. Without it, structured output
	// goes through a tool.
	OutputWithTools bool
	// WebSearch reports that the provider has a hosted search.
	WebSearch bool
	// Grammar reports that the model can use [Request.Grammar].
	Grammar bool
	// Free reports that tokens cost nothing, so a cost limit needs no price.
	Free bool
	// ContextTokens is the size of the context window; zero if it is not known.
	ContextTokens int
}

// Describe returns the result of m's method Info() Info, or the zero Info if it has none.
func Describe(m Model) Info {
	if d, ok := m.(interface{ Info() Info }); ok {
		return d.Info()
	}
	return Info{}
}

// Prepare calls m's method Prepare(context.Context) error, if it has one. That method checks the
// model's settings and does slow set-up, such as a download; it is cheap once it has succeeded. The
// runner calls it before a run starts or goes on, outside the run's time limit.
func Prepare(ctx context.Context, m Model) error {
	if p, ok := m.(interface{ Prepare(context.Context) error }); ok {
		return p.Prepare(ctx)
	}
	return nil
}
