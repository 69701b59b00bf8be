package wish

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/estribo-go/estribo/examples/giftgenius/words"
)

var (
	sentenceEnd = regexp.MustCompile(`[.;!?\n()]|\b(?:but|pero|though|although|aunque|because|porque|sino|instead)\b`)
	// These name the taboo before the word that makes it one.
	freeOf       = regexp.MustCompile(`\b([a-z]+)[ -](?:free|allergy|allergies|intolerant|intolerance)\b`)
	isOut        = regexp.MustCompile(`^(.*?)\b(?:(?:is|are) (?:out|banned|forbidden|taboo|off[ -]limits|a no|not (?:ok|okay|allowed|an option|welcome))|(?:esta |estan )?prohibid[oa]s?|no)\s*$`)
	allBut       = regexp.MustCompile(`\b(?:anything|everything) (?:but|other than)\b`)
	contractions = strings.NewReplacer("can't", "not", "won't", "not", "n't", " not")
	// These sound like a refusal and are none.
	harmless = regexp.MustCompile(`\b(?:(?:do not|don't|dont) know|not sure|no idea|no se|ni idea|no taboos?|sin tabues|not only|no solo|(?:can't|cannot) (?:live without|get enough of|stop))\b`)
)

// likesAndDislikes sorts the words of a folded text that carry meaning. A refusal reaches to the end of its
// sentence, or to a word such as "likes": where that is too far, the shopper sees fewer gifts, and never
// one that was refused.
func likesAndDislikes(text string) (liked []string, refused [][]string) {
	text = freeOf.ReplaceAllString(harmless.ReplaceAllString(text, ";"), "; no $1;")
	for _, sentence := range sentenceEnd.Split(allBut.ReplaceAllString(text, "no"), -1) {
		refusing := false
		for clause := range strings.SplitSeq(sentence, ",") {
			all := words.Split(contractions.Replace(isOut.ReplaceAllString(clause, "no $1")))
			var phrase []string
			// In "does not like", the liking is part of the refusal.
			justRefused := false
			for i, word := range all {
				switch {
				case in(refusals, word):
					refusing, justRefused = true, true
				case in(likings, word):
					refusing = refusing && justRefused
				case in(diets, word):
					refused = append(refused, []string{word})
				case in(" for para ", word) && len(phrase) > 0 && i+1 < len(all) && in(" a an my un una mi ", all[i+1]):
					refusing = false // "no candles for my gardening aunt"
				case in(" or nor and o y e u ", word):
					refused, phrase = append(refused, phrase), nil
				case !meaningful(word):
				case refusing:
					phrase, justRefused = append(phrase, word), false
				default:
					liked = append(liked, word)
				}
			}
			refused = append(refused, phrase)
		}
	}
	return liked, slices.DeleteFunc(refused, func(phrase []string) bool { return len(phrase) == 0 })
}

func meaningful(word string) bool {
	return len(word) > 1 && len(word) < 40 && !unicode.IsDigit(rune(word[0])) &&
		!in(englishFiller, word) && !in(spanishFiller, word) && !in(people, word)
}
