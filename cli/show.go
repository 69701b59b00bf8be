package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/runs/view"
	"github.com/estribo-go/estribo/internal/text/termtext"
	"github.com/estribo-go/estribo/llm"
)

func (a *app) showCommand() *cobra.Command {
	var full bool
	cmd := &cobra.Command{
		Use:               "show RUN",
		Short:             "Show a run's steps, calls, decisions and effects",
		Long:              "Show a run's steps, calls, decisions and effects, with sensitive values masked.\nWith --json, the run has its messages, its decisions, and what policies made of its calls, uncut.",
		Args:              takes("RUN"),
		ValidArgsFunction: byPosition(a.completeRuns()),
		RunE:              func(cmd *cobra.Command, args []string) error { return a.show(cmd.Context(), args[0], full) },
	}
	cmd.Flags().BoolVar(&full, "full", false, "show whole arguments, and results up to 4 KB")
	return cmd
}

func (a *app) show(ctx context.Context, id string, full bool) error {
	runner, err := a.reader(ctx)
	if err != nil {
		return err
	}
	run, s, err := a.maskedRun(ctx, runner, id)
	if err != nil {
		return err
	}
	if a.json {
		messages, err := runner.Messages(ctx, run.Ref())
		if err != nil {
			return err
		}
		judgements, err := view.Open(runner).Judgements(ctx, s.Ref())
		if err != nil {
			return err
		}
		return a.printJSON(struct {
			*estribo.Run
			Messages   []llm.Message    `json:"messages"`
			Judgements []view.Judgement `json:"judgements,omitempty"`
			Decisions  []view.Decision  `json:"decisions,omitempty"`
		}{run, messages, judgements, s.Decisions})
	}
	t := timeline{palette: paletteOf(a.stdout.to), brief: widthOf(a.stdout.to, 200)}
	if full {
		t.brief = 0
	}
	steps, err := a.history(ctx, s, t)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(a.stdout, "%s\n\n%s%s\n", termtext.Text(particulars(run, s, t)), steps, termtext.Text(a.conclusion(run)))
	return err
}

// maskedRun returns a run with its output masked, and its view.
func (a *app) maskedRun(ctx context.Context, runner *estribo.Runner, id string) (*estribo.Run, *view.Run, error) {
	run, err := runner.Get(ctx, a.ref(id))
	if errors.Is(err, estribo.ErrNotFound) && filepath.Ext(id) == ".json" {
		return nil, nil, fmt.Errorf("%w; an exported run must first be stored, with %s", err, a.hint("import", id))
	} else if err != nil {
		return nil, nil, err
	}
	// The view is read after the run, so that it knows every sensitive value in it.
	s, err := view.Open(runner).Get(ctx, journal.Ref(run.Ref()))
	if err != nil {
		return nil, nil, err
	}
	if run.Output != nil {
		run.Output = s.Output
	}
	return run, s, nil
}

// history words the events of the records that s has. Runner.Events would wait for more on a live run.
func (a *app) history(ctx context.Context, s *view.Run, t timeline) (string, error) {
	var text strings.Builder
	runner, err := a.newRunner(ctx, a.store, func(e estribo.Event) {
		if line := t.line(e); line != "" {
			text.WriteString(line + "\n")
		}
	})
	if err != nil {
		return "", err
	}
	e := driverOf(runner)
	e.ForOperator = true
	err = e.Retell(ctx, s.Ref(), s.Records)
	if text.Len() > 0 {
		text.WriteString("\n")
	}
	return text.String(), err
}

func particulars(run *estribo.Run, s *view.Run, t timeline) string {
	var lines []string
	add := func(label, value string) {
		if value != "" {
			lines = append(lines, fmt.Sprintf("%-8s %s", label, t.clip(value, 9)))
		}
	}
	add("run", run.ID)
	add("agent", strings.TrimSpace(s.Agent+" "+s.Version))
	add("model", s.Model)
	add("tenant", run.Tenant)
	add("session", run.Session)
	add("caller", s.Subject)
	if s.ForkOf != "" {
		add("fork of", fmt.Sprintf("%s at step %d", s.ForkOf, s.ForkStep))
	}
	if s.Undoes {
		add("undo of", run.Parent)
		add("asked by", s.UndoneBy)
	} else {
		add("from", run.Parent)
	}
	add("began", clock(run.Created))
	add("input", s.Input)
	for _, attachment := range s.Attachments {
		add("attached", attachment)
	}
	return strings.Join(lines, "\n")
}

func (a *app) conclusion(run *estribo.Run) string {
	switch {
	case run.Output != nil:
		return "Output:\n  " + strings.ReplaceAll(outputText(run.Output), "\n", "\n  ") + "\n\n" + a.report(run)
	case run.Error != nil:
		return "Error: " + termtext.Line(run.Error.Error()) + "\n\n" + a.report(run)
	}
	return a.report(run)
}
