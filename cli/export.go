package cli

import (
	"github.com/spf13/cobra"
)

func (a *app) exportCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "export RUN",
		Short: "Write a run to standard output, as one portable file",
		Long: "Write a run to standard output, as one JSON file that import and estribotest.Replay read.\n" +
			"Each value of a field marked sensitive is replaced, wherever it occurs, by a token.",
		Example:           "  estribo export order-42 > testdata/order-42.json",
		Args:              takes("RUN"),
		ValidArgsFunction: byPosition(a.completeRuns()),
		RunE: func(cmd *cobra.Command, args []string) error {
			runner, err := a.reader(cmd.Context())
			if err != nil {
				return err
			}
			if isTerminal(a.stdout.to) {
				return runner.Export(cmd.Context(), a.ref(args[0]), textWriter{a})
			}
			return runner.Export(cmd.Context(), a.ref(args[0]), a.stdout)
		},
	}
}

// textWriter prints each write as text that is safe for a terminal.
type textWriter struct{ a *app }

func (w textWriter) Write(p []byte) (int, error) { return len(p), w.a.print(string(p)) }
