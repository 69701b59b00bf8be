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

// headers lists the names under which each field comes, best first: those of Shopify, WooCommerce, Magento,
// PrestaShop, Etsy, Google Merchant and Spree, and common ones in English and Spanish. Case, accents and spaces do
// not count.
var headers = map[string]string{
	"id": "id|product id|handle id|item id|listing id|id producto|id del producto|identificador|handle|url handle|" +
		"identificador de url|sku|variant sku|product code|item code|stock code|item number|code|codigo|cod|" +
		"reference|referencia|ref|clave|slug",
	"sku":        "variant sku|sku|variant id|reference|referencia",
	"kind":       "type|product type|tipo",
	"parent":     "parent|parent id|parent sku|superior|padre",
	"children":   "configurable variations",
	"family":     "item group id",
	"store_view": "store view code",
	"title": "title|product title|name|product name|item name|titulo|nombre|nombre del producto|nombre producto|" +
		"product|producto|item|articulo",
	"price": "variant price|price|regular price|retail price|selling price|precio|precio normal|precio de venta|" +
		"precio venta|pvp|sales price|current price|our price",
	"sale_price": "sale price|special price|discounted price|discount price|price after discount|offer price|promo price|" +
		"promotional price|reduced price|precio rebajado|precio de oferta|precio oferta|precio promocional|precio con descuento",
	"on_sale":          "on sale|en oferta",
	"discount":         "discount|discount value|descuento|dto",
	"discount_mode":    "discount mode|discount type",
	"tax_included":     "tax included|vat included|price includes tax|iva incluido",
	"unit":             "unit|uom|unit of measure|sold by|price per|price unit|unidad|unidad de medida|unidad de venta",
	"minimum":          "minimal quantity|minimum quantity|min sale qty|minimum order quantity|cantidad minima",
	"external":         "external url|url externa",
	"sold_out":         "sold out|out of stock|agotado|sin stock",
	"discount_amount":  "discount amount",
	"discount_percent": "discount percent|discount percentage",
	"sale_dates":       "sale price effective date",
	"sale_start": "date sale price starts|special price from date|special from date|discount from|" +
		"dia en que empieza el precio rebajado",
	"sale_end": "date sale price ends|special price to date|special to date|discount to|" +
		"dia en que termina el precio rebajado",
	"expires":  "expiration date|discontinue on",
	"currency": "currency|currency code|price currency|moneda|divisa|codigo de divisa|codigo de moneda",
	"description": "description|body html|body|product description|descripcion|short description|summary|" +
		"descripcion corta",
	"link":       "link|url|product url|permalink|enlace",
	"visibility": "visibility|visibility in catalog|visibility in catalogue|visibilidad|visibilidad en el catalogo",
	"paused":     "pause",
	"available": "availability|in stock|is in stock|available|stock status|disponibilidad|disponible|en inventario|" +
		"en stock|is available|inventory status|estado del inventario|hay existencias",
	"stock": "variant inventory qty|inventory quantity|inventory count|stock|current stock|stock quantity|inventory|" +
		"current stock level|stock level|stock qty|quantity on hand|on hand|quantity available|qty available|" +
		"available quantity|units in stock|quantity|qty|existencias|inventario|cantidad|cantidad disponible|" +
		"unidades disponibles|stock actual|stock disponible",
	"tracked":            "variant inventory tracker|inventory tracker|track inventory|manage stock",
	"tracked_by_default": "use config manage stock",
	"backorder": "variant inventory policy|continue selling when out of stock|inventory backorderable|" +
		"backorders allowed|allow backorders|out of stock action|action when out of stock|" +
		"permitir reservas de productos agotados",
	"regions": "regions|region|ships to|countries|regiones|paises",
	// Every column of the rest counts, and not only the best.
	"status": "status|estado|active|activo|published|published on online store|publicado|product online|visible|" +
		"available for order|show price|product status|post status|enabled|is active|is enabled|is published|is visible|" +
		"product visible|allow purchases|for sale|sellable|can be sold|activado|habilitado|mostrar en tienda|" +
		"disponible para pedidos",
	"withdrawn": "archived|discontinued|hidden|disabled|inactive|draft|deleted|archivado|descatalogado|oculto|inactivo",
	"tags": "tags|keywords|type|product type|category|categories|category1|category2|category3|product category|" +
		"google product category|material|materials|brand|etiquetas|categoria|categorias|materiales|marca",
	"options": "option1 value|option2 value|option3 value|attribute 1 values|attribute 2 values|attribute 3 values|" +
		"valores del atributo 1|valores del atributo 2|valores del atributo 3|color|colour|pattern|size|age group|" +
		"variant|talla|variante",
	"choices": "variation 1 values|variation 2 values|variation 3 values",
}

func squash(header string) string { return strings.Join(words.Split(header), "") }

// layout says which columns hold which fields.
type layout struct {
	header  []string
	columns map[string][]int
	// currencies is what the price's header says, as in "Price (EUR)"; cents, that it counts minor units.
	currencies []money.Currency
	cents      bool
	// plain holds the headers as they are compared.
	plain []string
	// taxed says that the price is known to be what a shopper pays, whatever else the file says.
	taxed bool
}

// names reports whether there is a column of one of these names, which are joined by bars.
func (l *layout) names(list string) bool {
	return slices.ContainsFunc(l.plain, func(name string) bool { return oneOf(name, list) })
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

// PrestaShop's headers explain themselves, as in "Active (0/1)" and "Tags (x,y,z...)".
var decoration = regexp.MustCompile(`(01|xyz|y{3,4}mmdd|0no1(yes|si))$`)

// match finds the fields in a row that may be the header.
func (im *importer) match(header []string) *layout {
	l := &layout{header: header, columns: map[string][]int{}}
	plain, priced := make([]string, len(header)), make([]string, len(header))
	for i, cell := range header {
		cell = strings.TrimPrefix(cell, "g:")
		plain[i] = decoration.ReplaceAllString(squash(cell), "")
		priced[i], _, _ = priceHeader(cell)
	}
	l.plain = plain
	for field, known := range headers {
		names, candidates := plain, strings.Split(strings.ReplaceAll(known, " ", ""), "|")
		if chosen, ok := im.Columns[field]; ok {
			l.columns[field] = where(header, func(cell string) bool { return cell != "" && strings.EqualFold(cell, chosen) })
			continue
		} else if field == "price" {
			l.columns[field] = priceColumns(priced, candidates)
			continue
		} else if field == "sale_price" {
			names = priced
		} else if field == "id" && slices.Contains(plain, "slug") && slices.Contains(plain, "sku") {
			candidates = slices.Insert(candidates, 1, "slug") // Spree: a slug for the product, and a SKU for each variant
		}
		for _, candidate := range candidates {
			if !l.has(field) || oneOf(field, "status|withdrawn|tags|options|choices") {
				l.columns[field] = append(l.columns[field], where(names, func(name string) bool { return name == candidate })...)
			}
		}
	}
	return l
}

func where(names []string, holds func(string) bool) (places []int) {
	for at, name := range names {
		if holds(name) {
			places = append(places, at)
		}
	}
	return places
}

// name quotes the headers of some columns.
func (l *layout) name(columns []int) string {
	quoted := make([]string, len(columns))
	for i, at := range columns {
		quoted[i] = fmt.Sprintf("%.40q", l.header[at])
	}
	return firstFew(quoted, " and ")
}

// taken says which column was taken for what.
func (l *layout) taken() string {
	var fields []string
	for _, field := range slices.Sorted(maps.Keys(l.columns)) {
		if l.has(field) {
			fields = append(fields, field+" = "+l.name(l.columns[field]))
		}
	}
	return strings.Join(fields, ", ")
}

// settle refuses a header that leaves a choice of columns open.
func (im *importer) settle(l *layout) error {
	for _, field := range slices.Sorted(maps.Keys(im.Columns)) {
		if !l.has(field) && im.Columns[field] != "" {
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
			return fmt.Errorf("the columns %s could each be the %s: choose with --column %[2]s=HEADER", l.name(at), field)
		}
	}
	if slices.Equal(l.columns["title"], l.columns["description"]) {
		delete(l.columns, "description")
	}
	if l.names("availablefororder") && !l.has("backorder") { // PrestaShop's "Out of stock" says what to do then
		l.columns["backorder"], l.columns["sold_out"] = l.columns["sold_out"], nil
	}
	return im.settlePrice(l)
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
			above := text[:len(text)-len(s.rest)]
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
				return l, s, l.checkRemark(above)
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
	if l.names(combinations) {
		return errCombinations
	}
	prices := where(l.header, func(cell string) bool { return priceLike.MatchString(squash(cell)) })
	if l.has("title") && prices != nil {
		return fmt.Errorf("row %d: %s may be before tax or by weight, and no column is sure to be what a shopper pays: "+
			"export the price with tax, or choose with --column price=HEADER", row, l.name(prices))
	}
	missing := slices.DeleteFunc([]string{"title", "price"}, l.has)
	return fmt.Errorf("row %d: unknown column layout: no %s column is among %.300q: add a header row such as "+
		"id,title,price, or name the columns with --column %s=HEADER", max(row, 1), strings.Join(missing, " or "),
		strings.Join(l.header, ", "), strings.Join(missing, "=HEADER --column "))
}
