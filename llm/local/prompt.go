package local

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/estribo-go/estribo/llm"
	"github.com/estribo-go/estribo/llm/local/internal/gbnf"
)

// messages renders a conversation as a system message and alternating user and assistant turns, which
// some templates insist on. It reads nothing that changes from step to step, so each prompt extends the
// one before and the server's cache hits.
func (d *dialect) messages(req *llm.Request) []llm.Message {
	var turns []llm.Message
	add := func(role llm.Role, text string) {
		switch last := len(turns) - 1; {
		case text == "":
		case last >= 0 && turns[last].Role == role:
			turns[last].Text += "\n\n" + text
		default:
			turns = append(turns, llm.Message{Role: role, Text: text})
		}
	}
	history := req.Messages
	if len(history) > 0 && history[0].Role == llm.RoleSystem {
		add(llm.RoleSystem, d.inert.Replace(history[0].Text))
		history = history[1:]
	}
	add(llm.RoleSystem, d.guide(req))
	if d.coached() {
		for _, m := range demonstrations(req.Tools) {
			add(m.Role, d.inert.Replace(m.Text))
		}
	}
	var request string
	for _, m := range history {
		switch m.Role {
		case llm.RoleAssistant:
			add(llm.RoleAssistant, d.assistant(m))
		case llm.RoleTool:
			add(llm.RoleUser, d.result(m))
			if d.coached() {
				add(llm.RoleUser, d.inert.Replace(reminder(req.Tools, request, m)))
			}
		default:
			add(llm.RoleUser, d.body(m))
			request = m.Text
		}
	}
	return turns
}

// guide tells the model its tools and the form of its answer.
func (d *dialect) guide(req *llm.Request) string {
	var parts []string
	if len(req.Tools) > 0 {
		parts = append(parts, d.toolGuide(req.Tools))
	}
	if req.Output != nil {
		parts = append(parts, "Give your answer as JSON that meets this schema: "+gbnf.Spell(gjson.ParseBytes(req.Output)))
	}
	return d.inert.Replace(strings.Join(parts, "\n\n"))
}

func (d *dialect) toolGuide(tools []llm.Tool) string {
	const form = `{"name": <tool name>, "arguments": <JSON object>}`
	var list strings.Builder
	for _, t := range tools {
		if d.coached() {
			list.WriteString(signature(t) + "\n")
			continue
		}
		fmt.Fprintf(&list, `{"type": "function", "function": {"name": %s, "description": %s, "parameters": %s}}`+"\n",
			gbnf.Quote(t.Name), gbnf.Quote(t.Description), gbnf.Spell(gjson.ParseBytes(t.Input)))
	}
	if d.tagged {
		return "# Tools\n\nYou can call these functions:\n<tools>\n" + list.String() + "</tools>\n\n" +
			"Write each call in this form:\n" + callOpen + "\n" + form + "\n" + callClose
	}
	return "Tools:\n" + list.String() + "\nTo call a tool, reply with only " + form
}

func (d *dialect) assistant(m llm.Message) string {
	var lines []string
	if m.Text != "" {
		lines = append(lines, m.Text)
	}
	for _, call := range m.Calls {
		line := callHead(call.Name) + call.Arguments + "}"
		if d.tagged {
			line = callOpen + "\n" + line + "\n" + callClose
		}
		lines = append(lines, line)
	}
	return d.inert.Replace(strings.Join(lines, "\n"))
}

func (d *dialect) result(m llm.Message) string {
	text := d.body(m)
	if m.IsError {
		text = "Error: " + text
	}
	if d.tagged {
		return resultOpen + "\n" + text + "\n" + resultClose
	}
	return "Result of " + d.inert.Replace(m.Tool) + ":\n" + text
}

func (d *dialect) body(m llm.Message) string {
	text := m.Text
	for _, media := range m.Media {
		text += "\n[An attachment of type " + media.Type + " is left out: you can read only text.]"
	}
	return d.inert.Replace(text)
}
