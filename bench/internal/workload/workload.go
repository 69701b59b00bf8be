// Package workload is the job that every client is given: five tools, a 1 KB system prompt, and one call
// with a 1 KB result at every step but the last.
package workload

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/estribo-go/estribo/llm"
)

// Mode is how the model's replies arrive.
type Mode string

// The modes.
const (
	Whole    Mode = "whole"
	Streamed Mode = "streamed" // as fast as they can be written
	Paced    Mode = "paced"    // 1 ms apart
	// InProcess has no server: replies are made in the client, so that only the store is measured.
	InProcess Mode = "in-process"
)

// Job is one measurement of one client.
type Job struct {
	Client      string
	Mode        Mode
	Steps, Runs int
	Concurrency int
	Latency     time.Duration
	// JSON makes the results JSON, which has much to escape, where they are otherwise prose.
	JSON bool
	// Dials, if set, is how many connections a peer may be dialling at once.
	Dials int
	// Server is the mock's address, and Store a SQLite path or a Postgres URL.
	Server, Store string
	// Profiles, if set, is the folder for a CPU profile.
	Profiles string
}

// BaseURL tells the mock, which keeps no state, how to behave.
func (j Job) BaseURL() string {
	return fmt.Sprintf("https://%s/%s/%d/%s/v1", j.Server, j.Mode, j.Steps, j.Latency)
}

// The conversation's fixed texts.
const (
	Prompt      = "Look through the catalogue."
	Answer      = "That is all of the catalogue, and nothing else is left to see."
	Description = "Use to look up one page of the catalogue by its number and some words."
	Schema      = `{"type":"object","properties":{"page":{"type":"integer"},"query":{"type":"string"}},"required":["page","query"],"additionalProperties":false}`
	marker      = "page-number-"
)

// System is the system prompt.
var System = strings.Repeat("Answer from the tools alone, and briefly. ", 25)[:1024]

// Tools are the names of the tools.
var Tools = []string{"search", "details", "reviews", "stock", "shipping"}

// The parts of a result, around its page's number.
var before, after = marker, " " + strings.Repeat("a hand-painted mug in a gift box, ", 32)[:1008]

// UseJSON makes every later result a JSON object of the same size.
func UseJSON() {
	const item = `{"id":"mug-1","name":"A hand-painted mug","price":12.5,"stock":3},`
	before, after = `{"page":"`+marker, `","items":[`+strings.TrimSuffix(strings.Repeat(item, 15), ",")+"]}"
}

// Arguments are a tool's.
type Arguments struct {
	Page  int    `json:"page"`
	Query string `json:"query"`
}

// Result is every tool's work.
func Result(a Arguments) string { return before + strconv.Itoa(a.Page) + after }

// Call returns the tool and the arguments that the model asks for at a step.
func Call(step int) (tool, arguments string) {
	return Tools[step%len(Tools)], `{"page":` + strconv.Itoa(step) + `,"query":"a mug for a colleague who likes cats"}`
}

// ReplyAt returns the reply at a step, for a model in the process.
func ReplyAt(step, steps int) *llm.Reply {
	reply := &llm.Reply{Message: llm.Message{Role: llm.RoleAssistant}, Stop: llm.StopDone, Usage: llm.Usage{InputTokens: 900, OutputTokens: 20}}
	if tool, arguments := Call(step); step < steps {
		reply.Message.Calls = []llm.Call{{ID: "call_" + strconv.Itoa(step), Name: tool, Arguments: arguments}}
	} else {
		reply.Message.Text = Answer
	}
	return reply
}
