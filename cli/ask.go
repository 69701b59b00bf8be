package cli

import (
	"bufio"
	"context"
	"errors"
	"strings"

	"github.com/estribo-go/estribo"
)

// person is whoever sits at the terminal.
type person struct {
	*app
	lines *bufio.Reader
	// putOff holds the calls that they have left for later.
	putOff map[string]bool
}

// person returns nil where nobody can both see a question and answer it.
func (a *app) person() *person {
	if a.noAsk || !isTerminal(a.stdin) || !a.stderr.terminal {
		return nil
	}
	return &person{app: a, lines: bufio.NewReader(a.stdin), putOff: map[string]bool{}}
}

// decideOne asks about the pending calls until one is decided. A doubt is never asked: it takes a look at
// the backend. The end of the input, or Ctrl-C, leaves the run paused.
func (p *person) decideOne(ctx context.Context, runner *estribo.Runner, run *estribo.Run) (decided bool, err error) {
	for _, pending := range run.Pending {
		if pending.Kind == estribo.PendingInDoubt || p.putOff[pending.Call] {
			continue
		}
		p.stderr.line(plain, "\n"+describePending(pending))
		for !p.putOff[pending.Call] {
			d, err := p.ask(ctx, pending)
			if err != nil {
				p.stderr.endLine()
				return false, nil
			}
			if p.putOff[pending.Call] = d.Verdict == ""; d.Verdict == "" {
				break
			}
			d.Call = pending.Call
			switch _, err := runner.Decide(ctx, run.Ref(), p.signed(d)); {
			case errors.Is(err, estribo.ErrDecided):
				p.stderr.note("Nothing was changed: %v.", err)
				return true, nil
			case errors.Is(err, estribo.ErrInvalid) && d.Verdict == estribo.Answer:
				p.stderr.failure(err.Error())
			default:
				return err == nil, err
			}
		}
	}
	return false, nil
}

// ask returns no verdict for a call that is left for later.
func (p *person) ask(ctx context.Context, pending estribo.Pending) (d estribo.Decision, err error) {
	if pending.Kind == estribo.PendingQuestion {
		if d.Text, err = p.readLine(ctx, "Your answer (or Enter for later): "); d.Text != "" {
			d.Verdict = estribo.Answer
		}
		return d, err
	}
	for {
		line, err := p.readLine(ctx, "Approve? y, n, n REASON, or Enter for later: ")
		word, rest, _ := strings.Cut(line, " ")
		switch word = strings.ToLower(strings.TrimRight(word, ",:")); {
		case err != nil || line == "":
			return d, err
		case (word == "y" || word == "yes") && rest == "": // "yes but only one" approves nothing
			return estribo.Decision{Verdict: estribo.Approve}, nil
		case word == "n" || word == "no":
			return estribo.Decision{Verdict: estribo.Deny, Text: strings.TrimSpace(rest)}, nil
		}
	}
}

// readLine takes only a line that Enter has ended.
func (p *person) readLine(ctx context.Context, prompt string) (string, error) {
	p.stderr.put("prompt", "", p.stderr.paint(bold, prompt))
	line, err := unlessStopped(ctx, func() (string, error) { return p.lines.ReadString('\n') })
	if err != nil {
		return "", err
	}
	p.stderr.lineEnded()
	return strings.TrimSpace(line), nil
}
