package wish

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/estribo-go/estribo/examples/giftgenius/money"
	"github.com/estribo-go/estribo/examples/giftgenius/words"
)

const (
	sign   = `(?:\b(?:us|ca|au|nz|mx|hk|nt|[acrs]))?\$|[€£¥₹₩]|\b(?:usd|eur|gbp|mxn|cad|aud|jpy|cny|chf|ars|clp|cop|brl|inr|sek|nok|dkk|pln|kwd)`
	unit   = `[$€£¥₹₩]|(?:usd|eur|gbp|mxn|cad|aud|jpy|cny|chf|ars|clp|cop|brl|inr|sek|nok|dkk|pln|kwd|dollars?|dolar(?:es)?|bucks?|euros?|pounds?|libras|quid|pesos?|yen(?:es)?|rupees|reais|soles)\b`
	number = `\d{1,3}(?:[ ']\d{3})+\b|\d(?:[\d.,]*\d)?`
	amount = `(?:(` + sign + `) ?)?(` + number + `)( ?k\b| mil\b)?(?: ?(` + unit + `))?`

	ceiling = `(?:no|not|nothing|never|don't|do not|can't|cannot|won't|nada|sin)(?: [a-z']+){0,4}? (?:more than|over|above|exceed|exceeding|mas de|pasar de|pase de|pasarme de|superar|supere|exceder|encima de)|` +
		`up to|under|below|less than|at most|within|max|maximum|budget|limit|spend|hasta|menos de|maximo|presupuesto|tope|limite|gastar`
	floor  = `at least|more than|over|above|min|minimum|al menos|mas de|minimo`
	hedges = `(?:[ :=]+(?:is|of|es|de|los|about|around|only|just|unos|solo|between|entre))*[ :=]*`
)

var (
	// Its groups: a ceiling's cue, a floor's, four for an amount, four for the top of a range, and what it counts.
	budgetPattern = regexp.MustCompile(`(?:\b(?:(` + ceiling + `)|(` + floor + `)|between|entre)` + hedges + `)?` + amount +
		`(?: ?(?:-|–|to|and|a|y) ?` + amount + `)?([ -]?(?:years?|yrs?|yo|anos?|months?|meses|days?|dias|th|st|nd|rd|s|gifts|ideas|regalos|people|personas|kg|cm)\b)?`)
	noLimitPattern = regexp.MustCompile(`\b(?:no (?:budget |price )?limit|unlimited budget|any (?:price|budget)|money is no object|sin limite(?: de (?:precio|presupuesto))?|cualquier precio)\b`)
	moneyCue       = regexp.MustCompile(`budget|spend|presupuesto|gastar`)
	// An answer may be only a number, or begin with one.
	bareAnswer = regexp.MustCompile(`^\s*(?:(?:about|around|unos) )?(?:` + number + `)\s*(?:$|[,;.] )`)
)

// HearAnswer is Hear for the answer to a question about the budget, which may be a bare number.
func (w *Wish) HearAnswer(text string, shop money.Currency) {
	if w.Hear(text, shop); !w.HasBudget() {
		if bare := bareAnswer.FindString(inDigits(words.Fold(text))); bare != "" {
			w.hearBudget("budget "+bare, shop)
		}
	}
}

// sum is an amount of money that a text mentions.
type sum struct {
	minor int64
	// cued says that it came after words such as "up to".
	cued, foreign bool
	// bare says that nothing marks it as money, so that it may be an age.
	bare bool
}

// hearBudget returns the text without the words that state a budget. Where it could be read two ways, the
// budget becomes unknown, so that the shopper is asked.
func (w *Wish) hearBudget(text string, shop money.Currency) string {
	text = inDigits(text)
	var sums []sum
	text = budgetPattern.ReplaceAllStringFunc(text, func(match string) string {
		g := budgetPattern.FindStringSubmatch(match)
		low, top := g[3:7], g[7:11]
		if top[1] == "" {
			top = low
		}
		signs := []string{low[0], low[3], top[0], top[3]}
		if g[11] != "" && g[8] != "" && low[0]+low[3] != "" { // "$50 and 30 years old" is no range
			top, g[11] = low, ""
		}
		if g[11] != "" || g[1]+strings.Join(signs, "") == "" && !strings.HasPrefix(match, "between") && !strings.HasPrefix(match, "entre") {
			return match
		}
		if g[2] == "" || g[8] != "" {
			sums = append(sums, readSum(top[1], top[2] != "", signs, shop, g[1]))
		}
		return ";"
	})
	if unlimited := noLimitPattern.ReplaceAllString(text, ";"); unlimited != text && sums == nil {
		w.Budget, w.NoLimit, w.OtherCurrency = 0, true, false
		return unlimited
	}
	sums = prefer(prefer(sums, func(s sum) bool { return !s.bare }), func(s sum) bool { return s.cued })
	if sums = slices.Compact(sums); len(sums) > 0 {
		w.Budget, w.NoLimit, w.OtherCurrency = 0, false, sums[0].foreign
	}
	if len(sums) == 1 && !sums[0].foreign {
		w.Budget = sums[0].minor
	}
	return text
}

// prefer keeps only the better sums, if there are any.
func prefer(sums []sum, better func(sum) bool) []sum {
	if !slices.ContainsFunc(sums, better) {
		return sums
	}
	return slices.DeleteFunc(sums, func(s sum) bool { return !better(s) })
}

func readSum(digits string, thousands bool, signs []string, shop money.Currency, cue string) sum {
	s := sum{cued: cue != "", bare: strings.Join(signs, "") == "" && !moneyCue.MatchString(cue)}
	for _, sign := range signs {
		s.foreign = s.foreign || sign != "" && !slices.Contains(money.Currencies(sign), shop)
	}
	// Nobody states a budget to three decimals, so the mark in 1,000 or 1.000 groups thousands.
	var notation money.Notation
	if at := len(digits) - 4; at > 0 && shop.Decimals() < 3 && strings.ContainsRune(".,", rune(digits[at])) {
		notation.Decimal = '.' + ',' - digits[at]
	}
	if written, err := money.Scan(digits); err == nil {
		if read, err := notation.Amount(written, shop); err == nil {
			s.minor = read.Minor
		}
	}
	if thousands {
		s.minor *= 1000
	}
	return s
}

var wordRun = regexp.MustCompile(`[a-z]+(?:[ -][a-z]+)*`)

// inDigits rewrites "twenty-five" and "ciento cincuenta" as numbers.
func inDigits(text string) string {
	return wordRun.ReplaceAllStringFunc(text, func(run string) string {
		all := strings.FieldsFunc(run, func(r rune) bool { return r == ' ' || r == '-' })
		var out []string
		for i := 0; i < len(all); i++ {
			value, used := spelled(all[i:])
			if used == 0 || used == 1 && (value == 1 || all[i] == "once" || all[i] == "mil" && i == 0) {
				out = append(out, all[i])
				continue
			}
			out, i = append(out, strconv.Itoa(value)), i+used-1
		}
		return strings.Join(out, " ")
	})
}

// spelled reads the number at the start of the words, and says how many it took.
func spelled(all []string) (value, used int) {
	thousands, room := 0, 1000 // each part must be smaller than the last allows, so "twenty and thirty" is two
	for i, word := range all {
		n := numberWords[word]
		switch {
		case word == "hundred" && value < 100:
			value, room = max(value, 1)*100, 100
		case (word == "thousand" || word == "mil") && thousands == 0:
			thousands, value, room = max(value, 1)*1000, 0, 1000
		case n > 0 && n < room:
			if value, room = value+n, 0; n >= 100 {
				room = 100
			} else if n >= 20 && n%10 == 0 {
				room = 10
			}
		case (word == "and" || word == "y") && i > 0 && used == i:
			continue
		default:
			return thousands + value, used
		}
		used = i + 1
	}
	return thousands + value, used
}
