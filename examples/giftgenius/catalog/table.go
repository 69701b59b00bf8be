package catalog

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/estribo-go/estribo/examples/giftgenius/money"
	"github.com/estribo-go/estribo/examples/giftgenius/words"
)

// readTable makes an offer of each row of a CSV or TSV file.
func (im *importer) readTable(text string) (offers []offer, err error) {
	l, rows, err := im.findHeader(text)
	if err != nil {
		return nil, err
	}
	im.note("Columns taken: %s. To change one, pass --column FIELD=HEADER.", l.taken())
	if l.has("choices") {
		im.note("Etsy exports one price and stock for a listing, so each of its variations is sold at that price.")
	}
	seen := map[string]bool{}
	for {
		cells, err := rows.next()
		if err != nil {
			return nil, err
		} else if cells == nil {
			return im.relate(offers), nil
		}
		place := "row " + strconv.Itoa(rows.row)
		if l.get(cells, "price") == "" && (l.get(cells, "id") == "" || l.get(cells, "title") == "") {
			if err := l.checkRemark(cmp.Or(cells...)); err != nil {
				return nil, fmt.Errorf("%s: %w", place, err)
			}
		}
		switch {
		case strings.Join(cells, "") == "", slices.Equal(cells, l.header):
		case offers == nil && l.units(cells) != nil:
			l.currencies = money.Narrow(l.currencies, l.units(cells))
		case l.isTotal(cells):
			im.leaveOut("as a row of totals", place)
		case l.get(cells, "store_view") != "" && seen[l.get(cells, "id")]:
			im.leaveOut("as a store view's version of a product", place)
		default:
			seen[l.get(cells, "id")] = true
			o, err := im.readRow(l, cells, rows.separator)
			if o.place = place; err == nil {
				if reason := l.notForOne(cells); reason != "" && o.priceText != "" {
					im.leaveOut(reason, place)
					o.notSingly = true
				}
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
	// A data tool has written a whole number, such as a status, as 2.0.
	pointZero = regexp.MustCompile(`^(-?\d+)\.0$`)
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
	for _, field := range []string{"id", "parent", "status", "visibility", "withdrawn", "sold_out", "available", "tracked", "tracked_by_default", "backorder"} {
		for _, at := range l.columns[field] {
			if at < len(cells) {
				cells[at] = pointZero.ReplaceAllString(cells[at], "$1")
			}
		}
	}
	get := func(field string) string { return l.get(cells, field) }
	o = offer{
		Product: Product{
			ID: Tidy(cmp.Or(get("id"), get("sku"))), Title: plainLine(get("title")), Link: WebLink(get("link")),
			Description: plainText(get("description")), Regions: im.regions(get("regions")),
		},
		sku: Tidy(get("sku")), parent: get("parent"), family: get("family"), children: get("children"),
		choices: l.all(cells, "choices"), listing: l.names("image1|imagen1|variation1values"), kind: kindOf(l, cells),
		priceText: get("price"),
		option:    strings.TrimPrefix(plainLine(strings.Join(l.all(cells, "options"), " / ")), "Default Title"),
		unlisted:  isUnlisted(l, cells),
	}
	tags := slices.DeleteFunc(l.all(cells, "tags"), func(tag string) bool { return o.kind != "" && tag == get("kind") })
	o.Tags = plainLine(strings.Join(tags, ", "))
	if o.stock, err = stockOf(l, cells, o.hasVariants()); err != nil {
		return o, err
	}
	if roundedID.MatchString(o.ID) {
		return o, fmt.Errorf("the id %s has lost digits in a spreadsheet: export the column as text", o.ID)
	}
	if o.kind == "simple" {
		o.option = "" // its attributes describe it, and are no choice
	}
	current, err := im.within("", get("expires"))
	if err == nil {
		o.hidden, err = isHidden(l, cells)
	}
	if o.hidden = o.hidden || !current; err != nil {
		return o, err
	}
	if !l.taxed && isNo(get("tax_included")) {
		return o, fmt.Errorf("the price %.40q %w", o.priceText, errBeforeTax)
	}
	if err := im.applySale(&o, l, cells); err != nil {
		return o, err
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

func (im *importer) regions(cell string) (regions []string) {
	for _, region := range words.Split(cell) {
		if len(region) != 2 {
			im.leaveOut("of the regions, as not a two-letter country code", strconv.Quote(cell))
			return nil
		}
		regions = append(regions, strings.Replace(strings.ToUpper(region), "UK", "GB", 1))
	}
	return regions
}
