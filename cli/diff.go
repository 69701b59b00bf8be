package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/runs/diff"
	"github.com/estribo-go/estribo/internal/runs/view"
	"github.com/estribo-go/estribo/internal/text/termtext"
)

func (a *app) diffCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "diff RUN RUN",
		Short: "Set two runs side by side, with where they part",
		Long: "Set the steps of two runs side by side, with where they part, and their tokens, cost and time.\n" +
			"Sensitive values are masked. With --json nothing is cut. The exit status is 0 whether or not they differ.",
		Args:              takes("RUN", "a second RUN"),
		ValidArgsFunction: byPosition(a.completeRuns(), a.completeRuns()),
		RunE:              func(cmd *cobra.Command, args []string) error { return a.diff(cmd.Context(), args) },
	}
}

func (a *app) diff(ctx context.Context, ids []string) error {
	runner, err := a.reader(ctx)
	if err != nil {
		return err
	}
	d, err := diff.Stored(ctx, view.Open(runner), journal.Ref(a.ref(ids[0])), journal.Ref(a.ref(ids[1])))
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(d)
	}
	table := columns{palette: paletteOf(a.stdout.to), width: max(24, (widthOf(a.stdout.to, 160)-5)/2)}
	table.write(d)
	_, err = fmt.Fprint(a.stdout, table.String())
	return err
}

// columns lays two runs out side by side. A line that differs is marked with an asterisk.
type columns struct {
	strings.Builder
	palette
	width int
}

func (c *columns) write(d *diff.Diff) {
	c.row(bold, " ", d.A.ID, d.B.ID)
	for _, row := range d.Rows {
		c.WriteString("\n")
		left, right := stepLines(row.A), stepLines(row.B)
		mark := " "
		if len(row.Differs) > 0 {
			mark = "*"
		}
		c.row(bold, mark, stepHeading(row.A), stepHeading(row.B))
		for i := range max(len(left), len(right)) {
			c.compare(lineAt(left, i), lineAt(right, i))
		}
		c.row(dim, " ", stepCost(row.A), stepCost(row.B))
		if row.A != nil && row.B != nil && len(row.Differs) > 0 {
			c.WriteString(c.paint(yellow, "* differs in: "+strings.Join(row.Differs, ", ")) + "\n")
		}
	}
	c.WriteString("\n")
	c.compare(ending(d.A), ending(d.B))
	c.row(plain, " ", termtext.Count(d.A.Steps, "step")+", "+costText(d.A.Cost), termtext.Count(d.B.Steps, "step")+", "+costText(d.B.Cost))
	switch {
	case d.Same:
		c.WriteString("\nThe runs took the same steps to the same end.\n")
	case d.PartsAt > 0:
		fmt.Fprintf(c, "\nThe runs part at step %d.\n", d.PartsAt)
	default:
		c.WriteString("\nThe runs took the same steps, to different ends.\n")
	}
}

// compare keeps in view the place at which two long lines first differ.
func (c *columns) compare(left, right string) {
	if left == right {
		c.row(plain, " ", left, right)
		return
	}
	a, b := []rune(left), []rune(right)
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	if head, from := c.width/3, same-c.width/6; same > c.width*3/4 {
		left, right = string(a[:head])+"…"+string(a[from:]), string(b[:head])+"…"+string(b[from:])
	}
	c.row(yellow, "*", left, right)
}

func (c *columns) row(s style, mark, left, right string) {
	line := fmt.Sprintf("%s %-*s | %s", mark, c.width, shorten(left, c.width), shorten(right, c.width))
	c.WriteString(c.paint(s, strings.TrimRight(line, " ")) + "\n")
}

func lineAt(lines []string, i int) string {
	if i < len(lines) {
		return lines[i]
	}
	return ""
}

func stepMargin(s *diff.Step) string { return strings.Repeat("  ", min(s.Depth, 8)) }

func stepHeading(s *diff.Step) string {
	if s == nil {
		return "(no such step)"
	}
	return fmt.Sprintf("%sstep %d %s %s", stepMargin(s), s.Number, s.Agent, s.Model)
}

func stepLines(s *diff.Step) (lines []string) {
	if s == nil {
		return nil
	}
	add := func(text string) { lines = append(lines, stepMargin(s)+"  "+text) }
	if strings.TrimSpace(s.Text) != "" {
		add("says " + s.Text)
	}
	if s.Refused != "" {
		add("refused (" + s.Refused + ")")
	}
	for _, call := range s.Calls {
		add("call " + call.Tool + " " + call.Arguments)
		label := "gives"
		if call.IsError {
			label = "error"
		}
		switch {
		case call.Result == nil:
			add("no result yet")
		case call.Rule != "":
			add(label + " (" + call.Rule + ") " + *call.Result)
		default:
			add(label + " " + *call.Result)
		}
	}
	return lines
}

func stepCost(s *diff.Step) string {
	if s == nil {
		return ""
	}
	return stepMargin(s) + "  " + costText(s.Cost)
}

func costText(c diff.Cost) string {
	text := fmt.Sprintf("%d tokens in, %d out, ", c.Usage.InputTokens, c.Usage.OutputTokens)
	if c.CostUSD > 0 { // a model with no price is not free
		text += fmt.Sprintf("$%.4f, ", c.CostUSD)
	}
	return text + (time.Duration(c.Millis) * time.Millisecond).String()
}

func ending(run diff.Run) string {
	switch {
	case run.Error != nil:
		return fmt.Sprintf("%s (%s): %s", run.Status, run.Error.Code, run.Error.Message)
	case run.Output != nil:
		return fmt.Sprintf("%s: %s", run.Status, run.Output)
	}
	return string(run.Status)
}
