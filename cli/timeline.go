package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/text/termtext"
)

// timeline words a run's events, in order, for the live view and for show.
type timeline struct {
	palette
	// brief is the most characters of a call's arguments or result to show; zero means all.
	brief int
	begun bool
	// status is the run's latest.
	status estribo.Status
}

func indent(e estribo.Event) string { return strings.Repeat("    ", e.Depth) }

// line returns painted text with no final line feed; "" for an event that is not worth a line.
func (t *timeline) line(e estribo.Event) string {
	call := termtext.Line(strings.TrimSpace(e.Call + " " + e.Tool))
	item := func(s style, label, text string) string {
		head := indent(e) + "  " + label
		return strings.TrimRight(t.paint(s, head)+" "+t.clip(text, len(head)+1), " ")
	}
	switch e.Kind {
	case estribo.EventStatus:
		return t.statusChange(e)
	case estribo.EventStep:
		return indent(e) + t.paint(bold, fmt.Sprintf("step %d", e.Step)) + t.paint(plain, " "+termtext.Line(e.Agent))
	case estribo.EventReply:
		return t.reply(e)
	case estribo.EventCall:
		if e.Detail == string(journal.OpenWatch) {
			return item(dim, "check "+call, termtext.Exact(e.Text))
		}
		return item(cyan, "call "+call, termtext.Exact(e.Text))
	case estribo.EventRefused:
		return item(red, "refused "+cmp.Or(call, "the reply")+" ("+refusedBy(e)+"):", e.Text) + t.grounds(e)
	case estribo.EventAllowed:
		if grounds := t.grounds(e); grounds != "" {
			return item(cyan, "allowed "+call, "") + grounds
		}
	case estribo.EventResult:
		s, label := green, "result "+call
		if e.IsError {
			s, label = red, "error "+call
		}
		if e.Detail != "" {
			label += " (" + e.Detail + ")"
		}
		return item(s, label+":", e.Text)
	case estribo.EventEffect:
		if e.By == "" && e.Text != "" {
			e.Detail += ":"
		}
		return item(yellow, "effect "+call+": "+e.Detail+decidedBy(e), e.Text)
	case estribo.EventPending:
		return item(yellow, "waits "+call+" ("+e.Detail+")", joined(e.Summary, e.Text))
	case estribo.EventDecided:
		if e.Edited != "" {
			e.Text = joined("edited to "+termtext.Exact(e.Edited), e.Summary)
		}
		return item(yellow, "decided "+call+": "+e.Detail+decidedBy(e), e.Text)
	case estribo.EventCompacted:
		return item(dim, "old turns were put aside to fit the context", "")
	case estribo.EventHandoff:
		return item(cyan, "handed off to", e.Agent)
	}
	return ""
}

func joined(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "; " + second
}

// refusedBy names the check, and the part of a policy.
func refusedBy(e estribo.Event) string {
	if e.Detail == journal.ReasonQuota {
		return "quota " + termtext.Line(e.Rule)
	}
	return termtext.Line(cmp.Or(e.Rule, e.Detail))
}

func decidedBy(e estribo.Event) string {
	switch {
	case e.By == "":
		return ""
	case e.Text != "":
		return " by " + termtext.Line(e.By) + ":"
	}
	return " by " + termtext.Line(e.By)
}

// statusChange marks only the breaks in a run. How it stands at the end is reported apart.
func (t *timeline) statusChange(e estribo.Event) string {
	was, resumed := t.status, t.begun
	if t.status = estribo.Status(e.Detail); t.status == estribo.StatusQueued && e.Text != "" {
		return t.paint(yellow, "put off by an outage:") + " " + t.clip(e.Text, 22)
	} else if t.status != estribo.StatusRunning {
		return ""
	}
	if t.begun = true; !resumed {
		return ""
	}
	after := map[estribo.Status]string{
		estribo.StatusRunning: " after a crash", estribo.StatusQueued: " after an interruption", estribo.StatusFailed: " after a failure",
	}[was]
	return t.paint(dim, "resumed"+after+" at "+clock(e.At))
}

func (t *timeline) reply(e estribo.Event) string {
	var lines []string
	if text := strings.TrimSpace(e.Text); text != "" {
		for line := range strings.SplitSeq(termtext.Text(text), "\n") {
			lines = append(lines, indent(e)+"  | "+line)
		}
	}
	if e.Usage.InputTokens+e.Usage.OutputTokens > 0 {
		lines = append(lines, t.paint(dim, fmt.Sprintf("%s  %d tokens in, %d out", indent(e), e.Usage.InputTokens, e.Usage.OutputTokens)))
	}
	return strings.Join(lines, "\n")
}

// clip makes text one safe line that fits after so many characters.
func (t *timeline) clip(text string, after int) string {
	if t.brief == 0 {
		return termtext.Line(text)
	}
	return shorten(text, max(t.brief-after, 40))
}

// shorten makes text one safe line of at most n characters.
func shorten(text string, n int) string {
	runes := []rune(termtext.Line(fmt.Sprintf("%.*s", 4*n, text)))
	if len(runes) <= n && len(text) <= 16*n {
		return string(runes)
	}
	return string(runes[:min(len(runes), n-1)]) + "…"
}
