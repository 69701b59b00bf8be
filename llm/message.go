package llm

import "encoding/json"

// Role says who a message is from.
type Role string

// The four roles.
const (
	RoleSystem    Role = "system"
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
)

// Message is one entry of a conversation.
type Message struct {
	Role Role   `json:"role"`
	Text string `json:"text,omitempty"`
	// Media holds a user message's images and PDFs, or a tool message's images.
	Media []Media `json:"media,omitempty"`

	// Calls are the tool calls of an assistant message.
	Calls []Call `json:"calls,omitempty"`
	// Native keeps what the provider needs back from an assistant message, such as signed reasoning.
	Native *Native `json:"native,omitempty"`

	// CallID and Tool say which call a tool message answers.
	CallID string `json:"call_id,omitempty"`
	Tool   string `json:"tool,omitempty"`
	// IsError marks a tool message whose call failed or was refused.
	IsError bool `json:"is_error,omitempty"`
}

// Call is a model's request to use a tool.
type Call struct {
	// ID pairs the call with its result. It is unique within its message and no further: some servers
	// use one id for every step.
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is the text that the model wrote, which may not be valid JSON.
	Arguments string `json:"arguments"`
}

// Media is an image or a PDF.
type Media struct {
	// Type is a media type, such as image/png or application/pdf.
	Type string `json:"type"`
	Data []byte `json:"data"`
	// Name is the file's name, if it has one.
	Name string `json:"name,omitempty"`
}

// Native is an assistant message in its provider's own form. Only an adapter of the same Format reads
// it; any other uses the message's neutral fields.
type Native struct {
	Format string          `json:"format"`
	Data   json.RawMessage `json:"data"`
}
