package cli

import (
	"github.com/spf13/cobra"

	"github.com/estribo-go/estribo/agentfile"
)

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "schema",
		Short:             "Print the JSON Schema of agent files, for an editor",
		Args:              takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			_, err := a.stdout.Write(agentfile.Schema())
			return err
		},
	}
}
