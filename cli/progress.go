package cli

import (
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/llm/local"
)

// modelProgress shows a local model's set-up: on one changing line at a terminal, else a line for each quarter.
func (a *app) modelProgress() func(local.Progress) {
	var mu sync.Mutex
	var shown string
	return func(p local.Progress) {
		mu.Lock()
		defer mu.Unlock()
		a.setup.progress(p)
		text := describeProgress(p, a.stderr.redraw)
		switch {
		case p.Stage == local.StageFallback: // said even under --quiet, since another model will answer
			a.stderr.line(dim, text)
		case a.quiet || text == shown && !a.stderr.redraw:
		case !a.stderr.redraw || p.Stage == local.StagePlan:
			a.stderr.line(dim, text)
		case p.Total > 0 && p.Done == p.Total:
			a.stderr.endLine()
		case text != shown:
			a.stderr.status(text)
		}
		shown = text
	}
}

func describeProgress(p local.Progress, fine bool) string {
	if p.Total <= 0 || p.Stage != local.StageDownload && p.Stage != local.StageConvert {
		return p.String()
	}
	percent := 100 * p.Done / p.Total
	if !fine {
		percent -= percent % 25
	}
	return fmt.Sprintf("%s: %d%%", p, percent)
}

// liveView prints a run's events on standard error as they happen.
type liveView struct {
	console *console

	mu       sync.Mutex
	timeline timeline
	// run is the one whose events are being shown.
	run string
	// streamed holds the threads whose present reply has been shown as it arrived.
	streamed map[int]bool
}

// live returns the OnEvent of a Runner that a person watches; nil under --quiet.
func (a *app) live() func(estribo.Event) {
	if a.quiet {
		return nil
	}
	view := &liveView{console: a.stderr, streamed: map[int]bool{}}
	view.timeline = timeline{palette: a.stderr.palette, brief: widthOf(a.stderr.to, 200)}
	return view.show
}

func (v *liveView) show(e estribo.Event) {
	v.mu.Lock()
	defer v.mu.Unlock()
	// The id comes first, since after a crash it is all that there is to resume by. It comes again around the events
	// of a detached call or an undo, whose calls are numbered anew.
	if v.run != e.Run {
		v.run = e.Run
		v.console.line(dim, "run "+e.Run)
	}
	switch {
	case e.Kind == estribo.EventText:
		v.stream(e)
		return
	case e.Kind == estribo.EventStep:
		v.streamed[e.Thread] = false
	case e.Kind == estribo.EventReply && (v.streamed[e.Thread] || !v.console.terminal):
		e.Text = ""
	}
	if line := v.timeline.line(e); line != "" && e.Kind != estribo.EventStatus {
		v.console.put("", "", line+"\n")
	}
}

func (v *liveView) stream(e estribo.Event) {
	if v.console.terminal && e.Text != "" {
		v.streamed[e.Thread] = true
		// The margin keeps a model's words from passing for the program's own.
		margin := indent(e) + "  | "
		text := strings.NewReplacer("\r", "", "\n", "\n"+margin).Replace(e.Text)
		v.console.put("thread "+strconv.Itoa(e.Thread), v.console.paint(dim, margin), v.console.paint(dim, text))
	}
}
