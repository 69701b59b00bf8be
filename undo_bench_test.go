package estribo_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/estribo-go/estribo"
)

// The time for each effect should be about the same at each size.
func BenchmarkUndo(b *testing.B) {
	for _, effects := range []int{100, 800} {
		b.Run(fmt.Sprint(effects), func(b *testing.B) {
			var orders []string
			for i := range effects {
				orders = append(orders, fmt.Sprintf(`reserve {"n":%d}`, i))
			}
			for b.Loop() {
				b.StopTimer()
				agent := newBooking().agent(false)
				agent.Limits = estribo.Limits{Steps: effects + 1, ToolCalls: effects}
				runner := must(estribo.NewRunner(b.Context(), estribo.Config{Store: estribo.MemoryStore()}, agent))
				run := must(runner.Run(b.Context(), "shop", books(strings.Join(orders, "; "))))
				b.StartTimer()
				must(runner.Resume(b.Context(), must(runner.Undo(b.Context(), run.Ref(), "", "an operator")).Ref()))
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*effects), "µs/effect")
		})
	}
}
