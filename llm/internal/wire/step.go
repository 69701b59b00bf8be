package wire

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/estribo-go/estribo/internal/text/jsonx"
	"github.com/estribo-go/estribo/llm"
)

// step is one call of Generate.
type step struct {
	client *Client
	link   *link
	codec  Codec
	conv   *Conversation
	req    *llm.Request
	extra  json.RawMessage
	head   Head
	body   *body
	hint   string
	// refused holds the forms of the request that the server would not take, and guesses those to try if it gave no reason.
	refused []*body
	guesses []Quirks
}

// encode builds the request's body, encoding only what the conversation has not seen.
func (s *step) encode(quirks Quirks) error {
	c, req := s.conv, s.req
	if c.tools == nil || c.Quirks != quirks || len(req.Messages) < c.encoded {
		tools, err := s.client.toolsets.get(s, quirks)
		if err != nil {
			return err
		}
		*c = Conversation{Quirks: quirks, format: s.link.Provider, tools: tools, plainBefore: c.plainBefore}
	}
	for i := c.encoded; i < len(req.Messages); i++ {
		if err := s.check(&req.Messages[i]); err != nil {
			return err
		}
	}
	messages := req.Messages
	if quirks.Has(noMedia) {
		messages = withoutResultMedia(messages)
	}
	for ; c.encoded < len(messages); c.encoded++ {
		s.codec.Message(c, messages, c.encoded)
	}
	head, err := s.encodeHead()
	if err != nil {
		return err
	}
	s.body = &body{head, c.encoding, s.tail()}
	return nil
}

// withoutResultMedia tells the model what it cannot be shown. A user's own attachment stays: an answer that went
// without it would be wrong.
func withoutResultMedia(messages []llm.Message) []llm.Message {
	messages = slices.Clone(messages)
	for i := range messages {
		if m := &messages[i]; m.Role == llm.RoleTool {
			for _, media := range m.Media {
				m.Text += "\n[A file of type " + media.Type + " is left out here, since you cannot read it.]"
			}
			m.Media = nil
		}
	}
	return messages
}

func (s *step) check(m *llm.Message) error {
	if m.Role != llm.RoleSystem && m.Role != llm.RoleUser && m.Role != llm.RoleAssistant && m.Role != llm.RoleTool {
		return s.link.misconfigured("a message has the role %q: use system, user, assistant or tool", m.Role)
	}
	for _, media := range m.Media {
		if !IsImage(media) && media.Type != "application/pdf" || !only(media.Type, "/+-.") {
			return s.link.misconfigured("cannot send media of type %q: use an image or application/pdf", media.Type)
		}
	}
	return nil
}

// encodeHead returns the body up to its first message.
func (s *step) encodeHead() ([]byte, error) {
	if s.req.Output != nil && !jsonx.IsObject(string(s.req.Output)) {
		return nil, s.link.misconfigured("the output schema is not a JSON object")
	}
	if len(s.extra) > 0 && !jsonx.IsObject(string(s.extra)) {
		return nil, s.link.misconfigured("the extra body fields must be one JSON object")
	}
	s.head = s.codec.Head(s.conv, s.req)
	fields := s.head.Fields
	s.head.Fields = nil // a step that waits for its model holds only the shared text
	fields.Merge(string(s.link.Settings.Extra))
	fields.Merge(string(s.extra))
	fields.Delete(s.head.List)
	if stream := fields.Get("stream"); stream != "true" {
		fields.Delete("stream_options") // refused on a whole reply
	}
	return s.conv.tools.encodeHead(append(fields, jsonx.Member{Name: s.head.List, Value: "["})), nil
}

// tail ends the body: the hint, if any, and the closing brackets.
func (s *step) tail() []byte {
	c, messages := s.conv, s.req.Messages
	s.hint = s.head.Hint
	if n := len(messages); n > 0 && c.Paused(&messages[n-1]) {
		s.hint = ""
	} else if s.hint == "" && (n == 0 || messages[n-1].Role == llm.RoleAssistant || messages[n-1].Role == llm.RoleSystem) {
		s.hint = "Continue." // many servers take a request only if it ends with the user's turn
	}
	if s.hint == "" {
		return slices.Concat([]byte(c.closer), []byte("]}"))
	}
	rest := &Conversation{Quirks: c.Quirks, tools: c.tools, items: c.items, turn: c.turn, closer: c.closer}
	s.codec.Message(rest, []llm.Message{{Role: llm.RoleUser, Text: s.hint}}, 0)
	return (&body{messages: rest.Raw(rest.closer).Raw("]}").encoding}).bytes()
}

// Forces reports whether a request obliges the model to call a tool.
func Forces(req *llm.Request) bool {
	return len(req.Tools) > 0 && (req.Choice == llm.Any || req.Choice.Tool() != "")
}

// ChoiceHint puts a forcing choice into words.
func (c *Conversation) ChoiceHint(choice llm.Choice) string {
	if name := choice.Tool(); name != "" {
		return "Call the tool " + c.Name(name) + " now. Do not answer in text."
	}
	return "Call one of the tools now. Do not answer in text."
}

// OutputHint puts an output schema into words.
func OutputHint(schema json.RawMessage) string {
	return "Give your final answer as one JSON object, with nothing around it, that meets this JSON Schema: " + string(schema)
}

// System returns the system message that opens a request, followed by more.
func System(req *llm.Request, more string) string {
	text := ""
	if len(req.Messages) > 0 && req.Messages[0].Role == llm.RoleSystem {
		text = req.Messages[0].Text
	}
	if Blank(text) || more == "" {
		return strings.TrimSpace(text + more)
	}
	return text + "\n\n" + more
}
