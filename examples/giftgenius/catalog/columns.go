package catalog

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/estribo-go/estribo/examples/giftgenius/money"
	"github.com/estribo-go/estribo/examples/giftgenius/words"
)

// headers lists the names under which each field comes, best first: those of Shopify, Spree, Google
// Merchant and WooCommerce, and common ones in English and Spanish. Case, accents and spaces do not count.
var headers = map[string]string{
	"id":          "id|product id|item id|id producto|id del producto|identificador|handle|url handle|identificador de url|sku|variant sku|product code|item code|stock code|item number|code|codigo|cod|referencia|ref|clave|slug",
	"sku":         "variant sku|sku|variant id",
	"parent":      "parent|parent id|parent sku|superior|padre",
	"family":      "item group id",
	"title":       "title|product title|name|product name|item name|titulo|nombre|nombre del producto|nombre producto|product|producto|item|articulo",
	"price":       "variant price|price|regular price|unit price|retail price|selling price|precio|precio normal|precio de venta|precio venta|precio unitario|pvp|precio con iva",
	"sale_price":  "sale price|precio rebajado|precio de oferta|precio oferta",
	"sale_dates":  "sale price effective date",
	"sale_start":  "date sale price starts|dia en que empieza el precio rebajado",
	"sale_end":    "date sale price ends|dia en que termina el precio rebajado",
	"currency":    "currency|currency code|price currency|moneda|divisa",
	"description": "description|body html|body|product description|descripcion|short description|descripcion corta",
	"link":        "link|url|product url|permalink|external url|enlace",
	"status":      "status|estado|active|activo",
	"published":   "published|published on online store|publicado",
	"available":   "availability|in stock|available|stock status|disponibilidad|disponible|en inventario|en stock",
	"stock":       "variant inventory qty|inventory quantity|inventory count|stock|current stock|stock quantity|inventory|quantity|qty|existencias|inventario|cantidad",
	"tracked":     "variant inventory tracker|inventory tracker|track inventory",
	"backorder":   "variant inventory policy|continue selling when out of stock|inventory backorderable|backorders allowed",
	"regions":     "regions|region|ships to|countries|regiones|paises",
	// Every column of these two counts, and not only the best.
	"tags":    "tags|keywords|type|product type|category|categories|category1|category2|category3|product category|google product category|material|brand|etiquetas|categoria|categorias|marca",
	"options": "option1 value|option2 value|option3 value|attribute 1 values|attribute 2 values|attribute 3 values|color|colour|size|variant|talla|variante",
}

func squash(header string) string { return strings.Join(words.Split(header), "") }

// layout says which columns hold which fields.
type layout struct {
	header  []string
	columns map[string][]int
	// currencies is what the price's header says, as in "Price (EUR)"; cents, that it counts minor units.
	currencies []money.Currency
	cents      bool
}

func (l *layout) has(field string) bool { return len(l.columns[field]) > 0 }

func (l *layout) get(cells []string, field string) string {
	if at := l.columns[field]; len(at) > 0 && at[0] < len(cells) {
		return cells[at[0]]
	}
	return ""
}

func (l *layout) all(cells []string, field string) (values []string) {
	for _, at := range l.columns[field] {
		if at < len(cells) && cells[at] != "" {
			values = append(values, cells[at])
		}
	}
	return values
}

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

// match finds the fields in a row that may be the header.
func (im *importer) match(header []string) *layout {
	l := &layout{header: header, columns: map[string][]int{}}
	plain, priced := make([]string, len(header)), make([]string, len(header))
	for i, cell := range header {
		plain[i] = squash(strings.TrimPrefix(cell, "g:"))
		priced[i], _, _ = priceHeader(strings.TrimPrefix(cell, "g:"))
	}
	for field, known := range headers {
		names, candidates := plain, strings.Split(known, "|")
		if chosen, ok := im.Columns[field]; ok {
			if at := slices.IndexFunc(header, func(cell string) bool { return strings.EqualFold(cell, chosen) }); at >= 0 {
				l.columns[field] = []int{at}
			}
			continue
		} else if strings.HasSuffix(field, "price") {
			names = priced
		} else if field == "id" && slices.Contains(plain, "slug") && slices.Contains(plain, "sku") {
			candidates = slices.Insert(candidates, 1, "slug") // Spree: a slug for the product, and a SKU for each variant
		}
		for _, candidate := range candidates {
			for at, name := range names {
				if name == strings.ReplaceAll(candidate, " ", "") {
					l.columns[field] = append(l.columns[field], at)
				}
			}
			if l.has(field) && field != "tags" && field != "options" {
				break
			}
		}
	}
	// A price list is code, description and price. In a wide export, a description is no title.
	if _, chosen := im.Columns["title"]; !chosen && !l.has("title") && len(header) <= 8 {
		l.columns["title"], l.columns["description"] = l.columns["description"], nil
	}
	return l
}

// settle refuses a header that leaves a choice of columns open.
func (im *importer) settle(l *layout) error {
	for _, field := range slices.Sorted(maps.Keys(im.Columns)) {
		if !l.has(field) {
			return fmt.Errorf("no column is named %.60q, as --column %s= says", im.Columns[field], field)
		}
	}
	wanted := slices.DeleteFunc(slices.Clone(l.columns["price"]), func(at int) bool {
		_, currencies, _ := priceHeader(l.header[at])
		return !slices.Contains(currencies, im.Options.Currency)
	})
	if len(wanted) > 0 {
		l.columns["price"] = wanted
	}
	for _, field := range []string{"id", "title", "price", "sale_price", "currency"} {
		if at := l.columns[field]; len(at) > 1 {
			return fmt.Errorf("columns %d (%.40q) and %d (%.40q) may both be the %s: rename one, or choose with --column %[5]s=HEADER",
				at[0]+1, l.header[at[0]], at[1]+1, l.header[at[1]], field)
		}
	}
	_, l.currencies, l.cents = priceHeader(l.get(l.header, "price"))
	return nil
}

const maxTitleRows = 50

// pricesIn finds the currency in a title row.
var pricesIn = regexp.MustCompile(`(?i)\b(?:prices? in|precios? en|currency:|moneda:) *([^\s,;|"()]+)`)

// findHeader tries each separator on the first rows, and returns a scanner that stands after the header.
func (im *importer) findHeader(text string) (*layout, *scanner, error) {
	for field := range im.Columns {
		if headers[field] == "" {
			return nil, nil, fmt.Errorf("--column: %.40q is not a field: use %s", field, strings.Join(slices.Sorted(maps.Keys(headers)), ", "))
		}
	}
	separators := ",;\t|"
	if first, _, _ := strings.Cut(text, "\n"); strings.HasPrefix(strings.ToLower(strings.TrimLeft(first, `"`)), "sep=") {
		if _, named, _ := strings.Cut(first, "="); named != "" {
			separators = named[:1]
		}
	}
	nearest, nearestRow := &layout{}, 0
	for _, separator := range []byte(separators) {
		s := &scanner{rest: text, separator: separator}
		for s.row < maxTitleRows && s.rest != "" {
			cells, err := s.next()
			if err != nil { // under the wrong separator, or in a title
				_, s.rest, _ = strings.Cut(s.rest, "\n")
				continue
			}
			l := im.match(cells[:min(len(cells), 2000)])
			if l.has("title") && l.has("price") {
				if err := im.settle(l); err != nil {
					return nil, nil, fmt.Errorf("row %d: %w", s.row, err)
				}
				if said := pricesIn.FindStringSubmatch(text[:len(text)-len(s.rest)]); said != nil && l.currencies == nil && !l.has("currency") {
					l.currencies = money.Currencies(said[1])
				}
				return l, s, nil
			}
			if l.likeness() > nearest.likeness() {
				nearest, nearestRow = l, s.row
			}
		}
	}
	return nil, nil, unknownLayout(nearest, nearestRow)
}

// likeness ranks rows by how much they look like a header, for the sake of the error alone.
func (l *layout) likeness() int {
	known := 0
	for _, at := range l.columns {
		known += len(at)
	}
	return 10*known + min(len(l.header), 3)
}

func unknownLayout(l *layout, row int) error {
	var missing, flags []string
	for _, field := range []string{"title", "price"} {
		if !l.has(field) {
			missing, flags = append(missing, field), append(flags, "--column "+field+"=HEADER")
		}
	}
	return fmt.Errorf("row %d: unknown column layout: no %s column is among %.300q: add a header row such as id,title,price, or name the columns with %s",
		max(row, 1), strings.Join(missing, " or "), strings.Join(l.header, ", "), strings.Join(flags, " "))
}
