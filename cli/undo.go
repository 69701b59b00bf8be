package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/runs/view"
)

func (a *app) undoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "undo RUN [CALL]",
		Short: "Reverse the effects of a run that has ended, or that of one call",
		Long: "Reverse the effects of a run that has ended, newest first, or that of one call.\n\n" +
			"The reverse calls are a run of their own, RUN.undo, under their tools' rules and approvals. It stops at\n" +
			"the first effect that it cannot reverse, and lists what still stands.",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) < 2 {
				return takes("RUN")(cmd, args)
			} else if args[1] == "" {
				return errors.New("CALL is empty; leave it out to undo the whole run")
			}
			return takes("RUN", "CALL")(cmd, args)
		},
		ValidArgsFunction: byPosition(a.completeRuns(journal.Done, journal.Failed, journal.Canceled), a.completeDone),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.undo(cmd.Context(), args[0], append(args, "")[1])
		},
	}
	a.driveFlags(cmd)
	return cmd
}

func (a *app) undo(ctx context.Context, id, call string) error {
	runner, source, err := a.runnerFor(ctx, id)
	if err != nil {
		return err
	}
	origin := journal.OriginCLI
	// Loading comes first, so that no undo is left that nobody would drive.
	if err := driverOf(runner).ReadyForErrand(ctx, source.Ref()); err != nil && source.Origin == journal.OriginServer {
		why := "the run stores no definition"
		if source.Exact.Source != nil {
			why = err.Error()
		}
		a.stderr.note("The undo is left for the run's server, since it cannot be made here: %s.", why)
		origin = source.Origin
	} else if err != nil && source.Origin != journal.OriginImport {
		return fmt.Errorf("%w\nNothing was undone", err)
	}
	undo, err := view.Of(driverOf(runner).UndoFor(ctx, origin, source.Ref(), call, a.decider()))
	if err != nil {
		return err
	} else if origin == journal.OriginCLI {
		return a.resume(ctx, runner, undo.ID)
	}
	run, err := runner.Get(ctx, a.ref(undo.ID))
	return a.printRun(ctx, run, err)
}

// takeUpUndos drives those of a run's undos that a word on one of its effects has queued, and that nobody else would.
func (a *app) takeUpUndos(ctx context.Context, runner *estribo.Runner, id string) {
	undos, err := view.Open(runner).QueuedUndos(ctx, journal.Ref(a.ref(id)))
	for _, undo := range undos {
		if undo.Origin == journal.OriginCLI {
			_, failed := driverOf(runner).Resume(ctx, undo.Ref())
			err = errors.Join(err, failed)
		}
	}
	if err != nil {
		a.stderr.note("The run's undo cannot go on for now: %v.", err)
	}
}

func (a *app) reopenCommand() *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:   "reopen RUN CALL --reason TEXT",
		Short: "Say that a done effect did not happen, or was reversed elsewhere",
		Long: "Say that a done effect did not happen, or was reversed elsewhere. Nothing is sent.\n\n" +
			"The effect frees its key and its quota, so the same call can be made again. Repeating this changes nothing.",
		Args:              takes("RUN", "CALL"),
		ValidArgsFunction: byPosition(a.completeRuns(), a.completeDone),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !cmd.Flags().Changed("reason") {
				return usage(cmd, errors.New("say why with --reason TEXT"))
			}
			return a.reopen(cmd.Context(), args[0], args[1], reason)
		},
	}
	cmd.Flags().StringVar(&reason, "reason", "", "the `TEXT` to record as the reason")
	a.byFlag(cmd)
	return cmd
}

// reopen succeeds whatever the run's status, which it does not change.
func (a *app) reopen(ctx context.Context, id, call, reason string) error {
	runner, err := a.reader(ctx)
	if err != nil {
		return err
	}
	if _, err = runner.Reopen(ctx, a.ref(id), call, reason, a.decider()); errors.Is(err, estribo.ErrDecided) {
		a.stderr.note("Nothing was changed: %v.", err)
	} else if err != nil {
		return err
	}
	run, _, err := a.maskedRun(ctx, runner, id)
	if err != nil {
		return err
	}
	return a.printResult(run, a.report(run))
}
