package gifts

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/examples/giftgenius/catalog"
	"github.com/estribo-go/estribo/examples/giftgenius/checkout"
	"github.com/estribo-go/estribo/examples/giftgenius/money"
	"github.com/estribo-go/estribo/examples/giftgenius/wish"
	"github.com/estribo-go/estribo/examples/giftgenius/words"
)

// Suggestions is the agent's output.
type Suggestions struct {
	Gifts []Gift `json:"gifts" max:"7"`
	// Notes says what the shopper should know, such as that few gifts fit or that a vendor was left out.
	Notes    []string `json:"notes,omitempty"`
	Language string   `json:"language" enum:"en,es"`
}

// Gift is one suggestion. Only Score and Reason can come from the model.
type Gift struct {
	ID       string          `json:"id"`
	Title    string          `json:"title"`
	Score    float64         `json:"score" min:"0" max:"1"`
	Price    int64           `json:"price" description:"In minor units, such as cents."`
	Currency money.Currency  `json:"currency"`
	Display  string          `json:"display_price" description:"The price as the user should see it."`
	Reason   string          `json:"reason"`
	Link     string          `json:"link,omitempty"`
	Draft    *checkout.Draft `json:"draft,omitempty" description:"The arguments of create_checkout_session. A gift with none is bought at its link."`
}

type presentArgs struct {
	Picks []pick `json:"picks" description:"The best gifts: 3 to 7, or all there are if fewer fit."`
}

type pick struct {
	ID     string  `json:"id" description:"The id of a gift that search_gifts returned."`
	Score  float64 `json:"score" min:"0" max:"1" description:"How well it suits the person, from 0 to 1."`
	Reason string  `json:"reason" max:"140" description:"Why, in one sentence in the shopper's language, with no price."`
}

const fewest, most = 3, 7

func (s *Shop) presentTool() *estribo.Func[presentArgs, Suggestions] {
	return &estribo.Func[presentArgs, Suggestions]{
		Name:        "present_gifts",
		Description: "Shows the best gifts to the shopper, and ends the task. Use it last, once search_gifts has found gifts.",
		Effect:      estribo.ReadOnly,
		Final:       true,
		Requires:    []string{"search_gifts"},
		Grounded:    []estribo.Grounded{{Path: "picks[].id", From: "search_gifts.id"}},
		Run:         s.present,
	}
}

// present drops the picks that do not fit, and makes up a short list from what the searches found.
func (s *Shop) present(ctx context.Context, args presentArgs) (Suggestions, error) {
	v, err := s.visit(ctx)
	if err != nil {
		return Suggestions{}, err
	}
	out := Suggestions{Gifts: []Gift{}, Language: cmp.Or(v.Wish.Language, "en")}
	slices.SortStableFunc(args.Picks, func(a, b pick) int { return cmp.Compare(b.Score, a.Score) })
	offer := func(choice pick) {
		if len(out.Gifts) == most || slices.ContainsFunc(out.Gifts, func(g Gift) bool { return g.ID == choice.ID }) {
			return
		}
		if p := s.lookUp(ctx, v, choice.ID); s.fit(&v.Wish, p) == nil {
			out.Gifts = append(out.Gifts, Gift{
				ID: p.ID, Title: p.Title, Price: p.Price, Currency: p.Currency, Display: p.Amount().String(), Link: p.Link, Draft: s.draft(p),
				Score: choice.Score, Reason: reason(choice.Reason, p, &v.Wish),
			})
		}
	}
	for _, choice := range args.Picks {
		offer(choice)
	}
	for _, id := range v.Found {
		if len(out.Gifts) < fewest {
			offer(pick{ID: id}) // with a score of 0, since the model did not choose it
		}
	}
	out.Notes = s.notes(v, len(out.Gifts))
	return out, nil
}

var priceOrLink = regexp.MustCompile(`(?i)[$€£¥]|\d[.,]\d\d\b|\d ?(usd|eur|gbp|d[oó]l|euro|peso|pound|buck)|https?:|www\.`)

// reason keeps the model's words, unless they state a price or a link, or are in the wrong language.
func reason(written string, p *catalog.Product, w *wish.Wish) string {
	written = catalog.Tidy(written)
	language := wish.Language(written)
	if strings.Contains(written, " ") && !priceOrLink.MatchString(written) && (language == "" || w.Language == "" || language == w.Language) {
		return written
	}
	terms := words.Terms(p.Text())
	matched := slices.DeleteFunc(slices.Clone(w.Interests), func(word string) bool { return !slices.Contains(terms, words.Stem(word)) })
	if len(matched) == 0 {
		return phrasesIn(w.Language).fits
	}
	return fmt.Sprintf(phrasesIn(w.Language).matches, strings.Join(matched, ", "))
}

func (s *Shop) notes(v *visit, gifts int) (notes []string) {
	say := phrasesIn(v.Wish.Language)
	switch {
	case gifts == 0:
		notes = append(notes, say.noneFit)
	case gifts < fewest:
		notes = append(notes, fmt.Sprintf(say.fewFit, gifts))
	}
	if v.General && gifts > 0 {
		notes = append(notes, say.general)
	}
	if !v.Wish.NoLimit {
		notes = append(notes, fmt.Sprintf(say.budget, money.Amount{Minor: v.Wish.Budget, Currency: s.Currency}))
	}
	if len(v.Wish.Taboos) > 0 {
		notes = append(notes, fmt.Sprintf(say.avoided, strings.Join(v.Wish.Taboos, ", ")))
	}
	for _, name := range v.Down {
		notes = append(notes, fmt.Sprintf(say.vendorDown, cmp.Or(name, say.ownCatalog)))
	}
	if s.Sample {
		notes = append(notes, say.sample)
	}
	return notes
}
