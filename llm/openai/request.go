package openai

import (
	"cmp"
	"strconv"

	"github.com/estribo-go/estribo/internal/text/jsonx"
	"github.com/estribo-go/estribo/llm"
	"github.com/estribo-go/estribo/llm/internal/wire"
)

func (m codec) Tool(tool llm.Tool, quirks wire.Quirks) (string, bool) {
	parameters, strict := "", false
	if m.Settings.Strict && !quirks.Has(wire.NoStrict) {
		parameters, strict = wire.OpenAISubset().Fit(string(tool.Input))
	}
	if !strict {
		parameters = wire.ToolSchema(string(tool.Input))
	}
	fields := jsonx.Object{{Name: "type", Value: `"function"`}}
	fields.SetString("name", tool.Name)
	fields.SetString("description", tool.Description)
	fields.Set("parameters", parameters)
	// Without this field the server turns strict by itself, and the model invents the optional arguments.
	fields.Set("strict", strconv.FormatBool(strict))
	return fields.String(), strict
}

func (m codec) Head(c *wire.Conversation, req *llm.Request) wire.Head {
	head := wire.Head{List: "input"}
	fields := &head.Fields
	fields.SetString("model", m.Name)
	fields.Set("store", "false")
	if !c.Quirks.Has(wire.NoStream) {
		fields.Set("stream", "true")
	}
	if !c.Quirks.Has(wire.NoInclude) {
		fields.Set("include", `["reasoning.encrypted_content"]`)
	}
	c.Sampling(fields, &m.Settings, "top_p")
	fields.Set("max_output_tokens", wire.Count(m.Settings.MaxTokens))
	if effort := c.Reasoning(wire.Efforts(m.Settings.Reasoning)...); effort != "" {
		fields.Set("reasoning", `{"effort":`+jsonx.Quote(effort)+`}`)
	}
	fields.SetString("instructions", wire.System(req, output(&head, c, req)))
	tools(&head, c, req)
	return head
}

// output asks for the output's schema, or returns words that do.
func output(head *wire.Head, c *wire.Conversation, req *llm.Request) string {
	if req.Output == nil {
		return ""
	}
	if c.Quirks.Has(wire.NoFormat) {
		return wire.OutputHint(req.Output)
	}
	text, strict := wire.OpenAISubset().Fit(string(req.Output))
	if strict = strict && !c.Quirks.Has(wire.NoStrict); !strict {
		text = wire.ToolSchema(string(req.Output))
	}
	head.Fields.Set("text", `{"format":{"type":"json_schema","name":"output","strict":`+strconv.FormatBool(strict)+`,"schema":`+text+`}}`)
	head.NullableOutput = strict
	return ""
}

func tools(head *wire.Head, c *wire.Conversation, req *llm.Request) {
	list := c.Tools()
	if req.WebSearch {
		list = c.ToolsWith(`{"type":"web_search"}`)
	}
	if list == "" {
		return
	}
	head.Fields.Set("tools", list)
	switch name := req.Choice.Tool(); {
	case req.Choice == llm.None && len(req.Tools) > 0:
		head.Fields.Set("tool_choice", `"none"`)
	case !wire.Forces(req):
	case c.Quirks.Has(wire.NoForce):
		head.Hint = c.ChoiceHint(req.Choice)
	case name != "":
		head.Fields.Set("tool_choice", `{"type":"function","name":`+jsonx.Quote(c.Name(name))+`}`)
	default:
		head.Fields.Set("tool_choice", `"required"`)
	}
}

func (codec) Message(c *wire.Conversation, messages []llm.Message, i int) {
	switch m := &messages[i]; m.Role {
	case llm.RoleAssistant:
		assistant(c, m)
	case llm.RoleTool:
		c.Item().Raw(`{"type":"function_call_output","call_id":`).Quoted(c.ResultID(m)).Raw(`,"output":`)
		content(c, wire.Result(m), m.Media)
	case llm.RoleUser:
		c.Item().Raw(`{"role":"user","content":`)
		content(c, m.Text, m.Media)
	case llm.RoleSystem:
		if i > 0 { // the first is in the head
			c.Item().Raw(`{"role":"developer","content":`)
			content(c, m.Text, nil)
		}
	}
}

// content writes the last field of an item.
func content(c *wire.Conversation, text string, media []llm.Media) {
	if len(media) == 0 {
		c.Quoted(wire.Or(text, wire.NoText)).Raw("}")
		return
	}
	c.Raw("[")
	if text != "" {
		c.Raw(`{"type":"input_text","text":`).Quoted(text).Raw("}")
	}
	for _, item := range media {
		if wire.IsImage(item) {
			c.Comma().Raw(`{"type":"input_image","detail":"auto","image_url":`)
		} else {
			c.Comma().Raw(`{"type":"input_file","filename":`).Quoted(wire.FileName(item)).Raw(`,"file_data":`)
		}
		c.DataURL(item).Raw("}")
	}
	c.Raw("]}")
}

func assistant(c *wire.Conversation, m *llm.Message) {
	parts := c.Parts(m, wire.UniqueID)
	// Reasoning is refused without the item that it led to.
	for len(parts) > 0 && parts[len(parts)-1].Fields.Get("type") == `"reasoning"` {
		parts = parts[:len(parts)-1]
	}
	if len(parts) == 0 {
		parts = []wire.Part{{Kind: wire.Text}}
	}
	for _, part := range parts {
		switch {
		case part.Kind == wire.Opaque:
			c.Item().Object(part.Fields)
		case part.Kind == wire.Call:
			c.Item().Raw(`{"type":"function_call","call_id":`).Quoted(part.ID).Raw(`,"name":`).Quoted(part.Name)
			c.Raw(`,"arguments":`).Quoted(part.Text).More(part.Fields).Raw("}")
		case part.Fields.Get("id") != "":
			annotations := cmp.Or(part.Fields.Get("annotations"), "[]")
			part.Fields.Delete("annotations")
			c.Item().Raw(`{"type":"message","role":"assistant","status":"completed"`).More(part.Fields)
			c.Raw(`,"content":[{"type":"output_text","text":`).Quoted(part.Text).Raw(`,"annotations":`).Raw(annotations).Raw("}]}")
		default:
			part.Fields.Delete("annotations")
			c.Item().Raw(`{"role":"assistant","content":`).Quoted(wire.Or(part.Text, wire.NoText)).More(part.Fields).Raw("}")
		}
	}
}
