package chat

import (
	"strings"

	"github.com/estribo-go/estribo/internal/text/jsonx"
	"github.com/estribo-go/estribo/llm"
	"github.com/estribo-go/estribo/llm/internal/wire"
)

// fit returns a schema in strict form, if that is wanted and possible.
func (m codec) fit(text []byte, quirks wire.Quirks) (string, bool) {
	if !m.Settings.Strict || quirks.Has(wire.NoStrict) || m.Provider == Ollama {
		return "", false
	}
	return wire.OpenAISubset().Fit(string(text))
}

func (m codec) Tool(tool llm.Tool, quirks wire.Quirks) (string, bool) {
	var function jsonx.Object
	function.SetString("name", tool.Name)
	function.SetString("description", tool.Description)
	fitted, strict := m.fit(tool.Input, quirks)
	if strict {
		function.Set("parameters", fitted)
		function.Set("strict", "true")
	} else {
		function.Set("parameters", wire.ToolSchema(string(tool.Input)))
	}
	return `{"type":"function","function":` + function.String() + `}`, strict
}

func (m codec) Head(c *wire.Conversation, req *llm.Request) wire.Head {
	head := wire.Head{List: "messages", Fields: m.settings(c)}
	if req.Output != nil && (len(req.Tools) == 0 || req.Choice == llm.None) {
		m.output(&head, c, req)
	} else if len(req.Tools) > 0 {
		m.tools(&head, c, req)
	}
	return head
}

func (m codec) settings(c *wire.Conversation) jsonx.Object {
	s := &m.Settings
	fields := make(jsonx.Object, 0, 8)
	fields.SetString("model", m.Name)
	if !c.Quirks.Has(wire.NoStream) {
		fields.Set("stream", "true")
	}
	if !c.Quirks.Has(wire.NoStreamOptions) {
		fields.Set("stream_options", `{"include_usage":true}`)
	}
	c.Sampling(&fields, s, "top_p")
	fields.Set("seed", wire.Number(s.Seed))
	if len(s.Stop) > 0 {
		fields.Set("stop", jsonx.Strings(s.Stop))
	}
	if c.Quirks.Has(wire.CompletionTokens) {
		fields.Set("max_completion_tokens", wire.Count(s.MaxTokens))
	} else {
		fields.Set("max_tokens", wire.Count(s.MaxTokens))
	}
	efforts := wire.Efforts(s.Reasoning)
	if s.Reasoning == "" {
		efforts = append(efforts, "none") // some models take tools here only with their reasoning off
	}
	if effort := c.Reasoning(efforts...); m.Provider == DeepSeek && effort == "none" {
		fields.Set("thinking", `{"type":"disabled"}`)
	} else {
		fields.SetString("reasoning_effort", effort)
	}
	if m.Provider == OpenRouter && strings.HasPrefix(m.Name, "anthropic/") && !c.Quirks.Has(wire.NoCache) {
		fields.Set("cache_control", `{"type":"ephemeral"}`) // other upstreams cache unasked
	}
	return fields
}

func (m codec) tools(head *wire.Head, c *wire.Conversation, req *llm.Request) {
	head.Fields.Set("tools", c.Tools())
	switch name := req.Choice.Tool(); {
	case c.Quirks.Has(wire.NoForce):
	case name != "":
		head.Fields.Set("tool_choice", `{"type":"function","function":{"name":`+jsonx.Quote(c.Name(name))+`}}`)
	case req.Choice == llm.Any:
		head.Fields.Set("tool_choice", `"required"`)
	case req.Choice == llm.None:
		head.Fields.Set("tool_choice", `"none"`)
	}
	if c.Quirks.Has(wire.NoForce) || m.Provider == Ollama { // which takes a choice and ignores it
		if wire.Forces(req) {
			head.Hint = c.ChoiceHint(req.Choice)
		} else if req.Choice == llm.None {
			head.Hint = "Answer in text now. Do not call a tool."
		}
	}
}

func (m codec) output(head *wire.Head, c *wire.Conversation, req *llm.Request) {
	switch fitted, strict := m.fit(req.Output, c.Quirks); {
	case c.Quirks.Has(wire.NoFormat):
		head.Hint = wire.OutputHint(req.Output)
	case m.Provider == DeepSeek: // it has a JSON mode, but takes no schema
		head.Fields.Set("response_format", `{"type":"json_object"}`)
		head.Hint = wire.OutputHint(req.Output)
	case strict:
		head.Fields.Set("response_format", `{"type":"json_schema","json_schema":{"name":"output","strict":true,"schema":`+fitted+`}}`)
		head.NullableOutput = true
	default:
		head.Fields.Set("response_format", `{"type":"json_schema","json_schema":{"name":"output","schema":`+string(req.Output)+`}}`)
	}
}

func (codec) Message(c *wire.Conversation, messages []llm.Message, i int) {
	switch m := &messages[i]; {
	case m.Role == llm.RoleAssistant:
		assistant(c, m)
	case m.Role == llm.RoleTool:
		c.Item().Raw(`{"role":"tool","tool_call_id":`).Quoted(c.ResultID(m)).Raw(`,"content":`).Quoted(wire.Result(m)).Raw("}")
		resultMedia(c, c.ResultMedia(messages, i))
	case m.Role == llm.RoleSystem && i == 0: // many chat templates refuse one anywhere else
		c.Item().Raw(`{"role":"system","content":`).Quoted(m.Text).Raw("}")
	case len(m.Media) == 0:
		c.Item().Raw(`{"role":"user","content":`).Quoted(wire.Or(m.Text, wire.NoText)).Raw("}")
	default:
		c.Item().Raw(`{"role":"user","content":[`)
		content(c, m.Text, m.Media)
		c.Raw("]}")
	}
}

func content(c *wire.Conversation, text string, media []llm.Media) {
	if text != "" {
		c.Comma().Raw(`{"type":"text","text":`).Quoted(text).Raw("}")
	}
	for _, item := range media {
		if wire.IsImage(item) {
			c.Comma().Raw(`{"type":"image_url","image_url":{"url":`)
		} else {
			c.Comma().Raw(`{"type":"file","file":{"filename":`).Quoted(wire.FileName(item)).Raw(`,"file_data":`)
		}
		c.DataURL(item).Raw("}}")
	}
}

// resultMedia sends the images of tool results as the user's, since a tool message holds only text.
func resultMedia(c *wire.Conversation, results []llm.Message) {
	if len(results) == 0 {
		return
	}
	c.Item().Raw(`{"role":"user","content":[`)
	for _, m := range results {
		content(c, m.Text, m.Media)
	}
	c.Raw("]}")
}

func assistant(c *wire.Conversation, m *llm.Message) {
	parts := c.Parts(m, wire.AnyID)
	thought := "" // a model that thinks between calls goes on from there
	for i := range parts {
		thought += parts[i].Fields.Text(thoughtField)
		parts[i].Fields.Delete(thoughtField)
	}
	c.Item().Raw(`{"role":"assistant","content":`)
	if len(m.Calls) == 0 {
		c.Quoted(wire.Or(m.Text, wire.NoText))
	} else if thought+m.Text == "" {
		c.Raw("null")
	} else {
		c.Quoted(thought + m.Text)
	}
	reasoned := false
	for _, part := range parts {
		if part.Kind == wire.Opaque {
			c.More(part.Fields)
			reasoned = reasoned || part.Fields.Get("reasoning_content") != ""
		}
	}
	if !reasoned && c.Quirks.Has(wire.BlankReasoning) {
		c.Raw(`,"reasoning_content":""`)
	}
	if len(m.Calls) > 0 {
		c.Raw(`,"tool_calls":[`)
		for _, part := range parts {
			if part.Kind == wire.Call {
				c.Comma().Raw(`{"id":`).Quoted(part.ID).Raw(`,"type":"function","function":{"name":`).Quoted(part.Name)
				c.Raw(`,"arguments":`).Quoted(part.Text).Raw("}").More(part.Fields).Raw("}")
			}
		}
		c.Raw("]")
	}
	c.Raw("}")
}
