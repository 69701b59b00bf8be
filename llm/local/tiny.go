package local

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/estribo-go/estribo/llm"
	"github.com/estribo-go/estribo/llm/local/internal/gbnf"
	"github.com/estribo-go/estribo/llm/local/internal/gguf"
)

// tinyParameters is the size below which a model copies more than it follows instructions.
const tinyParameters = 500_000_000

func isTiny(h gguf.Header) bool { return h.Parameters > 0 && h.Parameters < tinyParameters }

// tinyBounds end the strings, numbers and lists that a tiny model would go on with until it is cut off.
func tinyBounds() gbnf.Bounds {
	return gbnf.Bounds{StringLength: 200, ArrayLength: 4, Decimals: 6, DistinctKeys: true}
}

func tinySampling() []string { return []string{"--temp", "0.2"} }

// signature is a line such as "- search(query, limit): Finds products."
func signature(t llm.Tool) string {
	var names []string
	gjson.GetBytes(t.Input, "properties").ForEach(func(name, _ gjson.Result) bool {
		names = append(names, name.Str)
		return true
	})
	return "- " + t.Name + "(" + strings.Join(names, ", ") + "): " + strings.Join(strings.Fields(t.Description), " ")
}

// The runner's own tools.
const (
	finalAnswer = "final_answer"
	giveUp      = "give_up"
	readResult  = "read_result"
)

// demonstrations show each tool being called in answer to its own description. A tiny model takes little
// from a list of tools, but it does continue a pattern. The dots are not JSON, so it cannot copy them.
func demonstrations(tools []llm.Tool) []llm.Message {
	own := slices.DeleteFunc(slices.Clone(tools), func(t llm.Tool) bool {
		return t.Name == finalAnswer || t.Name == giveUp || t.Name == readResult
	})
	if len(own) == 1 && offers(tools, finalAnswer) {
		return nil // they make arguments worse, and here there is no choice to teach
	}
	var turns []llm.Message
	if len(own) > 0 && !offers(tools, finalAnswer) {
		turns = []llm.Message{{Role: llm.RoleUser, Text: "Hello, who are you?"}, {Role: llm.RoleAssistant, Text: "I am an assistant."}}
	}
	for _, t := range own {
		var arguments []string
		gjson.GetBytes(t.Input, "properties").ForEach(func(name, _ gjson.Result) bool {
			arguments = append(arguments, name.Raw+": ...")
			return true
		})
		turns = append(turns,
			llm.Message{Role: llm.RoleUser, Text: cmp.Or(t.Description, t.Name)},
			llm.Message{Role: llm.RoleAssistant, Text: callHead(t.Name) + "{" + strings.Join(arguments, ", ") + "}}"})
	}
	return turns
}

// reminder follows a result, by when a tiny model has lost sight of its task.
func reminder(tools []llm.Tool, request string, result llm.Message) string {
	switch {
	case result.IsError || foundNothing(result):
		return ""
	case offers(tools, finalAnswer):
		return `If you have what you need, reply with {"name": "` + finalAnswer + `", ...} for this request: ` + request
	}
	return "If you have what you need, answer this request in words: " + request
}

func offers(tools []llm.Tool, name string) bool {
	return slices.ContainsFunc(tools, func(t llm.Tool) bool { return t.Name == name })
}

// coached reports whether the prompt must teach the model to call tools.
func (d *dialect) coached() bool { return d.tiny && !d.tagged }
