package ledger

import (
	"cmp"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"time"

	"github.com/estribo-go/estribo/internal/core/journal"
)

// A quota is one row, which changes in the commit that changes an attempt. It holds sums and not effects, so a check
// costs the same however many effects there have been.

const (
	// maxSpendings is how many effects a window holds by their exact times. Past it, neighbours are counted together.
	maxSpendings = 200
	// windowParts says how close neighbours are: they are freed late by at most this part of the window, and never early.
	windowParts = 100
	// maxAmountBytes keeps an amount such as 1e999999 from costing anything.
	maxAmountBytes = 64
)

var decimal = regexp.MustCompile(`^[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?$`)

// Amount checks that a number is an amount, and returns it as a plain decimal.
func Amount(number string) (string, error) {
	if len(number) > maxAmountBytes || !decimal.MatchString(number) {
		return "", fmt.Errorf("%.40q is not a number of zero or more", number)
	}
	return sum(number), nil
}

func rational(amount string) *big.Rat {
	if r, ok := new(big.Rat).SetString(amount); ok {
		return r
	}
	return new(big.Rat)
}

func sum(amounts ...string) string {
	total := new(big.Rat)
	for _, amount := range amounts {
		total.Add(total, rational(amount))
	}
	digits, _ := total.FloatPrec()
	return total.FloatString(digits)
}

// Used returns how much of a quota counts now.
func Used(q *journal.Quota, window time.Duration, now journal.Time) string {
	amounts := []string{q.Open}
	for _, s := range q.Done {
		if !aged(s, window, now) {
			amounts = append(amounts, s.Amount)
		}
	}
	return sum(amounts...)
}

func aged(s journal.Spending, window time.Duration, now journal.Time) bool {
	return window > 0 && now.Sub(s.To) >= window
}

// Fits reports whether a quota has room for a take.
func Fits(q *journal.Quota, take journal.Take, now journal.Time) bool {
	return rational(sum(Used(q, take.Window, now), take.Amount)).Cmp(rational(take.Max)) <= 0
}

// share is how an attempt counts against its quotas.
type share int

const (
	free share = iota
	open
	spent
)

func shareOf(state journal.EffectState) share {
	switch {
	case state == journal.EffectDone:
		return spent
	case state.HoldsKey():
		return open
	}
	return free
}

// retake returns a quota in which an attempt counts as it now stands and not as it was.
func retake(q journal.Quota, take journal.Take, was share, e *journal.Entry, now journal.Time) journal.Quota {
	q.Done = slices.Clone(q.Done)
	at := e.FirstSent
	covering := slices.IndexFunc(q.Done, func(s journal.Spending) bool { return s.From <= at && at <= s.To })
	if was == open {
		q.Open = sum(q.Open, "-"+take.Amount)
	} else if was == spent && covering >= 0 {
		q.Done[covering].Amount = sum(q.Done[covering].Amount, "-"+take.Amount)
	}
	switch is := shareOf(e.State); {
	case is == open:
		q.Open = sum(q.Open, take.Amount)
	case is == spent && covering >= 0:
		q.Done[covering].Amount = sum(q.Done[covering].Amount, take.Amount)
	case is == spent:
		q.Done = append(q.Done, journal.Spending{From: at, To: at, Amount: take.Amount})
		slices.SortFunc(q.Done, func(a, b journal.Spending) int { return cmp.Compare(a.To, b.To) })
	}
	// Another machine's clock may be behind, so what has aged out here is kept a little longer.
	q.Done = slices.DeleteFunc(q.Done, func(s journal.Spending) bool {
		return aged(s, take.Window, now.Add(-time.Minute))
	})
	if len(q.Done) > maxSpendings {
		q.Done = merged(q.Done, take.Window)
	}
	return q
}

func merged(all []journal.Spending, window time.Duration) (fewer []journal.Spending) {
	for _, s := range all {
		if last := len(fewer) - 1; last >= 0 && (window == 0 || s.To.Sub(fewer[last].From) <= window/windowParts) {
			fewer[last].To, fewer[last].Amount = s.To, sum(fewer[last].Amount, s.Amount)
		} else {
			fewer = append(fewer, s)
		}
	}
	return fewer
}
