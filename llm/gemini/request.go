package gemini

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/estribo-go/estribo/internal/text/jsonx"
	"github.com/estribo-go/estribo/llm"
	"github.com/estribo-go/estribo/llm/internal/wire"
)

const (
	userTurn  = `{"role":"user","parts":[`
	modelTurn = `{"role":"model","parts":[`
	// unsigned is the documented signature of a call that Gemini did not write.
	unsigned = `,"thoughtSignature":"skip_thought_signature_validator"`
)

func (codec) Tool(tool llm.Tool, _ wire.Quirks) (string, bool) {
	var fields jsonx.Object
	fields.SetString("name", tool.Name)
	fields.SetString("description", tool.Description)
	fields.Set("parametersJsonSchema", wire.ToolSchema(string(tool.Input)))
	return fields.String(), false
}

func (m codec) Head(c *wire.Conversation, req *llm.Request) wire.Head {
	head := wire.Head{List: "contents"}
	config, outputHint := m.generation(c), ""
	// A forced call beside a response type is refused, and has no text to shape anyway.
	shaped := req.Output != nil && (!wire.Forces(req) || c.Quirks.Has(wire.NoForce))
	functions := len(req.Tools) > 0 && (!shaped || !m.before3() || req.Choice != llm.None)
	if shaped {
		fitted, ok := wire.GeminiSubset().Fit(string(req.Output))
		if !ok || c.Quirks.Has(wire.NoFormat) || m.before3() && (functions || req.WebSearch) {
			outputHint = wire.OutputHint(req.Output)
		} else {
			config.Set("responseMimeType", `"application/json"`)
			config.Set("responseJsonSchema", fitted)
		}
	}
	head.Fields.SetObject("generationConfig", config)
	if text := wire.System(req, outputHint); text != "" {
		head.Fields.Set("systemInstruction", `{"parts":[{"text":`+jsonx.Quote(text)+`}]}`)
	}
	var tools []string
	if functions {
		tools = append(tools, `{"functionDeclarations":`+c.Tools()+`}`)
		m.choice(&head, c, req)
	}
	if req.WebSearch {
		tools = append(tools, `{"googleSearch":{}}`)
	}
	if len(tools) > 0 {
		head.Fields.Set("tools", jsonx.List(tools))
	}
	return head
}

func (m codec) generation(c *wire.Conversation) jsonx.Object {
	var config jsonx.Object
	s := &m.Settings
	c.Sampling(&config, s, "topP")
	if s.Seed != nil {
		config.Set("seed", strconv.Itoa(int(int32(*s.Seed)))) // the field has 32 bits
	}
	if len(s.Stop) > 0 {
		config.Set("stopSequences", jsonx.Strings(s.Stop))
	}
	config.Set("maxOutputTokens", wire.Count(s.MaxTokens))
	config.Set("thinkingConfig", m.thinking(c))
	return config
}

func (m codec) thinking(c *wire.Conversation) string {
	setting := strings.ToLower(m.Settings.Reasoning)
	forms := wire.Efforts(setting)
	if forms[0] != setting && forms[0] != "none" { // a budget
		forms = append([]string{setting}, forms...)
	}
	form := c.Reasoning(forms...)
	budget, err := strconv.Atoi(form)
	switch {
	case form == "":
		return ""
	case err == nil || form == "none":
	case m.before3():
		budget = cmp.Or(wire.Budget(form), wire.Budget("high"))
	default:
		return `{"thinkingLevel":` + jsonx.Quote(strings.ToUpper(form)) + `}`
	}
	return `{"thinkingBudget":` + strconv.Itoa(budget) + `}`
}

func (m codec) choice(head *wire.Head, c *wire.Conversation, req *llm.Request) {
	var config jsonx.Object
	mode := ""
	switch name := req.Choice.Tool(); {
	case req.Choice == llm.None:
		mode = `{"mode":"NONE"}`
	case wire.Forces(req) && c.Quirks.Has(wire.NoForce):
		head.Hint = c.ChoiceHint(req.Choice)
	case name != "":
		mode = `{"mode":"ANY","allowedFunctionNames":[` + jsonx.Quote(c.Name(name)) + `]}`
	case req.Choice == llm.Any:
		mode = `{"mode":"ANY"}`
	case m.Settings.Strict && !c.Quirks.Has(wire.NoStrict):
		mode = `{"mode":"VALIDATED"}`
	}
	config.Set("functionCallingConfig", mode)
	if req.WebSearch {
		config.Set("includeServerSideToolInvocations", "true")
	}
	head.Fields.SetObject("toolConfig", config)
}

func (m codec) Message(c *wire.Conversation, messages []llm.Message, i int) {
	switch message := &messages[i]; {
	case message.Role == llm.RoleSystem && i == 0: // in the head
	case message.Role == llm.RoleAssistant:
		m.assistant(c, message)
	case message.Role != llm.RoleTool:
		user(c, message.Text, message.Media)
	case m.before3():
		result(c, message, nil)
		for _, captioned := range c.ResultMedia(messages, i) {
			user(c, captioned.Text, captioned.Media)
		}
	default:
		result(c, message, message.Media)
	}
}

func user(c *wire.Conversation, text string, media []llm.Media) {
	for _, item := range media {
		inline(c.Turn("user", userTurn), item)
	}
	if len(media) == 0 || !wire.Blank(text) {
		c.Turn("user", userTurn).Raw(`{"text":`).Quoted(wire.Or(text, wire.NoText)).Raw("}")
	}
}

func inline(c *wire.Conversation, item llm.Media) {
	c.Raw(`{"inlineData":{"mimeType":`).Quoted(item.Type).Raw(`,"data":`).Base64(item.Data).Raw("}}")
}

// result adds to a turn that holds the results of one step and nothing else. The text goes as a string
// even if it is JSON, where the server would round large numbers and follow any "$ref".
func result(c *wire.Conversation, m *llm.Message, media []llm.Media) {
	identify(c.Turn("results", userTurn).Raw(`{"functionResponse":{`), c.ResultID(m), c.Name(m.Tool))
	if m.IsError {
		c.Raw(`,"response":{"error":`)
	} else {
		c.Raw(`,"response":{"output":`)
	}
	c.Quoted(m.Text).Raw("}")
	if len(media) > 0 {
		c.Raw(`,"parts":[`)
		for _, item := range media {
			inline(c.Comma(), item)
		}
		c.Raw("]")
	}
	c.Raw("}}")
}

// identify names a call. Models that give no ids get none back, and pair by order.
func identify(c *wire.Conversation, id, name string) {
	if id != "" && !wire.Invented(id) {
		c.Raw(`"id":`).Quoted(id).Raw(",")
	}
	c.Raw(`"name":`).Quoted(name)
}

func (m codec) assistant(c *wire.Conversation, message *llm.Message) {
	if c.Empty() {
		user(c, wire.NoText, nil)
	}
	parts := c.Parts(message, wire.AnyID)
	signed := m.before3() // only later models demand a signature, and only on a turn's first call
	for _, part := range parts {
		signed = signed || part.Kind == wire.Call && part.Fields.Get("thoughtSignature") != ""
	}
	for _, part := range parts {
		switch c.Turn("model", modelTurn); part.Kind {
		case wire.Opaque:
			c.Object(part.Fields)
		case wire.Call:
			identify(c.Raw(`{"functionCall":{`), part.ID, part.Name)
			c.Raw(`,"args":`).Raw(part.Text).Raw("}").More(part.Fields)
			if !signed {
				c.Raw(unsigned)
				signed = true
			}
			c.Raw("}")
		default:
			c.Raw(`{"text":`).Quoted(part.Text).More(part.Fields).Raw("}")
		}
	}
	if len(message.Calls) == 0 && message.Text == "" {
		c.Turn("model", modelTurn).Raw(`{"text":"` + wire.NoText + `"}`)
	}
}
