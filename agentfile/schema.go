package agentfile

import (
	_ "embed"
	"encoding/json"
)

//go:embed schema.json
var schemaText string

// Schema returns a JSON Schema of agent files, for editors. [Load] checks more than it does.
func Schema() json.RawMessage { return json.RawMessage(schemaText) }
