package catalog

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"

	"github.com/estribo-go/estribo/examples/giftgenius/money"
	"github.com/estribo-go/estribo/examples/giftgenius/words"
)

// Query is a search for products in stock.
type Query struct {
	Words    string         `json:"words,omitempty" max:"2000" description:"What to look for. Without any, the products nearest to max_price are returned."`
	Without  []string       `json:"without,omitempty" max:"2000" description:"Words that must not occur in a product."`
	MaxPrice int64          `json:"max_price,omitempty" min:"0" description:"The highest price, in minor units."`
	Currency money.Currency `json:"currency,omitempty" pattern:"^[A-Z]{3}$" description:"The ISO 4217 code of the currency that prices must be in."`
	Region   string         `json:"region,omitempty" pattern:"^[A-Z]{2}$" description:"The ISO 3166 code of the country to ship to."`
	Limit    int            `json:"limit,omitempty" min:"1" max:"50" description:"How many products to return. The default is 10."`
}

// Index is a full-text search over a catalogue, in SQLite's FTS5. It is safe for concurrent use.
type Index struct {
	products []Product
	byID     map[string]int

	mu sync.Mutex
	db *sqlite3.Conn
	// entries are in order of falling price, and each one's position is its rowid: a budget is a range of rows.
	entries   []entry
	frequency map[string]int
}

// entry holds a product's terms, each between spaces.
type entry struct {
	*Product
	terms string
}

// NewIndex returns an index, which is built in memory at the first search.
func NewIndex(products []Product) *Index {
	x := &Index{products: products, byID: make(map[string]int, len(products))}
	for i, p := range products {
		x.byID[p.ID] = i
	}
	for i, p := range products {
		for _, v := range p.Variants {
			if _, taken := x.byID[v.ID]; !taken {
				x.byID[v.ID] = i
			}
		}
	}
	return x
}

// Get returns a product by its id, or nil. Given a variant's id, it returns the product as that variant.
func (x *Index) Get(_ context.Context, id string) (*Product, error) {
	i, ok := x.byID[id]
	if !ok {
		return nil, nil
	}
	p := x.products[i]
	if at := slices.IndexFunc(p.Variants, func(v Variant) bool { return v.ID == id }); id != p.ID {
		v := p.Variants[at]
		p.ID, p.Price, p.InStock = v.ID, v.Price, v.InStock
		p.Variants = slices.Concat([]Variant{v}, p.Variants[:at], p.Variants[at+1:])
	}
	return &p, nil
}

// Close frees the index.
func (x *Index) Close() error {
	x.mu.Lock()
	defer x.mu.Unlock()
	db := x.db
	x.db = nil
	return db.Close()
}

func (x *Index) build() (err error) {
	db, err := sqlite3.OpenContext(sqlite3.WithMaxMemory(context.Background(), 1<<30), ":memory:")
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, db.Close())
		}
	}()
	if err := fts5.Register(db); err != nil {
		return err
	}
	// Package words has made the terms, so SQLite need only split them at spaces. Small pages let it skip to
	// the first affordable row, where in a large one it would read every row before.
	if err := db.Exec(`CREATE VIRTUAL TABLE terms USING fts5(body, content='', columnsize=0, detail=none, tokenize=ascii);
		INSERT INTO terms(terms, rank) VALUES ('pgsz', 128); BEGIN`); err != nil {
		return err
	}
	insert, _, err := db.Prepare(`INSERT INTO terms(rowid, body) VALUES (?, ?)`)
	if err != nil {
		return err
	}
	defer insert.Close()
	x.analyse()
	for i, e := range x.entries {
		if err := cmp.Or(insert.BindInt(1, i), insert.BindText(2, e.terms), insert.Exec()); err != nil {
			return err
		}
	}
	if err = db.Exec(`COMMIT; INSERT INTO terms(terms) VALUES ('optimize')`); err == nil {
		x.db = db
	}
	return err
}

// No word can hold these signs.
const (
	// everything is a term that every entry has, for a search with no words.
	everything = "§"
	// inTitle marks a second copy of a title's terms, which is much quicker to find than a term in a column.
	inTitle = "¶"
)

func titled(terms []string) []string {
	marked := make([]string, len(terms))
	for i, term := range terms {
		marked[i] = inTitle + term
	}
	return marked
}

func (x *Index) analyse() {
	x.entries, x.frequency = nil, map[string]int{}
	for i := range x.products {
		if p := &x.products[i]; p.InStock {
			terms := slices.Concat(words.Terms(p.Text()), titled(words.Terms(p.Title)), []string{everything})
			for _, term := range terms {
				x.frequency[term]++
			}
			x.entries = append(x.entries, entry{p, " " + strings.Join(terms, " ") + " "})
		}
	}
	slices.SortStableFunc(x.entries, func(a, b entry) int { return cmp.Compare(b.Price, a.Price) })
}

// quoted makes phrases of terms, so that none is taken for an operator. A term never holds a quote.
func quoted(terms []string, operator string) string {
	return `("` + strings.Join(terms, `" `+operator+` "`) + `")`
}

const (
	maxTerms = 8
	// perProbe bounds the matches that one probe takes, which keeps a common word as quick as a rare one.
	perProbe = 60
)

// Search returns the best matches first. Case, accents and punctuation do not count.
func (x *Index) Search(ctx context.Context, q Query) ([]Product, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.db == nil {
		if err := x.build(); err != nil {
			return nil, err
		}
	}
	terms := slices.DeleteFunc(words.Terms(q.Words), x.absent)
	if len(terms) == 0 && strings.TrimSpace(q.Words) != "" {
		return nil, nil
	}
	slices.SortStableFunc(terms, func(a, b string) int { return x.frequency[a] - x.frequency[b] })
	terms = terms[:min(len(terms), maxTerms)]
	found, err := x.gather(ctx, terms, q)
	return x.rank(found, terms, cmp.Or(q.Limit, 10)), err
}

// probes lists the sets of terms whose matches are worth ranking: each term alone, and the rarest together.
// Each chain goes from a wide probe to narrower ones, which matter only if it had too many matches to take.
func probes(terms []string) (chains [][][]string) {
	if len(terms) == 0 {
		return [][][]string{{{everything}}}
	}
	for _, term := range terms {
		chains = append(chains, [][]string{{term}, {inTitle + term}})
	}
	var together [][]string
	for n := 2; n <= min(len(terms), 3); n++ {
		together = append(together, terms[:n])
	}
	if together != nil {
		together = append(together, titled(together[len(together)-1]))
	}
	return append(chains, together)
}

// gather returns, of each probe's matches, those that come nearest to the budget.
func (x *Index) gather(ctx context.Context, terms []string, q Query) (map[int]bool, error) {
	rows, _, err := x.db.Prepare(`SELECT rowid FROM terms WHERE terms MATCH ? AND rowid >= ? ORDER BY rowid`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	not := ""
	if without := slices.DeleteFunc(words.Terms(strings.Join(q.Without, " ")), x.absent); len(without) > 0 {
		not = " NOT " + quoted(without, "OR")
	}
	affordable := sort.Search(len(x.entries), func(i int) bool { return q.MaxPrice <= 0 || x.entries[i].Price <= q.MaxPrice })
	found := map[int]bool{}
	for _, chain := range probes(terms) {
		for _, probe := range chain {
			if err := cmp.Or(ctx.Err(), rows.BindText(1, quoted(probe, "AND")+not), rows.BindInt(2, affordable)); err != nil {
				return nil, err
			}
			full := x.take(rows, q, found)
			if err := cmp.Or(rows.Err(), rows.Reset()); err != nil {
				return nil, err
			} else if !full {
				break
			}
		}
	}
	return found, nil
}

// take adds a probe's matches to found, and reports whether it stopped before their end.
func (x *Index) take(rows *sqlite3.Stmt, q Query, found map[int]bool) bool {
	taken := 0
	for taken < perProbe && rows.Step() {
		at := rows.ColumnInt(0)
		if e := x.entries[at]; e.ShipsTo(q.Region) && (q.Currency == "" || e.Currency == q.Currency) {
			found[at] = true
			taken++
		}
	}
	return taken == perProbe
}

func (x *Index) absent(term string) bool { return x.frequency[term] == 0 }

// rank weighs each term by its rarity, and half as much again in a title.
func (x *Index) rank(found map[int]bool, terms []string, limit int) (best []Product) {
	type match struct {
		at    int
		score float64
	}
	matches := make([]match, 0, len(found))
	for at := range found {
		matches = append(matches, match{at: at})
	}
	for _, term := range terms {
		weight := math.Log(1 + float64(len(x.entries))/float64(x.frequency[term]))
		title, anywhere := inTitle+term+" ", " "+term+" "
		for i, m := range matches {
			if e := x.entries[m.at]; strings.Contains(e.terms, title) {
				matches[i].score += 1.5 * weight
			} else if strings.Contains(e.terms, anywhere) {
				matches[i].score += weight
			}
		}
	}
	slices.SortFunc(matches, func(a, b match) int { return cmp.Or(cmp.Compare(b.score, a.score), a.at-b.at) })
	for _, m := range matches {
		p := *x.entries[m.at].Product
		if len(best) < limit && (p.Family == "" || !slices.ContainsFunc(best, func(b Product) bool { return b.Family == p.Family })) {
			best = append(best, p)
		}
	}
	return best
}
