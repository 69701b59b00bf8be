package local

import (
	"context"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/estribo-go/estribo/llm"
)

const (
	// maxEmptyLookups is how many lookups in a row may find nothing before the model must do something else.
	maxEmptyLookups = 4
	maxWords        = 200
)

// rethink replaces a call that the model has made before. A tiny model copies its last call whatever
// came of it, and would do so until the runner stopped it.
func (in *instance) rethink(ctx context.Context, req *llm.Request, step llm.Grammar, reply *llm.Reply) (*llm.Reply, error) {
	for reworded := false; len(reply.Message.Calls) == 1; {
		call := reply.Message.Calls[0]
		result := earlierResult(req.Messages, call)
		at := slices.IndexFunc(step.Tools, func(t llm.Tool) bool { return t.Name == call.Name })
		if result == nil || at < 0 {
			break
		}
		next, possible := reword(req, step.Tools[at])
		if possible && !reworded && foundNothing(*result) {
			reworded = true
		} else {
			step.Tools = slices.Concat(step.Tools[:at], step.Tools[at+1:])
			if len(step.Tools) == 0 && !step.Text {
				break
			}
			next = attempt{req: req, step: step}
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
	return result.Role == llm.RoleTool && !result.IsError && gjson.Valid(result.Text) && list.IsArray() && len(list.Array()) == 0
}

// reword asks again for a lookup that found nothing. The failures are out of sight, so that they cannot
// be copied, and each free string must be a word of the user's that was not tried: a tiny model picks
// better than it writes.
func reword(req *llm.Request, tool llm.Tool) (next attempt, possible bool) {
	earlier := *req
	var tried []string
	failures := 0
	for n := len(req.Messages); n > 2 && len(req.Messages[n-2].Calls) == 1 && foundNothing(req.Messages[n-1]); n -= 2 {
		earlier.Messages = req.Messages[:n-2]
		tried = append(tried, words(gjson.Get(req.Messages[n-2].Calls[0].Arguments, "@values").Raw)...)
		failures++
	}
	next = attempt{req: &earlier, step: llm.Grammar{Tools: []llm.Tool{tool}}}
	for _, m := range slices.Backward(earlier.Messages) {
		if m.Role == llm.RoleUser {
			next.words = slices.DeleteFunc(words(m.Text), func(word string) bool { return slices.Contains(tried, word) })
			break
		}
	}
	return next, failures > 0 && failures < maxEmptyLookups && len(next.words) > 0
}

// words lists the distinct words of three letters or more, in lower case.
func words(text string) []string {
	var found []string
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) }) {
		if len(found) < maxWords && utf8.RuneCountInString(word) >= 3 && !slices.Contains(found, word) {
			found = append(found, word)
		}
	}
	return found
}
