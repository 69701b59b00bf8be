package catalog

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/estribo-go/estribo/examples/giftgenius/money"
)

// feedItem is a product or a variant of the Agentic Commerce Protocol's feed.
type feedItem struct {
	ID          string
	Title       string
	URL         string
	Description struct{ Plain, HTML, Markdown string }
	Variants    []feedItem

	Price *struct {
		Amount   json.Number
		Currency string
	}
	Availability struct {
		Available *bool
		Status    string
	}
	Categories []struct{ Value string }
	Options    []struct{ Value string } `json:"variant_options"`
}

var jsonStart = regexp.MustCompile(`^\s*(\{|\[\s*[{\]])`)

func isJSON(text string) bool { return jsonStart.MatchString(text) }

// readFeed takes {"products": [...]}, a list of products, or one product after another.
func (im *importer) readFeed(text string) (offers []offer, err error) {
	decoder, count := json.NewDecoder(strings.NewReader(text)), 0
	for line, counted := 1, 0; ; {
		var value json.RawMessage
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return offers, nil
		} else if err != nil {
			at := len(strings.TrimRight(text, "\n"))
			if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
				at = min(at, int(syntax.Offset))
			}
			return nil, fmt.Errorf("line %d: the feed is not valid JSON: %w", 1+strings.Count(text[:at], "\n"), err)
		}
		start := int(decoder.InputOffset()) - len(value)
		line, counted = line+strings.Count(text[counted:start], "\n"), start
		var list struct{ Products []json.RawMessage }
		if json.Unmarshal(value, &list.Products) != nil && (json.Unmarshal(value, &list) != nil || list.Products == nil) {
			offers = append(offers, im.readFeedProduct("line "+strconv.Itoa(line), value)...)
		}
		for _, product := range list.Products {
			count++
			offers = append(offers, im.readFeedProduct("product "+strconv.Itoa(count), product)...)
		}
	}
}

func (im *importer) readFeedProduct(place string, value json.RawMessage) (offers []offer) {
	var p feedItem
	err := json.Unmarshal(value, &p)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("an ACP feed has no %s as its %s", wrong.Value, strings.ToLower(cmp.Or(wrong.Field, "product")))
	} else if err == nil && (p.ID == "" || p.Variants == nil) {
		err = errors.New(`it is not a product of an ACP feed, which has an "id" and "variants"`)
	}
	if err != nil {
		im.fault(place, err)
		return nil
	}
	first := p
	if len(p.Variants) > 0 {
		first = p.Variants[0]
	}
	offers = []offer{{place: place, Product: Product{
		ID: Tidy(p.ID), Title: Tidy(cmp.Or(p.Title, first.Title)), Link: WebLink(p.URL), Description: p.description(),
	}}}
	for _, v := range p.Variants {
		o, err := v.offer()
		if o.ID, o.place = offers[0].ID, fmt.Sprintf("%s, variant %.40q", place, v.ID); err != nil {
			im.fault(o.place, err)
		} else {
			offers = append(offers, o)
		}
	}
	return offers
}

func (v feedItem) description() string {
	return cmp.Or(Tidy(v.Description.Plain), plainText(v.Description.HTML), Tidy(v.Description.Markdown))
}

func joinValues(list []struct{ Value string }, separator string) string {
	values := make([]string, len(list))
	for i, item := range list {
		values[i] = item.Value
	}
	return Tidy(strings.Join(values, separator))
}

func (v feedItem) offer() (o offer, err error) {
	o = offer{
		Product: Product{Link: WebLink(v.URL), Description: v.description(), Tags: joinValues(v.Categories, ", ")},
		sku:     Tidy(v.ID), option: cmp.Or(joinValues(v.Options, " / "), Tidy(v.Title)), stock: inStock, child: true, exact: true,
	}
	if a := v.Availability; a.Available != nil && !*a.Available || a.Available == nil && oneOf(a.Status, "out_of_stock|discontinued") {
		o.stock = soldOut
	}
	if v.Price == nil {
		return o, nil
	}
	o.priceText = v.Price.Amount.String()
	if o.Price, err = strconv.ParseInt(strings.TrimSuffix(o.priceText, ".0"), 10, 50); err != nil || o.Price < 0 {
		return o, fmt.Errorf("the price's amount %.40q is not a whole number of minor units, such as 1999 for 19.99", o.priceText)
	}
	currency, err := money.ParseCurrency(v.Price.Currency)
	o.currencies = []money.Currency{currency}
	return o, err
}
