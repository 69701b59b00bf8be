package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/agentfile"
	"github.com/estribo-go/estribo/internal/text/termtext"
)

func (a *app) replayCommand() *cobra.Command {
	var agent string
	cmd := &cobra.Command{
		Use:   "replay RUN",
		Short: "Check that a run comes out the same, with no model or tool",
		Long: "Drive the loop over a run's journal, with no model, tool or network, and check that every request and\n" +
			"decision comes out as recorded. With --agent, check that it would under that definition too.\n" +
			"A policy's verdicts are taken as recorded: to try changed rules on past runs, use check --history.\n" +
			"The exit status is 0 if it matches, however the run ended, and 1 with the first step that differs.",
		Example:           "  estribo replay order-42 --agent checkout.yaml",
		Args:              takes("RUN"),
		ValidArgsFunction: byPosition(a.completeRuns()),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := refuseEmpty(cmd, "agent"); err != nil {
				return err
			}
			return a.replay(cmd.Context(), args[0], agent)
		},
	}
	cmd.Flags().StringVar(&agent, "agent", "", "replay against this `AGENT` rather than the recorded definition")
	completeFlag(cmd, "agent", a.completeAgents)
	return cmd
}

func (a *app) replay(ctx context.Context, id, agent string) error {
	runner, err := a.reader(ctx)
	if err != nil {
		return err
	}
	run, s, err := a.maskedRun(ctx, runner, id)
	if err != nil {
		return err
	}
	name := ""
	if agent != "" {
		def, err := a.loadForReplay(ctx, agent, s.Exact.Source)
		if err != nil {
			return err
		}
		if runner, err = a.newRunner(ctx, a.store, nil, def); err != nil {
			return err
		}
		name = nameOf(def)
	}
	err = runner.Replay(ctx, run.Ref(), name)
	divergence, parted := errors.AsType[*estribo.Divergence](err)
	if err != nil && !parted {
		return err
	}
	text := fmt.Sprintf("Run %s replays exactly (%s, %s).", run.ID, termtext.Count(run.Steps, "step"), run.Status)
	if parted {
		text = fmt.Sprintf("Run %s does not replay: %v", run.ID, divergence)
	}
	result := struct {
		*estribo.Run
		Matches    bool                `json:"matches"`
		Difference *estribo.Divergence `json:"difference,omitempty"`
	}{run, !parted, divergence}
	if err := a.printResult(result, text); err != nil || !parted {
		return err
	}
	return exitFailed
}

// loadForReplay needs no key, variable or server: what a server's tools are, it takes from the run.
func (a *app) loadForReplay(ctx context.Context, agent string, recorded json.RawMessage) (estribo.Definition, error) {
	if versions, err := a.ownVersions(agent); err != nil || len(versions) > 0 {
		return a.inspect(ctx, agent)
	}
	file, err := agentfile.Load(ctx, agent, agentfile.Options{Inspect: true, Recorded: recorded})
	if err != nil {
		return nil, invalid(err)
	}
	a.closeAtExit(file)
	return file.Agent, nil
}
