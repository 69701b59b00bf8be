package estribo_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/llm"
)

var update = flag.Bool("update", false, "rewrite the transcripts in testdata/scenarios")

// TestScenarios plays each file of testdata/scenarios, whose README describes the format.
func TestScenarios(t *testing.T) {
	files, err := filepath.Glob("testdata/scenarios/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatalf("no scenarios: %v", err)
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txt"), func(t *testing.T) {
			data, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			header, want, _ := strings.Cut(strings.ReplaceAll(string(data), "\r\n", "\n"), "\n---\n")
			synctest.Test(t, func(t *testing.T) {
				got := play(t, header, want)
				if *update {
					if err := os.WriteFile(file, []byte(header+"\n---\n"+got), 0o644); err != nil {
						t.Fatal(err)
					}
				} else if got != want {
					t.Errorf("the transcript differs; run with -update and read the diff. It is now:\n%s", got)
				}
			})
		})
	}
}

// stage plays one scenario: it takes the script's lines in order, and writes the transcript.
type stage struct {
	t      *testing.T
	script []string
	out    strings.Builder
	runner *estribo.Runner
	root   string
	runs   []estribo.Ref
	seen   map[string][]llm.Message // each agent's last request in this run

	mu  sync.Mutex
	ran []string
}

func play(t *testing.T, header, transcript string) string {
	st := &stage{t: t}
	for line := range strings.Lines(transcript) {
		if line = strings.TrimRight(line, "\n"); !strings.HasPrefix(line, " ") && line != "" {
			st.script = append(st.script, line)
		}
	}
	root := st.cast(header)
	st.root, st.runner = root.Name, newRunner(t, root)
	for len(st.script) > 0 {
		line, ok := strings.CutPrefix(st.take(), "> ")
		if !ok {
			t.Fatalf("the run is over, but the model has a line left: %s\n%s", line, &st.out)
		}
		st.command(line)
	}
	for _, ref := range st.runs {
		checkJournal(t, st.runner, ref)
	}
	return st.out.String()
}

func (st *stage) take() string {
	line := st.script[0]
	st.script = st.script[1:]
	if strings.HasPrefix(line, "> ") && st.out.Len() > 0 {
		st.out.WriteString("\n")
	}
	st.out.WriteString(line + "\n")
	return line
}

func (st *stage) note(format string, args ...any) {
	st.out.WriteString("    " + strings.ReplaceAll(strings.TrimSpace(fmt.Sprintf(format, args...)), "\n", "\n      ") + "\n")
}

// noteCalls sorts runs of reads, which finish in any order.
func (st *stage) noteCalls() {
	st.mu.Lock()
	defer st.mu.Unlock()
	if !slices.ContainsFunc(st.ran, func(line string) bool { return !strings.HasPrefix(line, "ran ") }) {
		slices.Sort(st.ran)
	}
	for _, line := range st.ran {
		st.note("* %s", line)
	}
	st.ran = nil
}

func (st *stage) command(line string) {
	ctx := st.t.Context()
	verb, rest, _ := strings.Cut(line, " ")
	var run *estribo.Run
	var err error
	switch verb {
	case "wait":
		d, _ := time.ParseDuration(rest)
		time.Sleep(d)
		return
	case "run":
		run, err = st.start(rest)
	case "resume":
		run, err = st.runner.Resume(ctx, st.last())
	case "cancel":
		run, err = st.runner.Cancel(ctx, st.last())
	default:
		call, text, _ := strings.Cut(rest, " ")
		verdict, byCustomer := strings.CutPrefix(verb, "customer-")
		d := estribo.Decision{Call: call, Verdict: estribo.Verdict(verdict), Text: text, Operator: !byCustomer}
		if d.Verdict == estribo.ResolveDone {
			d.Result, d.Text = []byte(text), ""
		}
		if run, err = st.runner.Decide(ctx, st.last(), d); err == nil {
			run, err = st.runner.Resume(ctx, st.last())
		}
	}
	st.noteCalls()
	st.noteResult(run, err)
}

func (st *stage) last() estribo.Ref { return st.runs[len(st.runs)-1] }

func (st *stage) start(line string) (*estribo.Run, error) {
	in := estribo.Input{ID: fmt.Sprint("r", len(st.runs)+1)}
	for strings.HasPrefix(line, "--") {
		var option string
		option, line, _ = strings.Cut(line, " ")
		switch name, value, _ := strings.Cut(option, "="); name {
		case "--id":
			in.ID = value
		case "--session":
			in.Session = value
		case "--tenant":
			in.Tenant = value
		case "--dry-run":
			in.DryRun = true
		case "--subject":
			in.Caller.Subject = value
		case "--scope":
			in.Caller.Scopes = append(in.Caller.Scopes, value)
		default:
			st.t.Fatalf("unknown option %s", name)
		}
	}
	in.Prompt, st.seen = line, map[string][]llm.Message{}
	run, err := st.runner.Run(st.t.Context(), st.root, in)
	if run != nil {
		st.runs = append(st.runs, run.Ref())
	}
	return run, err
}

func (st *stage) noteResult(run *estribo.Run, err error) {
	if _, failed := errors.AsType[*estribo.Error](err); err != nil && !failed && !errors.Is(err, estribo.ErrPaused) {
		st.note("! %v", err)
		return
	}
	if run.Error != nil {
		st.note("= %s after %d steps, %v", run.Status, run.Steps, run.Error)
	} else {
		st.note("= %s after %d steps %s", run.Status, run.Steps, run.Output)
	}
	for _, p := range run.Pending {
		if p.Question != nil {
			p.Reason = p.Question.Text
		}
		st.note("= pending %s: %s %s %s %s", p.Kind, p.Call, p.Tool, p.Arguments, p.Reason)
	}
	for _, e := range run.Effects {
		st.note("= effect %s: %s %s", e.State, e.Tool, e.Arguments)
	}
}

// reply shows what is new in a request, and answers it with the script's next line.
func (st *stage) reply(agent string, req *llm.Request) (*llm.Reply, error) {
	st.noteCalls()
	checkPairing(st.t, req.Messages)
	from := len(st.seen[agent])
	known := from > 0 && from <= len(req.Messages) && reflect.DeepEqual(st.seen[agent], req.Messages[:from])
	if !known {
		from = 0
		var names []string
		for _, tool := range req.Tools {
			names = append(names, tool.Name)
		}
		st.note("%s is offered: %s", agent, strings.Join(names, ", "))
	}
	for _, m := range req.Messages[from:] {
		switch {
		case m.Role == llm.RoleSystem, m.Role == llm.RoleAssistant && known:
		case m.IsError:
			st.note("%s error: %s", m.Role, m.Text)
		case m.Calls != nil:
			st.note("%s: calls %s", m.Role, m.Calls[0].Name)
		default:
			st.note("%s: %s", m.Role, m.Text)
		}
	}
	st.seen[agent] = req.Messages
	if req.Choice != llm.Auto {
		st.note("tool choice: %s", req.Choice)
	}
	if g := req.Grammar; g != nil {
		st.note("grammar: text %t %s", g.Text, g.Output)
		for _, tool := range g.Tools {
			if text := string(tool.Input); !strings.Contains(text, `"enum"`) && !strings.Contains(text, `"maxItems"`) {
				tool.Input = nil
			}
			st.note("grammar: %s %s", tool.Name, tool.Input)
		}
	}
	if len(st.script) == 0 || !strings.HasPrefix(st.script[0], "< ") {
		st.t.Errorf("the model was asked, but has no line:\n%s", &st.out)
		return nil, errors.New("no line")
	}
	return parseReply(strings.TrimPrefix(st.take(), "< "))
}

func parseReply(line string) (*llm.Reply, error) {
	reply := &llm.Reply{Stop: llm.StopDone, Usage: llm.Usage{InputTokens: 100, OutputTokens: 10}}
	for part := range strings.SplitSeq(line, " | ") {
		switch verb, rest, _ := strings.Cut(part, " "); verb {
		case "say":
			reply.Message.Text = rest
		case "call":
			name, arguments, _ := strings.Cut(rest, " ")
			// One id for every call, as some servers give.
			reply.Message.Calls = append(reply.Message.Calls, llm.Call{ID: "same", Name: name, Arguments: arguments})
		case "stop":
			reply.Stop = llm.Stop(rest)
		case "fail":
			return nil, &llm.Error{Kind: llm.ErrorKind(rest), Message: "the provider says: " + rest}
		}
	}
	return reply, nil
}
