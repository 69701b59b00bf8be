package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/estribo-go/estribo/examples/giftgenius/money"
	"github.com/estribo-go/estribo/examples/giftgenius/words"
)

// readTable makes an offer of each row of a CSV or TSV file.
func (im *importer) readTable(text string) (offers []offer, err error) {
	l, rows, err := im.findHeader(text)
	if err != nil {
		return nil, err
	}
	if !l.has("id") {
		im.note("The file has no id column, so ids were made from the titles. To use another, pass --column id=HEADER.")
	}
	for {
		cells, err := rows.next()
		if err != nil {
			return nil, err
		} else if cells == nil {
			return withParents(offers), nil
		}
		place := "row " + strconv.Itoa(rows.row)
		switch {
		case strings.Join(cells, "") == "", slices.Equal(cells, l.header):
		case offers == nil && l.units(cells) != nil:
			l.currencies = money.Narrow(l.currencies, l.units(cells))
		case l.isTotal(cells):
			im.leaveOut("as a row of totals", place)
		default:
			o, err := im.readRow(l, cells, rows.separator)
			if o.place = place; err == nil {
				offers = append(offers, o)
			} else {
				im.fault(place, err)
			}
		}
	}
}

var (
	totalLabel = regexp.MustCompile(`^(grand |gran |sub ?)?(totals?|totales|sum|suma)( general| total)?( \d+( \w+)?)?$`)
	digitsOnly = regexp.MustCompile(`^\d+$`)
	// A spreadsheet has turned a long id into a number, and lost its last digits.
	roundedID = regexp.MustCompile(`^\d[.,]\d+E\+\d+$`)
)

// units returns the currency in a row of units, which some sheets have under their header.
func (l *layout) units(cells []string) []money.Currency {
	if l.get(cells, "id") != "" && l.get(cells, "title") != "" {
		return nil
	}
	return money.Currencies(strings.Trim(l.get(cells, "price"), "()[]"))
}

// isTotal tells a row of totals from a product named Total, which has an id as well.
func (l *layout) isTotal(cells []string) bool {
	labelled := func(cell string) bool {
		return len(cell) < 40 && totalLabel.MatchString(strings.Join(words.Split(cell), " "))
	}
	id, title := l.get(cells, "id"), l.get(cells, "title")
	if labelled(id) {
		return title == "" || labelled(title) || digitsOnly.MatchString(title)
	}
	return id == "" && (labelled(title) || title == "" && slices.ContainsFunc(cells, labelled))
}

func (im *importer) readRow(l *layout, cells []string, separator byte) (o offer, err error) {
	if err := l.checkWidth(cells, separator); err != nil {
		return o, err
	}
	get := func(field string) string { return l.get(cells, field) }
	o = offer{
		Product: Product{
			ID: Tidy(cmp.Or(get("id"), get("sku"))), Title: Tidy(get("title")), Family: get("family"), Link: WebLink(get("link")),
			Description: plainText(get("description")), Tags: Tidy(strings.Join(l.all(cells, "tags"), ", ")),
		},
		sku: Tidy(get("sku")), parent: get("parent"), stock: stockOf(l, cells),
		option: strings.TrimPrefix(Tidy(strings.Join(l.all(cells, "options"), " / ")), "Default Title"),
		hidden: oneOf(squash(get("status")), "draft|archived|inactive|disabled|discontinued|borrador|archivado|inactivo") ||
			isNo(get("status")) || isNo(get("published")) || get("published") == "-1",
	}
	if !l.has("id") {
		o.ID = strings.Join(words.Split(o.Title), "-")
	} else if roundedID.MatchString(o.ID) {
		return o, fmt.Errorf("the id %s has lost digits in a spreadsheet: export the column as text", o.ID)
	}
	if o.Regions, err = regionsOf(get("regions")); err != nil {
		im.leaveOut("of the regions, as not a two-letter country code", strconv.Quote(get("regions")))
	}
	o.priceText = get("price")
	if sale := get("sale_price"); strings.ContainsAny(sale, "123456789") {
		start, end, _ := strings.Cut(get("sale_dates"), "/")
		if on, err := im.onSale(cmp.Or(start, get("sale_start")), cmp.Or(end, get("sale_end"))); err != nil {
			return o, err
		} else if on {
			if regular, err := money.Scan(o.priceText); err == nil {
				o.currencies = regular.Currencies
			}
			o.priceText = sale
		}
	}
	return o, o.scanPrice(l, get("currency"))
}

// checkWidth catches a separator inside an unquoted cell, which shifts every cell after it.
func (l *layout) checkWidth(cells []string, separator byte) error {
	width := len(l.header)
	for l.header[width-1] == "" {
		width--
	}
	if len(cells) <= width {
		return nil
	}
	at := l.columns["price"][0]
	split := len(cells) > len(l.header) && separator == ',' && !strings.Contains(cells[at], ".") && digitsOnly.MatchString(cells[at+1])
	if split || len(cells) > len(l.header) && strings.Join(cells[width:], "") != "" {
		return fmt.Errorf("it has %d cells and the header has %d: put quotes around any cell with a %q in it, such as a price",
			len(cells), len(l.header), string(separator))
	}
	return nil
}

// scanPrice reads the price, and gathers all that the row says of its currency.
func (o *offer) scanPrice(l *layout, currency string) (err error) {
	if o.priceText == "" {
		return nil
	}
	if o.written, err = money.Scan(o.priceText); err != nil {
		return fmt.Errorf("the price %.40q %w", o.priceText, err)
	}
	named := money.Currencies(currency)
	if currency != "" && named == nil {
		return fmt.Errorf("the currency %.40q is not an ISO 4217 code, such as USD", currency)
	}
	for _, said := range [][]money.Currency{o.written.Currencies, named, l.currencies} {
		if o.currencies = money.Narrow(o.currencies, said); len(said) > 0 && len(o.currencies) == 0 {
			return fmt.Errorf("the price %.40q disagrees with the currency that its row or column names", o.priceText)
		}
	}
	if l.cents {
		if o.Price, err = strconv.ParseInt(o.priceText, 10, 50); err != nil {
			return fmt.Errorf("the price %.40q is not a whole number of minor units, as its header says", o.priceText)
		}
		o.exact = true
	}
	return nil
}

func (im *importer) onSale(start, end string) (bool, error) {
	from, err := parseDate(start, 0)
	until, err2 := parseDate(end, 24*time.Hour)
	return !im.Now.Before(from) && (until.IsZero() || im.Now.Before(until)), cmp.Or(err, err2)
}

// parseDate adds intoDay to a date with no time.
func parseDate(text string, intoDay time.Duration) (time.Time, error) {
	if text = strings.TrimSpace(text); text == "" {
		return time.Time{}, nil
	}
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return day.Add(intoDay), nil
	}
	for _, form := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04Z0700", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateTime} {
		if t, err := time.Parse(form, text); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("the sale's date %.40q is not like 2026-12-31, so the price is not known", text)
}

func isNo(cell string) bool { return oneOf(squash(cell), "0|false|no|n|falso") }

func stockOf(l *layout, cells []string) stock {
	available, count, tracked := squash(l.get(cells, "available")), l.get(cells, "stock"), l.get(cells, "tracked")
	switch {
	case isNo(available) || oneOf(squash(l.get(cells, "status")), "outofstock|soldout|agotado") ||
		oneOf(available, "outofstock|soldout|unavailable|discontinued|agotado|sinstock|nodisponible|sinexistencias"):
		return soldOut
	case available != "":
		return inStock
	case count == "":
		return unsaid
	case l.has("tracked") && (tracked == "" || isNo(tracked)), oneOf(squash(l.get(cells, "backorder")), "continue|true|yes|1|notify"):
		return inStock // the shop sells it whatever the count
	case strings.HasPrefix(count, "-") || strings.Trim(count, "0.,") == "" || isNo(count) || oneOf(squash(count), "outofstock|agotado"):
		return soldOut
	}
	return inStock
}

func regionsOf(cell string) ([]string, error) {
	regions := words.Split(cell)
	for i, region := range regions {
		if len(region) != 2 {
			return nil, errors.New("not a country code")
		}
		regions[i] = strings.Replace(strings.ToUpper(region), "UK", "GB", 1)
	}
	if len(regions) == 0 {
		return nil, nil
	}
	return regions, nil
}

// withParents files WooCommerce's variations under their product, which they name by id:7 or by SKU.
func withParents(offers []offer) []offer {
	ids := map[string]string{}
	for _, o := range offers {
		if o.parent == "" {
			ids[o.ID], ids["id:"+o.ID], ids[o.sku] = o.ID, o.ID, o.ID
		}
	}
	for i := range offers {
		if o := &offers[i]; o.parent != "" && ids[o.parent] != "" {
			o.sku, o.option = cmp.Or(o.sku, o.ID), cmp.Or(o.option, o.Title)
			o.ID, o.Title, o.child = ids[o.parent], "", true
		}
	}
	return offers
}
