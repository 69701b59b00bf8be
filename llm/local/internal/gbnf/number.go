package gbnf

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// largest stands for "no bound"; beyond it a float64 no longer holds every integer.
const largest = 1 << 53

// number holds an integer to its bounds exactly, and any other number to the integers around them.
func number(s schema, integer bool) string {
	low, high := -float64(largest), float64(largest)
	if v := s.get("minimum"); v.Exists() {
		low = max(low, v.Num)
	}
	if v := s.get("maximum"); v.Exists() {
		high = min(high, v.Num)
	}
	if v := s.get("exclusiveMinimum"); v.Exists() {
		low = max(low, math.Nextafter(v.Num, largest))
	}
	if v := s.get("exclusiveMaximum"); v.Exists() {
		high = min(high, math.Nextafter(v.Num, -largest))
	}
	var options []string
	if high >= 0 {
		options = append(options, magnitudes(max(low, 0), high, integer)...)
	}
	if low < 0 {
		for _, option := range magnitudes(max(-high, math.SmallestNonzeroFloat64), -low, integer) {
			options = append(options, `"-" `+option)
		}
	}
	if options == nil {
		return number(nil, integer)
	}
	return Either(options...)
}

// magnitudes lists expressions for the unsigned numbers from low to high.
func magnitudes(low, high float64, integer bool) []string {
	var options []string
	first, last := int64(math.Ceil(min(low, largest))), int64(high)
	switch {
	case low > high:
		return nil
	case integer && first <= last:
		options = append(options, naturals(first, last))
	case !integer:
		if first <= last {
			options = append(options, naturals(first, last)+` ".0"?`)
		}
		if from, to := int64(low), int64(math.Ceil(high))-1; from <= to {
			if high == largest {
				to = largest
			}
			options = append(options, naturals(from, to)+" fraction")
		}
	}
	return options
}

func naturals(low, high int64) string {
	from, to := strconv.FormatInt(low, 10), strconv.FormatInt(high, 10)
	if high == largest {
		if low == 0 {
			return "natural"
		}
		return Either(digits(from, strings.Repeat("9", len(from))), fmt.Sprintf("[1-9] [0-9]{%d,18}", len(from)))
	}
	var options []string
	for len(from) < len(to) {
		options = append(options, digits(from, strings.Repeat("9", len(from))))
		from = "1" + strings.Repeat("0", len(from))
	}
	return Either(append(options, digits(from, to))...)
}

// digits accepts the numbers between two that have the same length.
func digits(from, to string) string {
	if from == "" {
		return `""`
	}
	zeros, nines := strings.Repeat("0", len(from)-1), strings.Repeat("9", len(from)-1)
	switch {
	case from[0] == to[0]:
		return Literal(from[:1]) + " " + digits(from[1:], to[1:])
	case from[1:] == zeros && to[1:] == nines:
		return fmt.Sprintf("[%c-%c] %s", from[0], to[0], repeat("[0-9]", len(zeros), len(zeros)))
	case from[1:] == zeros:
		return Either(digits(from, string(to[0]-1)+nines), digits(to[:1]+zeros, to))
	}
	return Either(digits(from, from[:1]+nines), digits(string(from[0]+1)+zeros, to))
}
