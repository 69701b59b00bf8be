package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/runs/view"
	"github.com/estribo-go/estribo/internal/text/termtext"
)

// printRun ends a command with what a Runner returned, and gives the exit status that goes with it.
func (a *app) printRun(ctx context.Context, run *estribo.Run, err error) error {
	if failure, ok := errors.AsType[*estribo.Error](err); errors.Is(err, estribo.ErrPaused) || ok && run != nil && failure == run.Error {
		err = nil // the run itself says so
	}
	if run == nil {
		return err
	}
	if err != nil {
		shown := *run
		if shown.Error, run = describeError(ctx, err), &shown; shown.Error.Code == codeInvalid {
			return err
		}
	}
	if printErr := a.writeRun(run); printErr != nil {
		return printErr
	}
	switch {
	case run.Error != nil:
		return exitFailed
	case run.Status == estribo.StatusPaused:
		return exitPaused
	}
	return nil
}

// writeRun leaves a done run's output alone on standard output, so that it can be piped.
func (a *app) writeRun(run *estribo.Run) (err error) {
	a.stderr.endLine()
	done, report := run.Status == estribo.StatusDone, a.report(run)
	if run.Error != nil && run.Error.Code != estribo.CodeCanceled && run.Error.Code != codeInterrupted {
		a.stderr.failure(run.Error.Error())
	}
	switch {
	case a.json:
		err = a.printJSON(run)
	case done && run.DryRun:
		return a.print(outputText(run.Output) + "\n\n" + report)
	case done:
		err = a.print(outputText(run.Output))
	default:
		return a.print(report)
	}
	if !done {
		a.stderr.line(plain, report)
	} else if !a.quiet {
		a.stderr.line(dim, report)
	}
	return err
}

// outputText returns text as it is, and any other value as indented JSON.
func outputText(output json.RawMessage) string {
	var text string
	if bytes.HasPrefix(output, []byte(`"`)) && json.Unmarshal(output, &text) == nil {
		return text
	}
	return indentJSON(output, "")
}

func indentJSON(value json.RawMessage, margin string) string {
	var indented bytes.Buffer
	if json.Indent(&indented, value, margin, "  ") != nil {
		return margin + string(value)
	}
	return margin + indented.String()
}

// report says how a run stands, what it did to the world, and what can be done next.
func (a *app) report(run *estribo.Run) string {
	return strings.Join(slices.Concat(
		[]string{headline(run)}, a.effectSections(run), standingSection(run), a.errandSections(run), a.nextSections(run),
	), "\n\n")
}

// nextSections says what a run waits for, with the commands that take it on.
func (a *app) nextSections(run *estribo.Run) (sections []string) {
	for _, p := range run.Pending {
		text := describePending(p)
		if a.json {
			// The report then goes to a log, which is no place for an approval's sensitive arguments.
			text = fmt.Sprintf("Call %s, %s of %s, is pending: %s.", p.Call, p.Tool, p.Agent, p.Kind)
		}
		if !run.Imported {
			text += "\n" + a.decidingCommands(run.ID, p)
		}
		sections = append(sections, text)
	}
	switch unfinished := run.Status == estribo.StatusQueued || run.Status == estribo.StatusRunning; {
	case run.Imported:
		sections = append(sections, "It is imported, so it is only data: nothing in it runs or can be decided.")
	case run.Status == estribo.StatusFailed && run.Error != nil && run.Error.Code == estribo.CodeModel:
		sections = append(sections, "Once the model can be reached, go on with:\n  "+a.driveHint("resume", run.ID))
	case run.Error != nil && (run.Error.Code == estribo.CodeUnavailable || run.Error.Code == estribo.CodeCrashed):
		way := a.driveHint("resume", run.ID)
		if a.needsItsServer(run) {
			way = "POST /v1/runs/" + url.PathEscape(run.ID) + "/resume, on its server"
		}
		sections = append(sections, "Once that is mended, go on with:\n  "+way)
	case unfinished && a.needsItsServer(run):
		sections = append(sections, "It is a call of a served tool, so it goes on in its server, once that is running.")
	case unfinished:
		lead := "If no other process takes it on, go on with:"
		if run.Error != nil {
			lead = "Go on with:"
		}
		sections = append(sections, lead+"\n  "+a.driveHint("resume", run.ID))
	}
	return sections
}

// needsItsServer reports whether resume would refuse a run, for want of its definition.
func (a *app) needsItsServer(run *estribo.Run) bool {
	ctx, stop := context.WithTimeout(context.Background(), reportGrace/2)
	defer stop()
	runner, err := estribo.NewRunner(ctx, estribo.Config{Store: a.store})
	if err != nil || slices.Contains(a.ownNames(), run.Agent) {
		return false
	}
	stored, err := view.Open(runner).Get(ctx, journal.Ref(run.Ref()))
	return err == nil && stored.Origin == journal.OriginServer && stored.Exact.Agent.Direct && stored.Exact.Source == nil
}

func stateOf(run *estribo.Run) string {
	switch {
	case run.Error != nil && run.Error.Code == codeInterrupted:
		return "was interrupted"
	case run.Status == estribo.StatusFailed:
		return "failed"
	}
	return "is " + string(run.Status)
}

func headline(run *estribo.Run) string {
	kind, state := "Run", stateOf(run)
	if run.DryRun {
		kind = "Dry run"
	} else if run.Parent != "" {
		return fmt.Sprintf("Run %s, of run %s, %s.", run.ID, run.Parent, state)
	}
	spent := fmt.Sprintf("%s, %d tokens in, %d out", termtext.Count(run.Steps, "step"), run.Usage.InputTokens, run.Usage.OutputTokens)
	if run.CostUSD > 0 {
		spent += fmt.Sprintf(", $%.4f", run.CostUSD)
	}
	return fmt.Sprintf("%s %s %s (%s).", kind, run.ID, state, spent)
}

func (a *app) effectSections(run *estribo.Run) (sections []string) {
	stopped := run.Status == estribo.StatusFailed || run.Status == estribo.StatusCanceled
	for _, group := range []struct {
		state       estribo.OutcomeState
		title, none string
		sayNone     bool
	}{
		{estribo.OutcomeDone, "Committed:", "Nothing is known to have been committed.", stopped && !run.DryRun && run.Undo == ""},
		{state: estribo.OutcomeNotDone, title: "Not done:"},
		{state: estribo.OutcomeUnknown, title: "Unknown, and may have happened:"},
		{state: estribo.OutcomeAccepted, title: "Accepted, and not yet confirmed:"},
		{state: estribo.OutcomePending, title: "Detached:"},
		{state: estribo.OutcomeUndone, title: "Undone:"},
		{estribo.OutcomeSimulated, "Would have done:", "Would have written nothing.", run.DryRun && (stopped || run.Status == estribo.StatusDone)},
	} {
		lines := []string{group.title}
		for _, effect := range run.Effects {
			// An undo lists its parent's effects as standing.
			standing := slices.ContainsFunc(run.Standing, func(e estribo.Outcome) bool { return e.Key == effect.Key })
			if effect.State == group.state && (!standing || effect.State != estribo.OutcomeDone) {
				lines = append(lines, a.describeEffect(run, effect))
			}
		}
		if len(lines) > 1 {
			sections = append(sections, strings.Join(lines, "\n"))
		} else if group.sayNone {
			sections = append(sections, group.none)
		}
	}
	return sections
}

func effectLine(e estribo.Outcome) string {
	return fmt.Sprintf("  %s %s %s", e.Call, e.Tool, termtext.Exact(string(e.Arguments)))
}

func (a *app) describeEffect(run *estribo.Run, e estribo.Outcome) string {
	line := effectLine(e)
	if e.Repeat {
		line += " (done before this run)"
	}
	pending := slices.ContainsFunc(run.Pending, func(p estribo.Pending) bool { return p.Call == e.Call })
	open := journal.EffectState(e.State).Unsettled()
	if open && !pending && !run.Imported && run.Status != estribo.StatusRunning && run.Status != estribo.StatusQueued {
		line += "\n" + a.decidingCommands(run.ID, estribo.Pending{Call: e.Call, Kind: estribo.PendingInDoubt, LandsBy: e.LandsBy})
	}
	return line
}

// describePending never shortens anything: a person decides on what it shows.
func describePending(p estribo.Pending) string {
	who := fmt.Sprintf("Call %s, %s of %s,", p.Call, p.Tool, p.Agent)
	arguments := termtext.Exact(indentJSON(p.Arguments, "    "))
	switch {
	case p.Kind == estribo.PendingInDoubt:
		return fmt.Sprintf("%s may or may not have happened: %s\n%s\n  Look in the backend for the idempotency key %s.",
			who, termtext.Line(p.Reason), arguments, p.IdempotencyKey)
	case p.Kind == estribo.PendingConfirmation:
		return fmt.Sprintf("%s was accepted, and waits for its backend to confirm it by %s:\n%s\n"+
			"  Its idempotency key is %s. If you know the outcome sooner:", who, clock(p.Expires), arguments, p.IdempotencyKey)
	case p.Kind == estribo.PendingDisabled:
		return fmt.Sprintf("%s waits, since its tool is disabled: %s\n%s", who, termtext.Line(p.Reason), arguments)
	case p.Question != nil:
		text := who + " asks:\n" + quotedLines(termtext.Text(p.Question.Text))
		if p.Question.Schema != nil {
			text += "\n  The answer must fit " + termtext.Line(string(p.Question.Schema))
		}
		return text
	}
	text := fmt.Sprintf("%s needs approval by %s:", who, clock(p.Expires))
	if p.Operator {
		text = fmt.Sprintf("%s needs an operator's approval by %s:", who, clock(p.Expires))
	}
	if p.Summary != "" {
		text += "\n" + quotedLines(termtext.Exact(p.Summary))
	}
	if text += "\n" + arguments; p.Reason != "" {
		text += "\n  This is asked again: " + termtext.Line(p.Reason) + "."
	}
	return text
}

// quotedLines has a margin, so that no line can pass for one of the program's own.
func quotedLines(text string) string { return "    | " + strings.ReplaceAll(text, "\n", "\n    | ") }

func (a *app) decidingCommands(run string, p estribo.Pending) string {
	first, second := a.driveHint("approve", run, p.Call), a.driveHint("deny", run, p.Call)
	switch p.Kind {
	case estribo.PendingQuestion:
		first = a.driveHint("answer", run, p.Call, "YOUR ANSWER")
	case estribo.PendingDisabled:
		first, second = a.driveHint("enable", p.Tool), a.hint("cancel", run)
	case estribo.PendingInDoubt, estribo.PendingConfirmation:
		first, second = a.driveHint("resolve --done", run, p.Call), a.driveHint("resolve --not-done", run, p.Call)
	}
	text := "  " + first + "\n  " + second
	if len(p.Editable) > 0 {
		text += "\n  To change " + termtext.Line(strings.Join(p.Editable, " or ")) + ", approve with --set FIELD=JSON."
	}
	if time.Now().Before(p.LandsBy) {
		text += "\n  The request may still arrive until " + clock(p.LandsBy.Add(time.Second-time.Millisecond)) +
			", so --not-done is taken only after that."
	}
	return text
}

func clock(t time.Time) string { return t.Local().Format("2006-01-02 15:04:05 MST") }
