package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/runs/view"
	"github.com/estribo-go/estribo/internal/text/termtext"
)

type switchList struct {
	Disabled []estribo.Switch `json:"disabled"`
	// Sending counts the attempts that began before the switch, and Queued the runs that an enable let go on.
	Sending int `json:"sending,omitempty"`
	Queued  int `json:"queued,omitempty"`
}

func (a *app) disableCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "disable [TOOL --reason TEXT]",
		Short: "Stop a writing tool in every process, or list those that are stopped",
		Long: "Stop new attempts of a writing tool in every process on the store, approved or not. TOOL may be a glob.\n\n" +
			"Its runs wait until enable or cancel. With no TOOL, this lists what is disabled.",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	var off estribo.Switch
	cmd.Flags().StringVar(&off.Reason, "reason", "", "the `TEXT` that the waiting runs show, to their callers too")
	cmd.Flags().BoolVar(&off.AllTenants, "all-tenants", false, "disable it in every tenant")
	a.byFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if off.Tenant, off.By = a.tenant, a.decider(); (len(args) == 1) != cmd.Flags().Changed("reason") {
			return usage(cmd, errors.New("give both TOOL and --reason TEXT, or neither to list what is disabled"))
		} else if err := oneReach(cmd); err != nil {
			return err
		} else if len(args) == 1 {
			off.Tool = args[0]
			return a.disable(cmd.Context(), off)
		}
		runner, err := a.reader(cmd.Context())
		if err != nil {
			return err
		}
		return a.printSwitches(cmd.Context(), runner, off, switchList{})
	}
	return cmd
}

// disable creates the store if need be, so that a tool can be off before the first process starts.
func (a *app) disable(ctx context.Context, off estribo.Switch) error {
	store, err := a.openStore(ctx)
	if err != nil {
		return err
	}
	runner, err := a.newRunner(ctx, store, nil)
	if err != nil {
		return err
	}
	sending, err := runner.Disable(ctx, off)
	if err != nil {
		return err
	}
	if known, _ := view.Open(runner).CheckSwitch(ctx, "", off.Tool); !known {
		a.stderr.note("No tool that has run on this store matches %s. If one should, check the name and --db.",
			termtext.Quote(off.Tool))
	}
	if sending > 0 {
		a.stderr.note("%s had begun, and may still land: %s",
			termtext.Count(sending, "attempt"), a.hint("effects --state held"))
	}
	return a.printSwitches(ctx, runner, off, switchList{Sending: sending})
}

func (a *app) printSwitches(ctx context.Context, runner *estribo.Runner, of estribo.Switch, list switchList) (err error) {
	if list.Disabled, err = runner.Disabled(ctx, of.Tenant, of.AllTenants); err != nil {
		return err
	}
	rows := [][]string{{"TENANT", "DISABLED", "SINCE", "BY", "REASON"}}
	for _, s := range list.Disabled {
		rows = append(rows, []string{cmp.Or(s.Tenant, "(all)"), s.Tool, clock(s.At), s.By, s.Reason})
	}
	return a.printList(list, "tool is disabled", rows, true, "")
}

func (a *app) enableCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "enable TOOL",
		Short: "Let a disabled tool run again",
		Long: "Let a disabled tool run again. Name it as it was disabled, or by a glob of several.\n\n" +
			"The runs that waited go on: a server's in that server, and those of the command line here, one by one.",
		Args:              takes("TOOL"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	var on estribo.Switch
	cmd.Flags().BoolVar(&on.AllTenants, "all-tenants", false, "enable what was disabled in every tenant")
	a.modelFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := oneReach(cmd); err != nil {
			return err
		}
		ctx := cmd.Context()
		runner, err := a.reader(ctx)
		if err != nil {
			return err
		}
		on.Tool, on.Tenant = args[0], a.tenant
		queued, err := runner.Enable(ctx, on)
		if err != nil {
			return err
		}
		a.stderr.note("Enabled %s; %s had waited.", termtext.Quote(on.Tool), termtext.Count(len(queued), "run"))
		runners := map[string]*estribo.Runner{"": runner}
		for _, run := range queued {
			if err := a.takeUp(ctx, runners, run); err != nil {
				a.stderr.note("Run %s is queued, and can be resumed: %v.", termtext.Quote(run.ID), err)
			}
		}
		return a.printSwitches(ctx, runner, on, switchList{Queued: len(queued)})
	}
	return cmd
}

// takeUp drives a queued run of the command line's, which nobody else would. runners holds one for each agent.
func (a *app) takeUp(ctx context.Context, runners map[string]*estribo.Runner, run *estribo.Run) error {
	row, _, err := view.Open(runners[""]).Summary(ctx, journal.Ref(run.Ref()))
	if err != nil || row.Origin == journal.OriginServer {
		return err
	} else if row.Origin != journal.OriginCLI {
		return errors.New("it goes on in the program that began it")
	}
	if runners[run.Agent] == nil {
		definitions, err := a.ownVersions(run.Agent)
		if err == nil {
			runners[run.Agent], err = a.newRunner(ctx, a.store, nil, definitions...)
		}
		if err != nil {
			return err
		}
	}
	after, err := view.Of(driverOf(runners[run.Agent]).Resume(ctx, row.Ref()))
	if err == nil && after.Status == journal.Paused {
		a.stderr.note("Run %s is paused again, for something else: see %s", termtext.Quote(run.ID), a.hint("show", run.ID))
	} else if err == nil {
		a.stderr.note("Run %s is %s.", termtext.Quote(run.ID), after.Status)
	}
	return err
}
