package cli

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/estribo-go/estribo/temporal"
)

type workerFlags struct {
	temporal temporalFlags
	worker   temporal.Worker
	logLevel string
}

func (a *app) workerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "worker AGENT... --temporal ADDR",
		Short: "Drive the runs that servers queue on Temporal",
		Long: "Drive the runs that \"serve --temporal\" queues, in every tenant.\n\n" +
			"Give it the server's store, namespace and task queue. TEMPORAL_API_KEY is Temporal's API key, if it needs one.",
		Args: a.needAgents,
	}
	if len(a.definitions) > 0 {
		cmd.Long += "\nWith no AGENT, it drives all of this program's: " + strings.Join(a.ownNames(), ", ") + "."
	}
	f, flags := new(workerFlags), cmd.Flags()
	f.temporal.add(cmd, "take runs from Temporal at `ADDR`, such as 127.0.0.1:7233")
	flags.IntVar(&f.worker.MaxRuns, "max-runs", 1024, "drive at most `N` runs at once")
	flags.DurationVar(&f.worker.Drain, "drain", 5*time.Second, "let runs go on here for this `TIME` after a signal to stop")
	flags.DurationVar(&f.worker.Takeover, "takeover", 6*time.Second, "give a silent worker's runs to another after this `TIME`")
	flags.StringVar(&f.logLevel, "log-level", "info", logLevelHelp)
	a.modelFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := a.readWorkerFlags(cmd, f); err != nil {
			return err
		}
		return a.work(cmd.Context(), f, args)
	}
	return cmd
}

func (a *app) readWorkerFlags(cmd *cobra.Command, f *workerFlags) error {
	switch {
	case !cmd.Flags().Changed("temporal"):
		return usage(cmd, errors.New("missing --temporal ADDR; without Temporal, serve drives its runs itself"))
	case cmd.Flags().Changed("tenant"):
		return usage(cmd, errors.New("a worker drives the runs of every tenant, so it takes no --tenant"))
	case f.worker.MaxRuns < 1 || f.worker.Drain < 0 || f.worker.Takeover < time.Second:
		return usage(cmd, errors.New("--max-runs must be at least 1 and --takeover at least 1s, and --drain cannot be negative"))
	}
	f.worker.Drain = max(f.worker.Drain, time.Nanosecond) // zero would mean the default
	if err := a.logAt(cmd, f.logLevel); err != nil {
		return err
	}
	return f.temporal.read(cmd)
}

func (a *app) work(ctx context.Context, f *workerFlags, agents []string) error {
	cluster, err := a.cluster(&f.temporal)
	if err != nil {
		return err
	}
	runner, err := a.servingRunner(ctx, agents)
	if err != nil {
		return err
	}
	go a.warm(ctx, runner)
	if err := cluster.Work(ctx, runner, f.worker); err != nil || !a.json {
		return err
	}
	return a.printJSON(map[string]bool{"drained": true})
}
