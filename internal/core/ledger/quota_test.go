package ledger

import (
	"fmt"
	"testing"

	"github.com/estribo-go/estribo/internal/core/journal"
)

// A day's payouts may all wait for their confirmations, and every commit writes the quota whole.
func TestAQuotaStaysSmallHoweverManyEffectsAreOpen(t *testing.T) {
	var q journal.Quota
	change := func(was share, to journal.EffectState) {
		for i := range 300 {
			q = retake(q, journal.Take{Amount: "0.1"}, was, &journal.Entry{Key: fmt.Sprint("key", i), State: to}, 0)
		}
	}
	change(free, journal.EffectAccepted)
	if row, err := journal.Marshal(q); err != nil || len(row) > 100 || Used(&q, 0, 0) != "30" {
		t.Errorf("the row has %d bytes, and counts %s; %v", len(row), Used(&q, 0, 0), err)
	}
	if change(open, journal.EffectNotDone); Used(&q, 0, 0) != "0" {
		t.Errorf("%s still counts", Used(&q, 0, 0))
	}
}
