package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/estribo-go/estribo/examples/giftgenius/money"
)

// offer is one row of a file: a product, one of its variants, its price in another currency, or only one
// more picture. The offers with one ID make a product.
type offer struct {
	Product
	place, sku, option string
	// These are how shops tie variants to products: see relate.
	kind, parent, family, children string
	choices                        []string
	listing                        bool
	// A hidden offer is not for sale. An unlisted one is, but only as a variant.
	child, hidden, unlisted bool
	stock                   stock
	// notSingly says that the price is not that of one item, and that a note has said so.
	notSingly bool

	// discount is taken off the price: an amount, or a percentage that ends in %.
	discount   string
	priceText  string
	written    money.Written
	currencies []money.Currency
	// regular is the same row without its sale price, which shops ignore unless it is lower.
	regular *offer
	// exact says that Price is set already.
	exact bool
}

type stock int

const (
	unsaid stock = iota
	inStock
	soldOut
)

// importer is one reading of one file.
type importer struct {
	Options
	Catalog
	faults  []string
	reasons []string
	leftOut map[string][]string
	// ids holds those of the products, and of the variants so far.
	ids map[string]bool
}

func (im *importer) note(format string, args ...any) {
	im.Notes = append(im.Notes, fmt.Sprintf(format, args...))
}

func (im *importer) fault(place string, err error) {
	im.faults = append(im.faults, place+": "+err.Error())
}

func (im *importer) leaveOut(reason, place string) {
	if im.leftOut[reason] == nil {
		im.reasons = append(im.reasons, reason)
	}
	im.leftOut[reason] = append(im.leftOut[reason], place)
}

func firstFew(items []string, separator string) string {
	const few = 8
	if len(items) > few {
		items = append(items[:few:few], fmt.Sprintf("and %d more", len(items)-few))
	}
	return strings.Join(items, separator)
}

func (im *importer) assemble(offers []offer) (*Catalog, error) {
	preferred := im.price(offers)
	var ids []string
	groups := map[string][]*offer{}
	for i := range offers {
		o := &offers[i]
		switch {
		case o.ID == "" && o.priceText != "":
			im.fault(o.place, errors.New("it has a price, and neither an id nor a title"))
		case o.ID == "":
			im.leaveOut("for having no id and no price", o.place)
		default:
			if groups[o.ID] == nil {
				ids, im.ids[o.ID] = append(ids, o.ID), true
			}
			groups[o.ID] = append(groups[o.ID], o)
		}
	}
	for _, id := range ids {
		if p, ok := im.product(groups[id], preferred); ok {
			im.Products = append(im.Products, p)
		}
	}
	return im.finish()
}

func (im *importer) finish() (*Catalog, error) {
	if im.faults != nil && !im.SkipBadRows {
		return nil, fmt.Errorf("%s\nNothing was imported. Mend the file, or pass --skip-bad-rows to leave these out", firstFew(im.faults, "\n"))
	} else if im.faults != nil {
		im.note("Left out as faulty: %s.", firstFew(im.faults, "; "))
	}
	for _, reason := range im.reasons {
		im.note("Left out %s: %s.", reason, firstFew(slices.Compact(im.leftOut[reason]), ", "))
	}
	if len(im.Products) == 0 {
		return nil, errors.New(strings.TrimSpace("the file has no product with a price. " + strings.Join(im.Notes, " ")))
	}
	counts := map[money.Currency]int{}
	for _, p := range im.Products {
		if counts[p.Currency]++; counts[p.Currency] > counts[im.Catalog.Currency] {
			im.Catalog.Currency = p.Currency
		}
	}
	if counts[im.Options.Currency] > 0 {
		im.Catalog.Currency = im.Options.Currency
	}
	return &im.Catalog, nil
}

// price settles each offer's currency and amount, and returns the currency to prefer.
func (im *importer) price(offers []offer) money.Currency {
	notation := money.Notation{Decimal: im.Decimal}
	var named []money.Currency
	for _, o := range offers {
		notation.AddFields(o.written)
		if len(o.currencies) == 1 && !slices.Contains(named, o.currencies[0]) {
			named = append(named, o.currencies[0])
		}
	}
	for i := range offers {
		o := &offers[i]
		if o.priceText == "" {
			continue
		}
		var err error
		if o.Currency, err = im.currencyOf(o, named); err == nil {
			o.Price, err = o.priceIn(o.Currency, notation)
		}
		if errors.Is(err, money.ErrAmbiguous) {
			err = fmt.Errorf("%w: say which mark is the decimal one, with --decimal dot or --decimal comma", err)
		}
		if err != nil {
			im.fault(o.place, fmt.Errorf("the price %.40q %w", o.priceText, err))
		}
	}
	if im.CurrencyAssumed {
		im.note("The file does not name its currency, so the default applies: USD. For another, pass --currency.")
	}
	return cmp.Or(append([]money.Currency{im.Options.Currency}, named...)...)
}

// priceIn returns what a shopper pays, in minor units.
func (o *offer) priceIn(currency money.Currency, notation money.Notation) (_ int64, err error) {
	price := money.Amount{Minor: o.Price, Currency: currency}
	if !o.exact {
		price, err = notation.Amount(o.written, currency)
	}
	if err == nil && o.discount != "" {
		return discounted(price, o.discount, notation)
	}
	if o.regular != nil {
		if regular, err := o.regular.priceIn(currency, notation); err == nil && regular > 0 {
			price.Minor = min(price.Minor, regular)
		}
	}
	return price.Minor, err
}

// currencyOf narrows what a row says by --currency, and then by the currencies that other rows name.
func (im *importer) currencyOf(o *offer, named []money.Currency) (money.Currency, error) {
	allows := func(c money.Currency) bool {
		return c != "" && (o.currencies == nil || slices.Contains(o.currencies, c))
	}
	switch inFile := money.Narrow(o.currencies, named); {
	case len(o.currencies) == 1:
		return o.currencies[0], nil
	case allows(im.Options.Currency):
		return im.Options.Currency, nil
	case len(inFile) == 1:
		return inFile[0], nil
	case allows(money.USD) && (named == nil || len(inFile) == 0):
		im.CurrencyAssumed = true
		return money.USD, nil
	default:
		if len(inFile) == 0 {
			inFile = o.currencies
		}
		return "", fmt.Errorf("may be in any of %v: say which with --currency", inFile)
	}
}

// product merges the offers that share an id.
func (im *importer) product(group []*offer, preferred money.Currency) (p Product, ok bool) {
	first := group[0]
	p.ID = first.ID
	withdrawn := false
	for _, o := range group {
		if o.Title != "" && p.Title != "" && o.Title != p.Title && (o.sku == "" || o.sku == first.sku) && o.option == first.option {
			im.fault(o.place, fmt.Errorf("the id %.60q is also that of another product, in %s", p.ID, first.place))
			continue
		}
		if reason := o.notForSale(group); reason != "" && !o.child && o.Title != "" && p.Title == "" {
			im.leaveOut(reason, o.place)
			return p, false
		}
		withdrawn = withdrawn || o.hasVariants() && o.stock == soldOut
		p.Title, p.Description, p.Tags = cmp.Or(p.Title, o.Title), cmp.Or(p.Description, o.Description), cmp.Or(p.Tags, o.Tags)
		if p.Link = cmp.Or(p.Link, o.Link); p.Regions == nil {
			p.Regions = o.Regions
		}
	}
	priced := im.forSale(group, preferred)
	switch {
	case len(priced) == 0 && first.notSingly:
		return p, false
	case len(priced) == 0:
		im.leaveOut("for having no price above 0", first.place)
		return p, false
	case p.Title == "":
		im.fault(first.place, errors.New("it has a price and no title"))
		return p, false
	}
	if p.Link == "" {
		p.Link = strings.ReplaceAll(im.Link, "{id}", url.PathEscape(p.ID))
	}
	variants := im.variants(priced, withdrawn)
	p.Price, p.Currency, p.InStock = variants[0].Price, priced[0].Currency, variants[0].InStock
	if len(variants) > 1 || variants[0].ID != p.ID || variants[0].Title != "" {
		p.Variants = variants
	}
	return p, true
}

// forSale returns a product's offers that can be bought, all in one currency.
func (im *importer) forSale(group []*offer, preferred money.Currency) []*offer {
	bySKU := map[string]*offer{}
	var priced []*offer
	for _, o := range group {
		// A row for a second currency repeats nothing but the SKU.
		if earlier := bySKU[o.sku]; earlier != nil && earlier.Currency != o.Currency {
			o.option, o.stock = cmp.Or(o.option, earlier.option), cmp.Or(o.stock, earlier.stock)
		} else if o.sku != "" {
			bySKU[o.sku] = o
		}
		if o.Price > 0 && !o.hidden && !o.notSingly {
			priced = append(priced, o)
		}
	}
	if len(priced) == 0 {
		return nil
	}
	if !slices.ContainsFunc(priced, func(o *offer) bool { return o.Currency == preferred }) {
		preferred = priced[0].Currency
	}
	isVariant := func(o *offer) bool { return o.child || o.option != "" }
	hasVariants := slices.ContainsFunc(priced, func(o *offer) bool { return o.Currency == preferred && isVariant(o) })
	return slices.DeleteFunc(priced, func(o *offer) bool {
		if o.Currency != preferred {
			im.leaveOut("for a price in "+string(preferred)+" (choose with --currency)", "the prices in "+string(o.Currency))
		}
		return o.Currency != preferred || hasVariants && !isVariant(o) // a parent's own price is not for sale
	})
}

// variants puts the cheapest one in stock first.
func (im *importer) variants(priced []*offer, withdrawn bool) (variants []Variant) {
	seen := map[[2]string]*offer{}
	for _, o := range priced {
		key := [2]string{o.sku, o.option}
		if earlier := seen[key]; earlier != nil {
			if earlier.Price != o.Price {
				im.fault(o.place, fmt.Errorf("%.60q has another price in %s, and no SKU or option tells the two apart", o.ID, earlier.place))
			}
			continue
		}
		seen[key] = o
		id := o.sku
		if id == "" || im.ids[id] { // shops let products share a SKU
			if id = o.ID; len(priced) > 1 {
				id += "#" + strconv.Itoa(len(variants)+1)
			}
		}
		im.ids[id] = true
		variants = append(variants, Variant{ID: id, Title: o.option, Price: o.Price, InStock: o.stock != soldOut && !withdrawn})
	}
	slices.SortStableFunc(variants, func(a, b Variant) int {
		if a.InStock == b.InStock {
			return cmp.Compare(a.Price, b.Price)
		} else if a.InStock {
			return -1
		}
		return 1
	})
	return variants
}
