package wire

import (
	"math/bits"
	"strconv"
)

// Models of one provider take different settings for reasoning. So a codec lists the forms of what was asked, the
// nearest first, and each refusal moves on to the next.

// Reasoning returns the form to send now.
func (c *Conversation) Reasoning(forms ...string) string {
	return forms[min(bits.OnesCount32(uint32(c.Quirks&otherReasoning)), len(forms)-1)]
}

var nearestEfforts = map[string][]string{
	"none": {"minimal", "low"}, "minimal": {"low"}, "low": {"medium"}, "medium": {"high"}, "high": {},
	"xhigh": {"high"}, "max": {"xhigh", "high"},
}

// Efforts returns the forms of an effort, of which the last is to send none. A word that is not known may be a typing
// mistake, and has no other form.
func Efforts(effort string) []string {
	if effort == "" {
		return []string{""}
	}
	if budget, err := strconv.Atoi(effort); err == nil && budget >= 0 {
		return Efforts(effortOf(budget))
	}
	nearest, known := nearestEfforts[effort]
	if !known {
		return []string{effort}
	}
	return append(append([]string{effort}, nearest...), "")
}

// Budget returns the tokens of thinking that stand for an effort.
func Budget(effort string) int {
	return map[string]int{"minimal": 512, "low": 1024, "medium": 8192, "high": 24576, "xhigh": 24576, "max": 24576}[effort]
}

func effortOf(budget int) string {
	switch {
	case budget == 0:
		return "none"
	case budget <= 2*Budget("low"):
		return "low"
	case budget <= 2*Budget("medium"):
		return "medium"
	}
	return "high"
}

// nextReasoning returns the quirk that moves on to the next form; zero after the last.
func (q Quirks) nextReasoning() Quirks {
	left := otherReasoning &^ q
	return left & -left
}
