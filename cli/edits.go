package cli

import (
	"encoding/json"
	"strings"

	"github.com/estribo-go/estribo/internal/core/engine"
	"github.com/estribo-go/estribo/internal/text/jsonx"
)

// edits are an approver's changes to a call's arguments.
type edits struct{ fields jsonx.Object }

// set takes FIELD=JSON. Text is never guessed at: 42 and "42" are different things to approve.
func (e *edits) set(assignment string) error {
	name, value, found := strings.Cut(assignment, "=")
	if name = strings.TrimSpace(name); !found || name == "" {
		return engine.Invalid("an edit is FIELD=JSON, such as amount=20, not %.60q", assignment)
	}
	value, err := jsonx.Normal(value)
	if err != nil {
		return engine.Invalid(`the value of %.60q is not JSON; text goes in double quotes, as in note="too late", `+
			`and a shell needs single ones around those: --set 'note="too late"'`, name)
	}
	e.fields.Set(name, value)
	return nil
}

// json returns nil where there are none.
func (e *edits) json() json.RawMessage {
	if len(e.fields) == 0 {
		return nil
	}
	return json.RawMessage(e.fields.String())
}
