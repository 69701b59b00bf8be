package wish_test

import (
	"slices"
	"testing"

	"github.com/estribo-go/estribo/examples/giftgenius/wish"
)

func hear(text string) *wish.Wish {
	w := new(wish.Wish)
	w.Hear(text, "USD")
	return w
}

func TestTheBudgetIsReadOrLeftUnknown(t *testing.T) {
	for text, want := range map[string]int64{
		"up to $50, birthday":                           5000,
		"amigo de 30 años, 100 dólares":                 10000,
		"for a 30-year-old, 19.99 USD":                  1999,
		"$20-40":                                        4000,
		"20 to 40 dollars":                              4000,
		"between 20 and 40":                             4000,
		"between twenty and thirty bucks":               3000,
		"at least $10 and under $35":                    3500,
		"I don't want to spend more than 60":            6000,
		"nothing over $25":                              2500,
		"no quiero gastar más de 40":                    4000,
		"ciento cincuenta dólares":                      15000,
		"treinta y cinco dólares":                       3500,
		"a hundred dollars":                             10000,
		"hasta 1.000 dólares":                           100000,
		"$1,200":                                        120000,
		"2 mil dólares":                                 200000,
		"he has a $500 console; my budget is $30":       3000,
		"$50 and 30 years old":                          5000,
		"a kid under 10, $25":                           2500,
		"a kid under 5 who likes robots, up to $25":     2500,
		"$40 for 2 people":                              4000,
		"50$":                                           5000,
		"a kid under 10 years old":                      0,
		"for my 40th, she is 30":                        0,
		"he paid $500 for a console and $30 for a game": 0,
		"more than $50":                                 0,
		"hasta 50 euros":                                0,
		"500 pesos":                                     0,
	} {
		if got := hear(text).Budget; got != want {
			t.Errorf("%q: budget %d, want %d", text, got, want)
		}
	}
	if !hear("£20").OtherCurrency || !hear("no budget limit").NoLimit || hear("no limit, well, $30").NoLimit {
		t.Error("another currency, or the lack of a limit, was misread")
	}
}

func TestAnAnswerMayBeABareNumber(t *testing.T) {
	for text, want := range map[string]int64{"40": 4000, "cuarenta": 4000, "12,50": 1250, "30, and no wine": 3000, "30 years": 0, "30 euros": 0} {
		var w wish.Wish
		if w.HearAnswer(text, "USD"); w.Budget != want {
			t.Errorf("%q: budget %d, want %d", text, w.Budget, want)
		}
	}
}

func TestTaboos(t *testing.T) {
	for _, c := range []struct{ text, banned, allowed string }{
		{"loves cooking, no alcohol", "Red Wine", "Cooking apron"},
		{"no alcohol for health reasons", "Cerveza artesanal", "Tea"},
		{"no candles, mugs or socks; likes tea", "Wool SOCK", "Green tea"},
		{"she doesn’t like candles but loves tea", "Candle", "Tea"},
		{"hates coffee and loves tea", "Café molido", "Tea"},
		{"doesn't like or enjoy puzzles", "Puzzle", "Tea"},
		{"he doesn't drink", "Whisky stones", "Tea"},
		{"something alcohol-free for a gardener", "Gin", "Garden kit"},
		{"she has a nut allergy and likes chocolate", "Hazelnut bar", "Chocolate"},
		{"leather is out", "Cartera de cuero", "Canvas bag"},
		{"anything but candles", "Candle", "Tea"},
		{"likes board games, but no video games", "Video game pad", "Board game"},
		{"no candles for my gardening aunt", "Candles", "Garden kit"},
		{"likes wine, no alcohol", "Wine", "Tea"},
		{"I don't know, maybe books. She is vegan", "Leather bookmark", "Books"},
		{"no more than $20 for tea, without sugar", "Fudge", "Tea"},
		{"sin alcohol, le gusta el café", "Vino tinto", "Café"},
		{"no le gustan las velas ni los perfumes", "Cologne", "Té"},
		{"alérgica a los frutos secos", "Almendras", "Té"},
		{"velas no, le encanta leer", "Scented candle", "Luz para leer"},
		{"cualquier cosa menos flores", "Flor seca", "Té"},
	} {
		if w := hear(c.text); w.Breaks(c.banned) == "" || w.Breaks(c.allowed) != "" {
			t.Errorf("%q: the taboos %q must rule out %q and allow %q", c.text, w.Taboos, c.banned, c.allowed)
		}
	}
}

func TestInterestsRegionAndLanguage(t *testing.T) {
	w := hear("Un regalo para mi hermana, vive en Estados Unidos y le gusta la fotografía, hasta $30")
	if !slices.Equal(w.Interests, []string{"fotografia"}) || w.Region != "US" || w.Language != "es" {
		t.Errorf("got %+v", w)
	}
	w = hear("a friend who is in love with tea, ship to the UK please")
	if !slices.Equal(w.Interests, []string{"tea"}) || w.Region != "GB" || w.Language != "en" {
		t.Errorf("got %+v", w)
	}
}

func FuzzHear(f *testing.F) {
	f.Add("no más de mil y un $1.000k, sin alcohol, vive en España")
	f.Fuzz(func(t *testing.T, text string) {
		if w := hear(text); w.Budget < 0 || w.NoLimit && w.Budget != 0 {
			t.Errorf("got %+v", w)
		}
	})
}
