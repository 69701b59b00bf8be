package local

import (
	"cmp"
	"context"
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

// tinyBounds end the strings and lists that a tiny model would go on with until it is cut off.
func tinyBounds() gbnf.Bounds { return gbnf.Bounds{StringLength: 200, ArrayLength: 4} }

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

// The runner's tools for ending a run.
const (
	finalAnswer = "final_answer"
	giveUp      = "give_up"
)

// demonstrations show each tool being called in answer to its own description. A tiny model takes little
// from a list of tools, but it does continue a pattern. The dots are not JSON, so it cannot copy them.
func demonstrations(tools []llm.Tool) []llm.Message {
	var turns []llm.Message
	for _, t := range tools {
		if t.Name == finalAnswer || t.Name == giveUp {
			continue
		}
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
	case slices.ContainsFunc(tools, func(t llm.Tool) bool { return t.Name == finalAnswer }):
		return "The request was: " + request + "\nIf you have what you need, call " + finalAnswer + "."
	}
	return "The request was: " + request
}

// redraws is how often a lookup that found nothing is drawn afresh.
const redraws = 3

// rethink replaces a call that the model has made before. A tiny model copies its last call whatever
// came of it, and would do so until the runner stopped it.
func (in *instance) rethink(ctx context.Context, req *llm.Request, step llm.Grammar, reply *llm.Reply) (*llm.Reply, error) {
	for drawn := 0; len(reply.Message.Calls) == 1; {
		call := reply.Message.Calls[0]
		result := earlierResult(req.Messages, call)
		if result == nil {
			break
		}
		next := attempt{req: req, step: step}
		isRepeated := func(t llm.Tool) bool { return t.Name == call.Name }
		if at := slices.IndexFunc(step.Tools, isRepeated); at >= 0 && foundNothing(*result) && drawn < redraws {
			// With its failures out of sight, the model has nothing to copy.
			drawn++
			next = attempt{req: beforeFailures(req), step: llm.Grammar{Tools: step.Tools[at : at+1]}, seed: redraws*len(req.Messages) + drawn}
		} else {
			step.Tools = slices.DeleteFunc(slices.Clone(step.Tools), isRepeated)
			if next.step = step; at < 0 || len(step.Tools) == 0 && !step.Text {
				break
			}
		}
		again, err := in.ask(ctx, next)
		if err != nil {
			return nil, err
		}
		again.Usage = again.Usage.Add(reply.Usage)
		reply = again
	}
	return reply, nil
}

// earlierResult returns the result of the same call since the user last spoke, if there was one.
func earlierResult(messages []llm.Message, call llm.Call) *llm.Message {
	for i, m := range slices.Backward(messages) {
		if m.Role == llm.RoleUser {
			break
		}
		for j, earlier := range m.Calls {
			if earlier.Name == call.Name && earlier.Arguments == call.Arguments && i+1+j < len(messages) {
				return &messages[i+1+j]
			}
		}
	}
	return nil
}

// foundNothing recognises only an empty list: other short results may come from a tool that writes.
func foundNothing(result llm.Message) bool {
	list := gjson.Parse(result.Text)
	if list.IsObject() {
		list = list.Get("[rows,results,items].0")
	}
	return !result.IsError && gjson.Valid(result.Text) && list.IsArray() && len(list.Array()) == 0
}

// beforeFailures returns req without the lookups at its end that found nothing.
func beforeFailures(req *llm.Request) *llm.Request {
	earlier := *req
	for n := len(req.Messages); n > 2 && len(req.Messages[n-2].Calls) == 1 && foundNothing(req.Messages[n-1]); n -= 2 {
		earlier.Messages = req.Messages[:n-2]
	}
	return &earlier
}
