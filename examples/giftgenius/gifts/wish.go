package gifts

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/examples/giftgenius/money"
	"github.com/estribo-go/estribo/examples/giftgenius/words"
	"github.com/estribo-go/estribo/llm"
)

// reading is what the model makes of the shopper's words: the arguments of find_gifts.
type reading struct {
	Language string          `json:"language"`
	Likes    []string        `json:"likes"`
	Avoid    []taboo         `json:"avoid"`
	Budget   quoted[float64] `json:"budget"`
	Age      quoted[int]     `json:"age"`
	Country  quoted[string]  `json:"country"`
}

// quoted counts only if the shopper did say it: a small model fills in whatever it can.
type quoted[T any] struct {
	Said  string
	Value T
}

// taboo is judged in English, which a small model knows best, and named to the shopper as it was said.
type taboo struct {
	Said    string `json:"said"`
	English string `json:"english"`
}

// The schema is written out since the tool gives it to the model too, to read an answer.
const readingSchema = `{"type": "object", "required": ["language", "likes", "avoid", "budget", "age", "country"],
	"properties": {
	"language": {"enum": ["en", "es"], "description": "The shopper's language."},
	"likes": {"type": "array", "maxItems": 4, "description": "What the person likes.",
		"items": {"type": "string", "maxLength": 24}},
	"avoid": {"type": "array", "maxItems": 8, "description": "What the gift must not be or contain.",
		"items": {"type": "object", "required": ["said", "english"], "properties": {
			"said": {"type": "string", "maxLength": 40, "description": "The shopper's word for it."},
			"english": {"type": "string", "maxLength": 40, "description": "The thing, in English."}}}},
	"budget": {"type": ["object", "null"], "description": "The most to spend now, or null.", ` + said + `"number"}}},
	"age": {"type": ["object", "null"], "description": "The person's age in years, or null.", ` + said + `"integer"}}},
	"country": {"type": ["object", "null"], "description": "The ISO code of where to ship, or null.", ` + said + `"string"}}}}}`

const said = `"required": ["said", "value"], "properties": {
	"said": {"type": "string", "maxLength": 24, "description": "The shopper's words."},
	"value": {"description": "What they mean.", "type": `

// wish is what code holds every gift to. The model can neither see nor set it, and in a session it carries over.
type wish struct {
	Language string
	Likes    []string
	Taboos   []taboo
	// Budget is in minor units, and 0 if there is none. Foreign says that one was given in another currency.
	Budget  int64
	Foreign bool
	Age     *int
	Region  string
	// Served says that the session has had an answer, and so its one question.
	Served bool
}

const knownWish = estribo.State[wish]("wish")

// Form is the input of suggest_gifts.
type Form struct {
	Request      string   `json:"request,omitempty" description:"What the user asked for, in their own words."`
	Age          *int     `json:"age,omitempty" min:"0" max:"120" description:"The recipient's age in years."`
	Relationship string   `json:"relationship_type,omitempty" max:"60" description:"Who the recipient is to the user."`
	Budget       float64  `json:"budget,omitempty" min:"0.01" max:"1000000000" description:"The most that one gift may cost, in whole units such as dollars. Leave it out if the user has not said."`
	Currency     string   `json:"currency,omitempty" pattern:"^[A-Z]{3}$" description:"The ISO 4217 code of the budget's currency, if the user named one."`
	Interests    []string `json:"interests,omitempty" max:"20" description:"What the recipient likes, in the user's words."`
	Occasion     string   `json:"occasion,omitempty" max:"100" description:"The reason for the gift, such as a birthday."`
	Taboos       []string `json:"taboos,omitempty" max:"8" description:"What the gift must not be or contain, such as alcohol."`
	Region       string   `json:"region,omitempty" pattern:"^[A-Z]{2}$" description:"The ISO 3166 code of the country to ship to."`
	Language     string   `json:"language,omitempty" enum:"en,es" description:"The language that the user writes in."`
}

// understand makes the wish. If that lacks a budget it returns a question, which pauses the run; once the shopper
// answers, the tool is called again.
func (s *Shop) understand(ctx context.Context, r reading) (wish, error) {
	call := estribo.CallFrom(ctx)
	w, err := knownWish.Get(ctx)
	var form Form
	if err == nil && call.Data != nil {
		err = json.Unmarshal(call.Data, &form)
	}
	if err != nil {
		return w, err
	}
	if w.Language = cmp.Or(form.Language, r.Language); len(r.Likes) > 0 {
		w.Likes = nil
	}
	s.hear(&w, r, call.Prompt+form.Request+"\n"+strings.Join(form.Taboos, "\n"))
	// What a form states needs no reading, and holds whatever the model made of it.
	for _, said := range form.Taboos {
		if !slices.ContainsFunc(w.Taboos, func(t taboo) bool { return strings.EqualFold(t.Said, said) }) {
			w.forbid(taboo{said, fmt.Sprintf("what the taboo %q rules out", said)}) // it may begin with "no"
		}
	}
	if w.Age, w.Region = cmp.Or(form.Age, w.Age), cmp.Or(form.Region, w.Region); form.Budget > 0 {
		s.setBudget(&w, form.Budget, form.Currency)
	}
	switch {
	case call.Question != nil:
		answer := clip(call.Answer, maxRequest)
		if r, err = s.read(ctx, call.Model, answer); err != nil {
			err = errors.Join(errUnread, err)
		}
		s.hear(&w, r, answer)
	case w.Budget == 0 && !w.Served && call.ID == "c1": // a second call follows a question that was declined
		err = &estribo.Question{Text: s.question(&w)}
	}
	return w, err
}

var errUnread = errors.New("the answer could not be read")

// read has the model read an answer as it read the request, under the same prompt, which a server has in its cache.
func (s *Shop) read(ctx context.Context, model llm.Model, answer string) (r reading, err error) {
	reply, err := model.Generate(ctx, &llm.Request{
		Messages: []llm.Message{{Role: llm.RoleSystem, Text: s.instructions()}, {Role: llm.RoleUser, Text: "Budget: " + answer}},
		Tools:    []llm.Tool{{Name: findGifts, Description: findDescription, Input: json.RawMessage(readingSchema)}},
		Choice:   findGifts,
	})
	if err != nil || len(reply.Message.Calls) == 0 {
		return r, cmp.Or(err, errors.New("the model made no call"))
	}
	return r, json.Unmarshal([]byte(reply.Message.Calls[0].Arguments), &r)
}

// hear adds a reading of a text to the wish. Taboos only grow, and the rest counts only if the text has it.
func (s *Shop) hear(w *wish, r reading, text string) {
	if w.Likes = append(w.Likes, r.Likes...); quotes(text, r.Age.Said) {
		w.Age = &r.Age.Value
	}
	if code := r.Country.Value; len(code) == 2 && quotes(text, r.Country.Said) {
		w.Region = strings.ToUpper(code)
	}
	for _, t := range r.Avoid {
		if !quotes(text, t.Said) {
			t.Said = t.English
		}
		w.forbid(t)
	}
	if said, ok := typed(text, r.Budget); ok && r.Budget.Value > 0 && r.Budget.Value <= 1e9 {
		s.setBudget(w, r.Budget.Value, said)
	}
}

var digits = regexp.MustCompile(`\d+`)

// quotes lets a word go on, as "30" does in "30ish", but not a number.
func quotes(text, part string) bool {
	part = strings.Join(words.Split(part), " ")
	if strings.TrimRight(part, "0123456789") != part {
		text = digits.ReplaceAllString(text, "$0 ")
		part += " "
	}
	return part != "" && strings.Contains(" "+strings.Join(words.Split(text), " ")+" ", " "+part)
}

// number matches one with the word or the sign on either side of it.
var number = regexp.MustCompile(`(\pL*\p{Sc} ?|\b[A-Z]{3} ?)?(\d{1,3}(?:[ \x{a0}\x{202f}]\d{3})+\b|\d+(?:[.,]\d+)*)( ?\p{Sc}| ?\pL+)?`)

// typed holds an amount to the digits in the text, and returns it with its unit, which the model may have left out or
// translated. One that was spelt out is left to the model.
func typed(text string, b quoted[float64]) (said string, ok bool) {
	if !strings.ContainsAny(b.Said, "0123456789") {
		return b.Said, quotes(text, b.Said)
	}
	for _, found := range number.FindAllStringSubmatch(text, -1) {
		written, _ := money.Scan(found[2]) // it is a bare number
		for _, mark := range []byte(".,") {
			amount, err := money.Notation{Decimal: mark}.Amount(written, money.USD)
			if err == nil && amount.Minor == int64(math.Round(b.Value*100)) {
				said, ok = b.Said+" "+found[0], true
			}
		}
	}
	return said, ok
}

func (w *wish) forbid(t taboo) {
	if t.English != "" && !slices.ContainsFunc(w.Taboos, func(known taboo) bool { return strings.EqualFold(known.English, t.English) }) {
		w.Taboos = append(w.Taboos, t)
	}
}

var currencySign = regexp.MustCompile(`\pL*\p{Sc}|\pL{4,}|\b(?:[A-Z]{3}|usd|eur|gbp|mxn|yen)\b`)

// setBudget converts no money: a budget in another currency is none.
func (s *Shop) setBudget(w *wish, amount float64, said string) {
	w.Budget = max(1, int64(amount*math.Pow10(s.Currency.Decimals())+1e-4))
	if w.Foreign = slices.ContainsFunc(currencySign.FindAllString(said, -1), func(sign string) bool {
		named := money.Currencies(sign)
		return named != nil && !slices.Contains(named, s.Currency)
	}); w.Foreign {
		w.Budget = 0
	}
}

func (s *Shop) question(w *wish) string {
	say := phrasesIn(w.Language)
	if w.Foreign {
		return fmt.Sprintf(say.askInCurrency, s.Currency)
	}
	return fmt.Sprintf(say.askBudget, s.Currency)
}
