// Package catalog reads a shop's export, and searches it.
package catalog

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/estribo-go/estribo/examples/giftgenius/money"
)

// Product is one thing that a shop sells.
type Product struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	// Price is in minor units. With variants it is that of the first, which is the cheapest in stock.
	Price       int64          `json:"price"`
	Currency    money.Currency `json:"currency"`
	InStock     bool           `json:"in_stock"`
	Description string         `json:"description,omitempty"`
	Tags        string         `json:"tags,omitempty"`
	// Link is an http or https address, or empty.
	Link string `json:"link,omitempty"`
	// Regions lists the ISO 3166 codes of the countries that it ships to. Empty means all.
	Regions  []string  `json:"regions,omitempty"`
	Variants []Variant `json:"variants,omitempty"`
}

// Variant is one size or colour of a product, priced in the product's currency.
type Variant struct {
	ID      string `json:"id"`
	Title   string `json:"title,omitempty"`
	Price   int64  `json:"price"`
	InStock bool   `json:"in_stock"`
}

// Amount returns the price with its currency.
func (p Product) Amount() money.Amount { return money.Amount{Minor: p.Price, Currency: p.Currency} }

// FullTitle also names the first variant, which is the one that is sold.
func (p Product) FullTitle() string {
	if len(p.Variants) > 0 && p.Variants[0].Title != "" && p.Variants[0].Title != p.Title {
		return p.Title + " (" + p.Variants[0].Title + ")"
	}
	return p.Title
}

// Text is all that the shop says of the product.
func (p Product) Text() string {
	text := []string{p.Title}
	for _, v := range p.Variants {
		text = append(text, v.Title)
	}
	return strings.Join(append(text, p.Tags, p.Description), "\n")
}

// Catalog is what a file holds.
type Catalog struct {
	Products []Product `json:"products"`
	// Notes says what was left out, and what was taken by default.
	Notes []string `json:"notes,omitempty"`
	// Currency is that of the most products.
	Currency money.Currency `json:"-"`
	// CurrencyAssumed says that neither the file nor the options named the currency of some price.
	CurrencyAssumed bool `json:"currency_assumed,omitempty"`
}

// Options settle what a file leaves open. Errors name them by their flags.
type Options struct {
	// Currency is that of prices that name none, and the one to take where a product has several.
	Currency money.Currency
	// Decimal is '.' or ','. Zero means that the file must show it.
	Decimal byte
	// Encoding is a name such as shift_jis. Empty means UTF-8. A byte order mark outranks it.
	Encoding string
	// Columns gives the header of a field, such as "price": "Importe". An empty one reads no column.
	Columns map[string]string
	// Link is the address of products that have none, with {id} for the id.
	Link string
	// SkipBadRows turns a fault in a row into a note, and leaves the row out.
	SkipBadRows bool
	// Now decides which sale prices apply. Zero means the present.
	Now time.Time
}

const maxFileBytes = 512 << 20

// ReadFile reads a CSV or TSV export, Google Merchant's XML, or an ACP feed as JSON or JSON Lines.
func ReadFile(path string, opts Options) (*Catalog, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s is over the limit of 512 MB", path)
	}
	c, err := Read(data, opts)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

// Read is [ReadFile] for a file's content, by which alone the format is told.
func Read(data []byte, opts Options) (*Catalog, error) {
	if opts.Now.IsZero() {
		opts.Now = time.Now()
	}
	if opts.Link != "" && (!strings.Contains(opts.Link, "{id}") || WebLink(strings.ReplaceAll(opts.Link, "{id}", "1")) == "") {
		return nil, errors.New("--link must be like https://shop.example/products/{id}")
	}
	im := &importer{Options: opts, leftOut: map[string][]string{}, ids: map[string]bool{}}
	text, err := decode(data, opts.Encoding)
	if err != nil {
		return nil, err
	}
	read := im.readTable
	if isJSON(text) {
		read = im.readFeed
	} else if xmlStart.MatchString(text) {
		read = im.readXML
	}
	offers, err := read(text)
	if err != nil {
		return nil, err
	}
	return im.assemble(offers)
}

//go:embed sample.csv
var sample []byte

// Sample returns the made-up products that the app sells when it is given no catalogue.
func Sample() (*Catalog, error) {
	c, err := Read(sample, Options{Link: "https://shop.example/sample/{id}"})
	if err == nil {
		c.Notes = append(c.Notes, "These products are sample data: none is for sale.")
	}
	return c, err
}

// WebLink returns link if it is an http or https address, and else "": a link is to be clicked.
func WebLink(link string) string {
	if u, err := url.Parse(link); err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return ""
	}
	return link
}
