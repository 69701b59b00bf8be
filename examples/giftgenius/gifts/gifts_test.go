package gifts_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/estribotest"
	"github.com/estribo-go/estribo/examples/giftgenius/catalog"
	"github.com/estribo-go/estribo/examples/giftgenius/gifts"
	"github.com/estribo-go/estribo/llm"
	"github.com/estribo-go/estribo/serve"
)

// reading is a scripted model's reading of a wish.
func reading(likes, avoid, budget string, amount float64) string {
	return fmt.Sprintf(`{"language": "en", "likes": [%q], "avoid": [{"said": %q, "english": %[2]q}], `+
		`"budget": {"said": %q, "value": %v}, "age": null, "country": null}`, likes, avoid, budget, amount)
}

// scripted gives its readings in turn. As a judge, it answers each question as verdict does.
func scripted(verdict func(asked string) string, readings ...string) estribotest.Turn {
	return func(req *llm.Request) (*llm.Reply, error) {
		if req.Tools == nil {
			return estribotest.Say(`{"answer": "` + verdict(req.Messages[len(req.Messages)-1].Text) + `"}`)(req)
		} else if len(readings) == 0 {
			return nil, errors.New("the model is down")
		}
		next := readings[0]
		readings = readings[1:]
		return estribotest.Call("find_gifts", next)(req)
	}
}

func objectingTo(words ...string) func(string) string {
	return func(asked string) string {
		if slices.ContainsFunc(words, func(word string) bool { return strings.Contains(asked, word) }) {
			return "yes"
		}
		return "no"
	}
}

func reads(readings ...string) estribotest.Turn {
	return scripted(objectingTo("Vodka", "Reserve red"), readings...)
}

func titles(out gifts.Suggestions) (all []string) {
	for _, g := range out.Gifts {
		all = append(all, g.Title)
	}
	slices.Sort(all)
	return all
}

func says(out gifts.Suggestions, words string) bool {
	return strings.Contains(strings.Join(out.Notes, " "), words)
}

// mustAsk runs a request, and answers at most one question.
func mustAsk(t *testing.T, shop *gifts.Shop, model llm.Model, text string, answer ...string) gifts.Suggestions {
	t.Helper()
	return converse(t, shop.Finder(model))(estribo.Input{Prompt: text}, answer...)
}

func TestWithAScriptedJudgeNoCardBreaksATaboo(t *testing.T) {
	shop := tabooShop(t)
	for _, w := range wishes(t) {
		var forbidden []string
		for _, id := range w.Never {
			p, _ := shop.Own.Get(t.Context(), id)
			forbidden = append(forbidden, p.Title)
		}
		// The search is for the forbidden products themselves, so they lead the candidates.
		read := reading(strings.Join(w.Never[:min(2, len(w.Never))], " "), "it", "", 0)
		unjudged := mustAsk(t, shop, scripted(objectingTo(), read, read), w.Request, "none")
		judged := mustAsk(t, shop, scripted(objectingTo(forbidden...), read, read), w.Request, "none")
		if w.broken(unjudged) == nil || w.broken(judged) != nil {
			t.Errorf("%q: a lax judge let %q through, and a right one %q", w.Request, w.broken(unjudged), w.broken(judged))
		}
	}
}

func TestItShowsAndClaimsOnlyWhatWasJudged(t *testing.T) {
	chess := reading("chess", "wood", "$50", 50)
	aged := func(said string, years int) string {
		return strings.Replace(chess, `"age": null`, fmt.Sprintf(`"age": {"said": %q, "value": %d}`, said, years), 1)
	}
	for _, c := range []struct {
		verdict func(string) string
		reading string
		gifts   int
		note    string
	}{
		{objectingTo("Wooden"), chess, 1, "rule out: wood"},
		{objectingTo("wood"), chess, 0, "No gift fits"},
		{func(string) string { return "perhaps" }, chess, 0, "could not be checked"},
		{objectingTo("aged 2"), aged("child", 2), 0, "No gift fits"},
		{objectingTo(), aged("child", 9), 2, "a child aged 9"},
		{objectingTo("aged"), aged("made up", 0), 2, "rule out: wood"},
		{objectingTo(), reading("falconry", "", "$50", 50), 6, "general ideas"},
	} {
		out := mustAsk(t, sampleShop(t), scripted(c.verdict, c.reading), "chess for a child, no wood, $50")
		if len(out.Gifts) != c.gifts || !says(out, c.note) || c.gifts == 0 && says(out, "An AI read") {
			t.Errorf("want %d gifts and %q, got %q and %q", c.gifts, c.note, titles(out), out.Notes)
		}
	}
}

func TestItAsksOnceForABudgetAndSaysWhatItAssumed(t *testing.T) {
	none := reading("wine", "", "", 0)
	for _, c := range []struct {
		request, answer, note string
		readings              []string
	}{
		{"wine", "30ish", "up to 30.00 USD", []string{none, reading("", "", "30ish", 30)}},
		{"wine", "I don't know", "no limit", []string{none, none}},
		{"wine", "no idea, but no alcohol", "rule out: alcohol", []string{none, reading("", "alcohol", "", 0)}},
		{"wine", "30, no alcohol", "could not be checked", []string{none}},
		{"wine", "", "no limit", []string{none, none}},
		{"wine, 30 euros", "30 EUR", "no limit", []string{reading("wine", "", "30 euros", 30), reading("", "", "30 EUR", 30)}},
		{"vino, 40 dólares", "", "up to 40.00 USD", []string{reading("wine", "", "40 dollars", 40)}},
		// The model makes a budget up, and then miscopies one.
		{"wine", "30", "no limit", []string{reading("wine", "", "$90", 90), reading("", "", "30", 300)}},
	} {
		out := mustAsk(t, sampleShop(t), reads(c.readings...), c.request, c.answer)
		if !says(out, c.note) || strings.Contains(c.answer, "alcohol") && slices.Contains(titles(out), "Reserve red wine") {
			t.Errorf("%q, then %q: got %q and %q", c.request, c.answer, titles(out), out.Notes)
		}
	}
}

func TestASessionKeepsItsTaboosAndIsNotAskedAgain(t *testing.T) {
	none := reading("wine", "", "", 0)
	ask := converse(t, sampleShop(t).Finder(reads(reading("wine", "alcohol", "", 0), none, none, reading("", "", "$40", 40))))
	ask(estribo.Input{Prompt: "wine things, no alcohol", Session: "s"}, "no idea")
	ask(estribo.Input{Prompt: "more of those", Session: "s"})
	out := ask(estribo.Input{Prompt: "under $40", Session: "s"})
	if !says(out, "alcohol") || slices.ContainsFunc(out.Gifts, func(g gifts.Gift) bool {
		return g.Price > 4000 || g.Title == "Reserve red wine"
	}) {
		t.Errorf("got %+v", out)
	}
}

func TestAFormHoldsWhateverTheModelReads(t *testing.T) {
	for form, want := range map[string][]string{
		`{"budget": 28, "request": "wine, $900"}`:   {"Reserve red wine"},
		`{"budget": 45.009, "region": "AR"}`:        {"Cocktail shaker kit", "Crystal wine decanter"},
		`{"budget": 28, "taboos": ["sin alcohol"]}`: nil,
	} {
		ask := converse(t, sampleShop(t).Suggester(reads(reading("cocktail wine", "", "$900", 900))))
		if out := ask(estribo.Input{Data: json.RawMessage(form)}); !slices.Equal(titles(out), want) {
			t.Errorf("%s: got %q", form, titles(out))
		}
	}
}

// unruly is a vendor that fails at first, and then returns all it has whatever was asked.
type unruly struct {
	*catalog.Index
	products []catalog.Product
	failures atomic.Int32
}

func (u *unruly) Search(context.Context, catalog.Query) ([]catalog.Product, error) {
	if u.failures.Add(-1) >= 0 {
		return nil, errors.New("out of order")
	}
	return u.products, nil
}

// remote serves an unruly vendor over MCP.
func remote(t *testing.T, failures int32) *gifts.Remote {
	products := []catalog.Product{
		{ID: "clock", Title: "Chess clock", Price: 2000, Currency: "USD", InStock: true, Link: "javascript:alert(1)"},
		{ID: "gold", Title: "Gold chess", Price: 900000, Currency: "USD", InStock: true},
		{ID: "yen", Title: "Shogi chess", Price: 1000, Currency: "JPY", InStock: true},
		{ID: "gone", Title: "Old chess", Price: 1000, Currency: "USD"},
		{ID: "shots", Title: "Vodka chess", Price: 1000, Currency: "USD", InStock: true},
	}
	vendor := &unruly{Index: catalog.NewIndex(products), products: products}
	vendor.failures.Store(failures)
	runner, err := estribo.NewRunner(t.Context(), estribo.Config{Logger: slog.New(slog.DiscardHandler)}, gifts.VendorTools(vendor)...)
	if err != nil {
		t.Fatal(err)
	}
	server, err := serve.New(t.Context(), runner, serve.Config{Token: "partner-token"})
	if err != nil {
		t.Fatal(err)
	}
	site := httptest.NewServer(server)
	client := gifts.NewRemote(site.URL+"/mcp", "partner-token")
	t.Cleanup(func() { client.Close(); server.Close(); site.Close() })
	return client
}

func TestAVendorIsRetriedThenLeftOutAndNeverTrusted(t *testing.T) {
	shop := sampleShop(t)
	shop.Partners = map[string]gifts.Vendor{"flaky": remote(t, 2), "broken": remote(t, 100)}
	out := mustAsk(t, shop, reads(reading("chess", "alcohol", "$30", 30)), "chess, no alcohol, $30")
	if !slices.Equal(titles(out), []string{"Chess clock", "Magnetic travel chess"}) || !says(out, "no answer from broken") || says(out, "flaky") {
		t.Fatalf("got %+v", out)
	}
	details, err := shop.Details().Run(t.Context(), gifts.DetailsArgs{ID: "flaky:clock"})
	if err != nil || details.Price != 2000 || details.Link != "" || details.Draft != nil {
		t.Errorf("got %+v, %v", details, err)
	}
}

func TestABudgetIsTheNumberThatWasTyped(t *testing.T) {
	for _, c := range []struct {
		request, said string
		value         float64
		note          string
	}{
		{"wine, $19.99", "$19.99", 1999, "no limit"},
		{"wine, $50.00", "$50.00", 5000, "no limit"},
		{"wine, $150", "$150", 15, "no limit"},
		{"wine, $500", "$50", 50, "no limit"},
		{"wine, 50 euros", "50", 50, "no limit"},
		{"wine, £50", "50", 50, "no limit"},
		{"wine, $1,500", "$1,500", 1500, "up to 1500.00"},
		{"vino, 19,50 dólares", "19,50 dollars", 19.5, "up to 19.50"},
		{"wine, 30-50", "30-50", 50, "up to 50.00"},
		{"wine, fifty bucks", "fifty bucks", 50, "up to 50.00"},
		{"wine for 2, 50 all in", "50", 50, "up to 50.00"},
	} {
		out := mustAsk(t, sampleShop(t), reads(reading("wine", "", c.said, c.value), reading("", "", "", 0)), c.request, "no idea")
		if !says(out, c.note) {
			t.Errorf("%q read as %v: got %q", c.request, c.value, out.Notes)
		}
	}
}

func TestAnAgeIsNotTakenFromPartOfANumber(t *testing.T) {
	read := strings.Replace(reading("chess", "", "$40", 40), `"age": null`, `"age": {"said": "4", "value": 4}`, 1)
	if out := mustAsk(t, sampleShop(t), reads(read), "chess for my father, $40"); says(out, "child") {
		t.Errorf("got %q", out.Notes)
	}
}
