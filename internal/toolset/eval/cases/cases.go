// Package cases reads the cases of an evaluation, and says whether a value is the one that a case expects.
package cases

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/estribo-go/estribo/internal/text/charset"
	"github.com/estribo-go/estribo/internal/text/textfile"
	"github.com/estribo-go/estribo/llm"
)

const maxBytes = 64 << 20

// Mode says how a case's calls are held against a model's.
type Mode int

// The modes.
const (
	// Pick expects the first reply to call one tool and no other, or with no calls, none.
	Pick Mode = iota
	// Parallel expects the first reply to make exactly these calls, in any order.
	Parallel
	// AnyCall expects the first reply to call some tool.
	AnyCall
	// Sequence expects a whole run to make these calls in this order.
	Sequence
	// OutputOnly says nothing about a whole run's calls.
	OutputOnly
)

// Case is one request and what a model should do about it.
type Case struct {
	// ID is the case's own, or else its line.
	ID   string `json:"-"`
	Line int    `json:"-"`
	// Input is a prompt, or the JSON input of an agent with an input schema.
	Input string
	// Before holds the messages that come before Input, and Tools the case's own tools. Both are BFCL's.
	Before []llm.Message
	Tools  []llm.Tool

	// Turns are those that lead up to this one. One that is Unjudged expects nothing. Reply is then what the assistant
	// says, and Result what its calls return where none is run.
	Turns         []*Case `json:",omitempty"`
	Unjudged      bool    `json:",omitempty"`
	Reply, Result string  `json:",omitempty"`

	Mode  Mode
	Calls []Call
	// Exact forbids a whole run the read-only calls that are not listed.
	Exact  bool
	Output *Output
	// Status is how a whole run should end.
	Status string
	// ModelLabelled says that a model wrote the expected answer.
	ModelLabelled bool `json:"-"`
}

// Call is an expected call.
type Call struct {
	Tool string
	// Arguments is a pattern, or empty where any will do.
	Arguments json.RawMessage
	// BFCL says that Arguments lists the acceptable values of every parameter.
	BFCL bool
}

// Mismatch says how a call's arguments differ from the expected ones; "" if they do not.
func (c Call) Mismatch(arguments string) string {
	switch {
	case c.Arguments == nil:
		return ""
	case c.BFCL:
		return bfclMismatch(string(c.Arguments), arguments)
	}
	return Mismatch(string(c.Arguments), arguments)
}

// NeedsRun reports whether only a whole run can settle the case.
func (c *Case) NeedsRun() bool { return c.Mode >= Sequence || c.Output != nil || c.Status != "" }

// Set is the content of a file of cases.
type Set struct {
	Path  string
	Cases []*Case
	// Notes tell of what was read past.
	Notes []string
}

// Read reads JSON Lines, a JSON or YAML list, CSV, or a file of BFCL's. answers is the path of BFCL's
// answers; empty means the file of the same name in the folder possible_answer beside it.
// encoding names that of a file which is not UTF-8.
func Read(path, answers, encoding string) (*Set, error) {
	rows, notes, err := readRows(path, encoding)
	if err != nil {
		return nil, err
	}
	r := &reader{answersPath: cmp.Or(answers, filepath.Join(filepath.Dir(path), "possible_answer", filepath.Base(path))), named: answers != ""}
	set := &Set{Path: path, Notes: notes}
	seen := map[string]int{}
	for i, row := range rows {
		c, err := r.parse(row)
		if err != nil {
			return nil, fmt.Errorf("%s: line %d: %w", path, row.line, err)
		}
		if first, twice := seen[c.ID]; twice {
			return nil, fmt.Errorf("%s: line %d: the id %.60q is also that of line %d; give each case its own", path, row.line, c.ID, first)
		} else if c.ID != "" {
			seen[c.ID] = row.line
		}
		c.ID, c.Line = cmp.Or(c.ID, strconv.Itoa(i+1)), row.line
		for _, turn := range c.Turns {
			turn.Line = row.line
		}
		set.Cases = append(set.Cases, c)
	}
	if len(set.Cases) == 0 {
		return nil, fmt.Errorf(`%s has no cases: write one a line, as {"input": "...", "tool": "NAME"}`, path)
	}
	if r.named && r.answers == nil {
		return nil, fmt.Errorf("%s is not one of BFCL's files, so it takes no file of answers", path)
	}
	if r.ignored != nil {
		set.Notes = append(set.Notes, fmt.Sprintf("These fields of %s mean nothing to eval: %.300s.", path, strings.Join(r.ignored, ", ")))
	}
	return set, nil
}

// row is one case as a JSON value, whatever format it came in.
type row struct {
	line int
	json string
}

func readRows(path, encoding string) (rows []row, notes []string, err error) {
	data, err := textfile.ReadBytes(path, maxBytes)
	if err != nil {
		return nil, nil, err
	}
	if rows, notes, err = split(strings.ToLower(filepath.Ext(path)), encoding, data); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return rows, notes, nil
}

func split(extension, encoding string, data []byte) (rows []row, notes []string, err error) {
	if bytes.HasPrefix(data, []byte("PK\x03\x04")) {
		return nil, nil, errors.New("this is a workbook or an archive: save the cases as CSV")
	}
	if data, err = charset.Decode(data, encoding); errors.Is(err, textfile.ErrEncoding) {
		return nil, nil, fmt.Errorf("%w, or name its encoding, as in --encoding windows-1252", err)
	} else if err != nil {
		return nil, nil, err
	}
	text := unfenced(strings.TrimRight(string(data), "\x1a")) // the end-of-file mark of DOS
	first := firstContent(text)
	switch {
	case first == "":
	case extension == ".yaml" || extension == ".yml":
		rows, err = yamlRows(text)
	case first[0] == '{' || first[0] == '[' && extension != ".csv" || extension == ".jsonl" || extension == ".json":
		rows, err = jsonRows(text)
	case extension != ".csv" && (first[0] == '-' || strings.HasPrefix(first, "cases:")):
		rows, err = yamlRows(text)
	default:
		return tableRows(text)
	}
	return rows, nil, err
}

// unfenced drops the Markdown fence around text that was copied from a chat, and keeps each line's number.
func unfenced(text string) string {
	if start := strings.Index(text, "```"); start >= 0 && strings.TrimSpace(text[:start]) == "" {
		if _, inner, ok := strings.Cut(text[start:], "\n"); ok {
			return text[:start] + "\n" + strings.TrimSuffix(strings.TrimRight(inner, " \n"), "```")
		}
	}
	return text
}

// firstContent returns the first line that is neither blank nor a comment.
func firstContent(text string) string {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && !isComment(line) {
			return line
		}
	}
	return ""
}

func isComment(line string) bool {
	return strings.HasPrefix(line, "#") || strings.HasPrefix(line, "//")
}

// Sample keeps n cases, in their order. The choice hangs only on each case's id and input, so it is the same
// every time, and a larger sample holds a smaller one.
func (s *Set) Sample(n int) {
	if n >= len(s.Cases) {
		return
	}
	lots := map[*Case][sha256.Size]byte{}
	for _, c := range s.Cases {
		lots[c] = sha256.Sum256([]byte(c.ID + "\x00" + c.Input))
	}
	drawn := slices.SortedStableFunc(slices.Values(s.Cases), func(a, b *Case) int {
		first, second := lots[a], lots[b]
		return bytes.Compare(first[:], second[:])
	})
	for _, c := range drawn[n:] {
		delete(lots, c)
	}
	s.Cases = slices.DeleteFunc(s.Cases, func(c *Case) bool { _, kept := lots[c]; return !kept })
}
