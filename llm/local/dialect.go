package local

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/estribo-go/estribo/llm"
	"github.com/estribo-go/estribo/llm/local/internal/gbnf"
	"github.com/estribo-go/estribo/llm/local/internal/gguf"
)

const (
	callOpen, callClose     = "<tool_call>", "</tool_call>"
	resultOpen, resultClose = "<tool_response>", "</tool_response>"
	// maxCalls caps the calls of one step.
	maxCalls = 8
)

// dialect is how one model reads and writes tool calls. The server sees only system, user and assistant
// text, which every chat template knows; the grammar does the rest.
type dialect struct {
	// tagged is for models that were trained to put calls in <tool_call> tags, as Qwen's were. Others
	// write the bare JSON object.
	tagged bool
	// tiny turns on the help that tiny.go describes.
	tiny bool
	// inert breaks up the markers of turns and results, so that text cannot pose as them.
	inert *strings.Replacer
}

func newDialect(h gguf.Header) *dialect {
	// The server does not pass on a control token's text.
	d := &dialect{tagged: strings.Contains(h.ChatTemplate, callOpen) && !slices.Contains(h.ControlTokens, callOpen), tiny: isTiny(h)}
	markers := h.ControlTokens
	if d.tagged {
		markers = slices.Concat(markers, []string{resultOpen, resultClose})
	}
	var pairs []string
	for _, marker := range markers {
		if _, first := utf8.DecodeRuneInString(marker); first < len(marker) {
			pairs = append(pairs, marker, marker[:first]+"\u200b"+marker[first:])
		}
	}
	d.inert = strings.NewReplacer(pairs...)
	return d
}

// allowed returns what the runner would accept now.
func allowed(req *llm.Request) llm.Grammar {
	switch forced := req.Choice.Tool(); {
	case req.Grammar != nil:
		return *req.Grammar
	case req.Choice == llm.None || len(req.Tools) == 0:
		return llm.Grammar{Text: true, Output: req.Output}
	case forced != "":
		return llm.Grammar{Tools: slices.DeleteFunc(slices.Clone(req.Tools), func(t llm.Tool) bool { return t.Name != forced })}
	}
	return llm.Grammar{Tools: req.Tools, Text: req.Choice != llm.Any, Output: req.Output}
}

// grammar returns the GBNF for a step, or "" where any text will do.
func (d *dialect) grammar(step llm.Grammar, words []string) string {
	g := gbnf.Grammar{Words: words}
	if d.tiny {
		g.Bounds = tinyBounds()
	}
	if len(step.Tools) == 0 {
		if step.Output == nil {
			return ""
		}
		return g.Text(g.Schema(step.Output))
	}
	var options []string
	for _, tool := range step.Tools {
		arguments := tool.Input
		if len(arguments) == 0 {
			arguments = json.RawMessage(`{"properties":{}}`)
		}
		options = append(options, gbnf.Literal(callHead(tool.Name))+" "+g.Object(arguments))
	}
	calls := gbnf.Either(options...) + ` "}"`
	if d.tagged {
		calls = gbnf.Literal(callOpen+"\n") + " " + calls + " " + gbnf.Literal("\n"+callClose)
	}
	if !d.tiny {
		calls += ` ("\n" ` + calls + "){0," + strconv.Itoa(maxCalls-1) + "}"
	}
	switch {
	case !step.Text:
		return g.Text(calls)
	case step.Output != nil:
		return g.Text(gbnf.Either(calls, g.Schema(step.Output)))
	case d.tagged:
		text := gbnf.TextWithout(callOpen)
		return g.Text(gbnf.Either(text, "("+text+")? "+calls))
	}
	// Without tags, only the first character tells an answer from a call. Backticks are kept out of that
	// place too, since a model would use them to fence a call.
	return g.Text(gbnf.Either(calls, "[^{` \\t\\r\\n] [^\\x00]*"))
}

func callHead(name string) string { return `{"name": ` + gbnf.Quote(name) + `, "arguments": ` }

// split separates the text of a reply, or of its beginning, from its calls.
func (d *dialect) split(written string, step llm.Grammar) (text, calls string) {
	opening := `{"name": `
	switch {
	case len(step.Tools) == 0:
		return written, ""
	case !step.Text:
		return "", written
	case d.tagged && step.Output == nil:
		if at := strings.Index(written, callOpen); at >= 0 {
			return written[:at], written[at:]
		}
		if at := strings.LastIndexByte(written, '<'); at >= 0 && strings.HasPrefix(callOpen, written[at:]) {
			return written[:at], written[at:]
		}
		return written, ""
	case d.tagged:
		opening = callOpen
	}
	for _, tool := range step.Tools {
		if !d.tagged {
			opening = callHead(tool.Name)
		}
		if strings.HasPrefix(written, opening) || strings.HasPrefix(opening, written) {
			return "", written
		}
	}
	return written, ""
}

// parseCalls reads what the grammar let through. It reports false if that is not a list of whole calls.
func parseCalls(written string) (calls []llm.Call, ok bool) {
	for line := range strings.Lines(written) {
		if line = strings.TrimSpace(line); line == "" || line == callOpen || line == callClose {
			continue
		}
		var call struct {
			Name      string          `json:"name"`
			Arguments json.RawMessage `json:"arguments"`
		}
		if json.Unmarshal([]byte(line), &call) != nil || call.Name == "" {
			return nil, false
		}
		calls = append(calls, llm.Call{ID: "call_" + strconv.Itoa(len(calls)+1), Name: call.Name, Arguments: string(call.Arguments)})
	}
	return calls, true
}
