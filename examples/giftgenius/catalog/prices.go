package catalog

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/estribo-go/estribo/examples/giftgenius/money"
	"github.com/estribo-go/estribo/examples/giftgenius/words"
)

// This file says which column holds what a shopper pays.

const tax = `(tax|taxes|vat|gst|iva|imp|impuestos)`

var (
	priceLike = regexp.MustCompile(`price|precio|pvp`)
	withTax   = regexp.MustCompile(`^(gross|(gross|final)price|(price|precio|pvp|total|importe)(gross|final)|` +
		`(retail|selling|sales|unit)?(price|precio|pvp|total|importe|amount)(deventa|venta|final|unitario)?` +
		`((inc|incl|including|with|after|con)\d*` + tax + `|` + tax + `\d*(inc|incl|included|incluidos?)))$`)
	beforeTax = regexp.MustCompile(`\b(prices|precios|tarifas?)\b.*\b(` +
		`(ex|excl\w*|without|before|plus|not include|sin|mas|no incluyen?)( of| el)? ` + tax + `|` +
		tax + ` (not included|excluded|no incluidos?))\b`)
)

// combinations are the columns of PrestaShop's variants, whose prices are given as differences before tax.
const combinations = "impactonprice|priceimpact|impactoenelprecio|impactoenprecio|idproductattribute|combinationid"

var (
	errCombinations = errors.New("the file has PrestaShop's combinations, whose impact on the price is not read: " +
		"give each a row with its title, SKU and full price, and choose that with --column price=HEADER")
	errBeforeTax = errors.New("is before tax: export the price with tax, or take it as it is with --column price=HEADER")
)

// priceHeader splits a header such as "Price (EUR)" or "price_cents" into its name and its unit.
func priceHeader(header string) (name string, currencies []money.Currency, cents bool) {
	for part := range strings.FieldsFuncSeq(header, func(r rune) bool { return strings.ContainsRune(" _-/()[],\u00a0", r) }) {
		switch word := squash(part); {
		case oneOf(word, "in|en|units"):
		case oneOf(word, "cents|minor|centavos|centimos"):
			cents = true
		case money.Currencies(part) != nil:
			currencies = money.Currencies(part)
		default:
			name += word
		}
	}
	return name, currencies, cents
}

// priceColumns returns every column that could be what a shopper pays. A price before tax is none. Nor is a unit
// price beside a unit or another price: it is then the price of a kilo.
func priceColumns(names, known []string) []int {
	found := where(names, func(name string) bool { return slices.Contains(known, name) || withTax.MatchString(name) })
	rivals := where(names, func(name string) bool {
		return priceLike.MatchString(name) || oneOf(name, "unity|unit|unidad|unitofmeasure|unidaddemedida")
	})
	if found == nil && len(rivals) == 1 && oneOf(names[rivals[0]], "unitprice|preciounitario") {
		return rivals
	}
	if !slices.ContainsFunc(found, func(at int) bool { return priceLike.MatchString(names[at]) }) {
		return nil // a total may be that of all the stock
	}
	return found
}

// settlePrice reads the price's header, and refuses one that the other columns cast doubt on.
func (im *importer) settlePrice(l *layout) error {
	var name string
	name, l.currencies, l.cents = priceHeader(l.get(l.header, "price"))
	_, chosen := im.Columns["price"]
	l.taxed = chosen || withTax.MatchString(name)
	_, currencies, cents := priceHeader(l.get(l.header, "sale_price"))
	switch {
	case l.has("sale_price") && (cents != l.cents || currencies != nil && len(money.Narrow(currencies, l.currencies)) == 0):
		return fmt.Errorf("%s and %s are in different units: choose with --column sale_price=HEADER, or name no header for none",
			l.name(l.columns["price"]), l.name(l.columns["sale_price"]))
	case !chosen && l.names(combinations):
		return errCombinations
	case !l.taxed && l.names("idtaxrulesgroup|taxrulesid"):
		return fmt.Errorf("PrestaShop's %s %w", l.name(l.columns["price"]), errBeforeTax)
	case l.names("pricetaxincl|pricetaxincluded|pricetaxexcl|pricetaxexcluded|precioimpincl|precioimpuestosincluidos|baseprice"):
		im.note("PrestaShop exports no combinations with its products, so each is sold at its row's price, with no choice. " +
			"If a combination costs more, give it a row of its own.")
	}
	return nil
}

// checkRemark refuses a file whose title or footer says that its prices are before tax.
func (l *layout) checkRemark(text string) error {
	if !l.taxed && beforeTax.MatchString(strings.Join(words.Split(text), " ")) {
		return fmt.Errorf("the file says that %s %w", l.name(l.columns["price"]), errBeforeTax)
	}
	return nil
}

// notForOne gives the reason for which a row's price is not that of one item, if any.
func (l *layout) notForOne(cells []string) string {
	measured := oneOf(strings.TrimPrefix(squash(l.get(cells, "unit")), "per"), "kg|kgs|kilo|kilogram|kilogramo|100g|lb|lbs|l|litre|liter|litro|m|metre|meter|metro")
	switch minimum, _ := count(l.get(cells, "minimum")); {
	case measured && !l.names("weight|netweight|size|volume|length|content|peso|contenido|volumen") &&
		(!l.names("unitprice|preciounitario") || l.get(l.plain, "price") == "unitprice"):
		return "as priced by weight or measure"
	case minimum > 1:
		return "as not sold singly"
	}
	return ""
}
