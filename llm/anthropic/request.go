package anthropic

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/estribo-go/estribo/internal/text/jsonx"
	"github.com/estribo-go/estribo/llm"
	"github.com/estribo-go/estribo/llm/internal/wire"
)

const (
	defaultMaxTokens = 16_000
	cacheControl     = `{"type":"ephemeral"}`
	// This version of the search is the one that every model takes.
	webSearch = `{"type":"web_search_20250305","name":"web_search"}`
	// noTool stands in where the history has calls and the request no tools, which some hosts refuse.
	noTool = `{"name":"no_tool","description":"Never call this.","input_schema":{"type":"object","properties":{}}}`

	userTurn      = `{"role":"user","content":[`
	assistantTurn = `{"role":"assistant","content":[`
)

func (m codec) Tool(tool llm.Tool, quirks wire.Quirks) (string, bool) {
	var fields jsonx.Object
	fields.SetString("name", tool.Name)
	fields.SetString("description", tool.Description)
	fields.Set("input_schema", wire.ToolSchema(string(tool.Input)))
	if m.Settings.Strict && !quirks.Has(wire.NoStrict) {
		if fitted, ok := wire.AnthropicSubset().Fit(string(tool.Input)); ok {
			fields.Set("input_schema", fitted)
			fields.Set("strict", "true")
		}
	}
	return fields.String(), false
}

func (m codec) Head(c *wire.Conversation, req *llm.Request) wire.Head {
	// Thinking is signed together with all that came before it, so a hint has to stay in the history.
	head := wire.Head{List: "messages", KeepHint: true}
	fields, s := &head.Fields, &m.Settings
	fields.SetString("model", m.Name)
	fields.Set("max_tokens", wire.Count(cmp.Or(s.MaxTokens, defaultMaxTokens)))
	if !c.Quirks.Has(wire.NoStream) {
		fields.Set("stream", "true")
	}
	c.Sampling(fields, s, "top_p")
	if len(s.Stop) > 0 {
		fields.Set("stop_sequences", jsonx.Strings(s.Stop))
	}
	var config jsonx.Object
	m.thinking(c, fields, &config)
	outputHint := ""
	if req.Output != nil {
		if fitted, ok := wire.AnthropicSubset().Fit(string(req.Output)); ok && !c.Quirks.Has(wire.NoFormat) {
			config.Set("format", `{"type":"json_schema","schema":`+fitted+`}`)
		} else {
			outputHint = wire.OutputHint(req.Output)
		}
	}
	fields.SetObject("output_config", config)
	tools(&head, c, req)
	system(fields, c, wire.System(req, outputHint))
	return head
}

func (m codec) thinking(c *wire.Conversation, fields, outputConfig *jsonx.Object) {
	const minBudget = 1024
	form := c.Reasoning(thinkingForms(m.Settings.Reasoning)...)
	switch budget, _ := strconv.Atoi(form); {
	case form == "":
	case form == "disabled" || form == "between_tools":
		fields.Set("thinking", `{"type":"`+form+`"}`)
	case budget > 0:
		budget = max(budget, minBudget)
		fields.Set("thinking", `{"type":"enabled","budget_tokens":`+wire.Count(budget)+`}`)
		fields.Set("max_tokens", wire.Count(cmp.Or(m.Settings.MaxTokens, budget+defaultMaxTokens)))
	default:
		fields.Set("thinking", `{"type":"adaptive"}`)
		outputConfig.SetString("effort", form)
	}
}

// thinkingForms lists a setting's forms. Older models take only a budget, newer ones only an effort, and some cannot
// stop thinking.
func thinkingForms(setting string) []string {
	efforts := wire.Efforts(setting)
	if efforts[0] == "none" {
		return []string{"disabled", "between_tools", "low", ""}
	}
	if efforts[0] != setting {
		return append([]string{setting}, efforts...)
	}
	if budget := wire.Budget(setting); budget > 0 {
		return slices.Insert(efforts, len(efforts)-1, strconv.Itoa(budget))
	}
	return efforts
}

// system sets the system prompt and two cache breakpoints: one after it, which all runs of an agent
// share, and one that the server moves to the end of the conversation.
func system(fields *jsonx.Object, c *wire.Conversation, text string) {
	breakpoint := ""
	if !c.Quirks.Has(wire.NoCache) {
		fields.Set("cache_control", cacheControl)
		breakpoint = `,"cache_control":` + cacheControl
	}
	if text != "" {
		fields.Set("system", `[{"type":"text","text":`+jsonx.Quote(text)+breakpoint+`}]`)
	}
}

func tools(head *wire.Head, c *wire.Conversation, req *llm.Request) {
	list, none := c.Tools(), req.Choice == llm.None && len(req.Tools) > 0
	if req.WebSearch {
		list = c.ToolsWith(webSearch)
	}
	if list == "" && c.HasCalls() {
		list, none = c.ToolsWith(noTool), true
	}
	if list == "" {
		return
	}
	head.Fields.Set("tools", list)
	switch name := req.Choice.Tool(); {
	case none:
		head.Fields.Set("tool_choice", `{"type":"none"}`)
	case !wire.Forces(req):
	case c.Quirks.Has(wire.NoForce):
		head.Fields.Set("tool_choice", `{"type":"auto"}`)
		head.Hint = c.ChoiceHint(req.Choice)
	case name != "":
		head.Fields.Set("tool_choice", `{"type":"tool","name":`+jsonx.Quote(c.Name(name))+`}`)
	default:
		head.Fields.Set("tool_choice", `{"type":"any"}`)
	}
}

func (codec) Message(c *wire.Conversation, messages []llm.Message, i int) {
	switch m := &messages[i]; {
	case m.Role == llm.RoleSystem && i == 0: // in the head
	case m.Role == llm.RoleAssistant:
		assistant(c, m)
	case m.Role == llm.RoleTool:
		result(c, m)
	default:
		content(c.Turn("user", userTurn), m.Text, m.Media)
	}
}

func result(c *wire.Conversation, m *llm.Message) {
	c.Turn("user", userTurn).Raw(`{"type":"tool_result","tool_use_id":`).Quoted(c.ResultID(m))
	if m.IsError {
		c.Raw(`,"is_error":true`)
	}
	// An error's content may hold only text.
	if c.Raw(`,"content":`); len(m.Media) == 0 || m.IsError {
		c.Quoted(wire.Or(m.Text, wire.NoResult)).Raw("}")
		return
	}
	content(c.Raw("["), m.Text, m.Media)
	c.Raw("]}")
}

// content writes one block or more. Media goes first, where Claude reads it best.
func content(c *wire.Conversation, text string, media []llm.Media) {
	for i, item := range media {
		if i > 0 {
			c.Raw(",")
		}
		if wire.IsImage(item) {
			c.Raw(`{"type":"image"`)
		} else {
			c.Raw(`{"type":"document","title":`).Quoted(wire.FileName(item))
		}
		c.Raw(`,"source":{"type":"base64","media_type":`).Quoted(item.Type).Raw(`,"data":`).Base64(item.Data).Raw("}}")
	}
	if len(media) > 0 {
		if wire.Blank(text) {
			return
		}
		c.Raw(",")
	}
	c.Raw(`{"type":"text","text":`).Quoted(wire.Or(text, wire.NoText)).Raw("}")
}

func assistant(c *wire.Conversation, m *llm.Message) {
	parts := c.Parts(m, wire.PlainID)
	if len(parts) > 0 && parts[0].Kind == wire.Hint {
		content(c.Turn("user", userTurn), parts[0].Text, nil)
	} else if c.Empty() {
		content(c.Turn("user", userTurn), wire.NoText, nil)
	}
	finished := false // a turn may be neither empty nor end in thinking
	for _, part := range parts {
		switch {
		case part.Kind == wire.Opaque:
			c.Turn("assistant", assistantTurn).Object(part.Fields)
			finished = !strings.Contains(part.Fields.Get("type"), "thinking")
		case part.Kind == wire.Call:
			c.Turn("assistant", assistantTurn).Raw(`{"type":"tool_use","id":`).Quoted(part.ID).Raw(`,"name":`).Quoted(part.Name)
			c.Raw(`,"input":`).Raw(part.Text).More(part.Fields).Raw("}")
			finished = true
		case part.Kind == wire.Text && !wire.Blank(part.Text):
			c.Turn("assistant", assistantTurn).Raw(`{"type":"text","text":`).Quoted(part.Text).More(part.Fields).Raw("}")
			finished = true
		}
	}
	if !finished {
		content(c.Turn("assistant", assistantTurn), wire.NoText, nil)
	}
}
