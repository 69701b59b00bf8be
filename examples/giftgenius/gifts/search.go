package gifts

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/examples/giftgenius/catalog"
	"github.com/estribo-go/estribo/examples/giftgenius/wish"
)

// The search has no budget argument: a model cannot get wrong what it is not asked for.
type searchArgs struct {
	Query string `json:"query" max:"60" description:"A few words for what the person likes, such as: coffee hiking."`
}

type searchResult struct {
	Gifts []candidate `json:"gifts"`
	Note  string      `json:"note,omitempty"`
}

type candidate struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	Price string `json:"price"`
	About string `json:"about,omitempty"`
}

const perSearch = 8

func (s *Shop) searchTool() *estribo.Func[searchArgs, searchResult] {
	return &estribo.Func[searchArgs, searchResult]{
		Name:        "search_gifts",
		Description: "Searches every vendor for gifts within the shopper's budget. Use it first, and once more only to try other words.",
		Effect:      estribo.ReadOnly,
		MaxCalls:    2,
		Run:         s.search,
	}
}

func (s *Shop) search(ctx context.Context, args searchArgs) (result searchResult, err error) {
	v, err := s.visit(ctx)
	if err == nil {
		err = s.complete(ctx, v)
	}
	if err != nil {
		return result, err
	}
	// The shopper's own words are searched too, so that a poor query from the model costs nothing.
	var lists [][]catalog.Product
	for _, keywords := range [][]string{v.Wish.Interests, wish.Keywords(args.Query)} {
		if len(keywords) > 0 {
			lists = append(lists, s.searchVendors(ctx, v, keywords)...)
		}
	}
	found := interleave(lists)
	if len(found) == 0 && len(v.Found) == 0 {
		found, v.General = interleave(s.searchVendors(ctx, v, nil)), true
		result.Note = "Nothing matched these words. These gifts only fit the budget."
	}
	result.Gifts = []candidate{}
	for _, p := range found {
		result.Gifts = append(result.Gifts, candidate{ID: p.ID, Title: p.Title, Price: p.Amount().String(), About: clip(p.Description, 160)})
		if !slices.Contains(v.Found, p.ID) {
			v.Found = append(v.Found, p.ID)
		}
	}
	if len(v.Found) == 0 {
		result.Note = "No gift fits the shopper's limits. Call present_gifts with no picks."
	}
	return result, currentVisit.Set(ctx, *v)
}

// interleave takes the best of each list, then the second best, and so on.
func interleave(lists [][]catalog.Product) (merged []catalog.Product) {
	for rank := range perSearch {
		for _, list := range lists {
			if rank < len(list) && len(merged) < perSearch && !slices.ContainsFunc(merged, func(p catalog.Product) bool { return p.ID == list[rank].ID }) {
				merged = append(merged, list[rank])
			}
		}
	}
	return merged
}

func clip(text string, length int) string {
	if runes := []rune(text); len(runes) > length {
		return strings.TrimSpace(string(runes[:length-1])) + "…"
	}
	return text
}

type filterArgs struct {
	IDs    []string `json:"ids" min:"1" description:"The ids of gifts that search_gifts returned."`
	Region string   `json:"region,omitempty" pattern:"^[A-Z]{2}$" description:"The ISO 3166 code of the country to ship to, if the shopper named one."`
	Taboos []string `json:"taboos,omitempty" max:"5" pattern:"^.{1,24}$" description:"Single words for what the shopper wants to avoid, in the language of the gifts' titles."`
}

type filterResult struct {
	Fit     []string          `json:"fit"`
	Removed map[string]string `json:"removed,omitempty"`
}

func (s *Shop) filterTool() *estribo.Func[filterArgs, filterResult] {
	return &estribo.Func[filterArgs, filterResult]{
		Name:        "filter_gifts_by_constraints",
		Description: "Checks gifts for stock, region and taboos. Use it after search_gifts, when the shopper names a country or things to avoid.",
		Effect:      estribo.ReadOnly,
		Requires:    []string{"search_gifts"},
		Grounded:    []estribo.Grounded{{Path: "ids[]", From: "search_gifts.id"}},
		MaxCalls:    1,
		Run:         s.filter,
	}
}

// filter lets the model add the constraints that it has understood and code has not. It cannot lift any.
func (s *Shop) filter(ctx context.Context, args filterArgs) (filterResult, error) {
	result := filterResult{Fit: []string{}, Removed: map[string]string{}}
	v, err := s.visit(ctx)
	if err != nil {
		return result, err
	}
	v.Wish.Region = cmp.Or(v.Wish.Region, args.Region)
	for _, taboo := range args.Taboos {
		v.Wish.ForbidUnlessLiked(taboo)
	}
	for _, id := range args.IDs {
		if err := s.fit(&v.Wish, s.lookUp(ctx, v, id)); err != nil {
			result.Removed[id] = err.Error()
		} else {
			result.Fit = append(result.Fit, id)
		}
	}
	return result, currentVisit.Set(ctx, *v)
}
