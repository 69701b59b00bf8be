package catalog

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/estribo-go/estribo/examples/giftgenius/money"
)

// applySale takes a row's sale price or discount, while its dates hold.
func (im *importer) applySale(o *offer, l *layout, cells []string) error {
	get := func(field string) string { return l.get(cells, field) }
	isSet := func(field string) bool { // a spreadsheet's error, such as #REF!, is set, and so refused
		return strings.ContainsAny(squash(get(field)), "123456789") || strings.HasPrefix(get(field), "#")
	}
	if !slices.ContainsFunc([]string{"sale_price", "discount_amount", "discount_percent", "discount"}, isSet) {
		return nil
	}
	start, end, _ := strings.Cut(get("sale_dates"), "/")
	on, err := im.within(cmp.Or(start, get("sale_start")), cmp.Or(end, get("sale_end")))
	switch mode := strings.ToLower(get("discount_mode") + get("discount") + l.get(l.header, "discount")); {
	case !on || err != nil:
		return err
	case isSet("sale_price") && isNo(get("on_sale")): // Squarespace keeps the price of a sale that is over
	case isSet("sale_price"):
		if regular := *o; regular.scanPrice(l, get("currency")) == nil && regular.priceText != "" {
			o.currencies, o.regular = regular.currencies, &regular
		}
		o.priceText = get("sale_price")
	case isSet("discount_amount"):
		o.discount = get("discount_amount")
	case isSet("discount_percent"):
		o.discount, err = percentage(get("discount_percent"))
	case strings.Contains(mode, "%") || strings.Contains(mode, "percent"):
		o.discount, err = percentage(get("discount"))
	case strings.Contains(mode, "amount") || strings.ContainsAny(mode, "$€£"):
		o.discount = get("discount")
	default:
		return fmt.Errorf("the discount %.40q may be an amount or a percentage: "+
			"choose with --column discount_amount=HEADER or --column discount_percent=HEADER", get("discount"))
	}
	return err
}

func percentage(cell string) (string, error) {
	number, marked := strings.CutSuffix(cell, "%")
	if n, ok := count(number); ok && n < 1 && n > 0 && !marked {
		return "", fmt.Errorf("the discount %.40q may be a fraction or a percentage: write it with a %% sign", cell)
	}
	return number + "%", nil
}

// discounted rounds to the nearest minor unit, as PrestaShop does.
func discounted(price money.Amount, discount string, notation money.Notation) (int64, error) {
	var off float64
	number, percent := strings.CutSuffix(discount, "%")
	written, err := money.Scan(number)
	if err == nil && percent {
		off, err = strconv.ParseFloat(strings.Replace(strings.TrimSpace(number), ",", ".", 1), 64)
		off *= float64(price.Minor) / 100
	} else if err == nil {
		var amount money.Amount
		amount, err = notation.Amount(written, price.Currency)
		off = float64(amount.Minor)
	}
	if err != nil || off > float64(price.Minor) {
		return 0, fmt.Errorf("cannot have the discount %.40q", discount)
	}
	return int64(math.Round(float64(price.Minor) - off)), nil
}

// within reports whether the present is between two dates. Magento writes them as its shop's country does, so they
// are read with the month first and with the day first, and the readings must agree.
func (im *importer) within(start, end string) (bool, error) {
	var verdicts []bool
	for _, order := range []string{"1/2/", "2/1/"} {
		from, ok := parseDate(start, order, 0)
		if until, ok2 := parseDate(end, order, 24*time.Hour); ok && ok2 {
			verdicts = append(verdicts, !im.Now.Before(from) && (until.IsZero() || im.Now.Before(until)))
		}
	}
	if len(slices.Compact(verdicts)) != 1 {
		return false, fmt.Errorf("whether today is within %.60q is unclear: write dates like 2026-12-31", start+" to "+end)
	}
	return verdicts[0], nil
}

// parseDate adds intoDay to a date with no time.
func parseDate(text, order string, intoDay time.Duration) (time.Time, bool) {
	if text = strings.TrimSpace(text); text == "" || strings.HasPrefix(text, "0000") {
		return time.Time{}, true
	}
	for _, form := range []string{time.DateOnly, "2006/1/2", order + "06", order + "2006", "2.1.06", "2.1.2006"} {
		if day, err := time.Parse(form, text); err == nil {
			return day.Add(intoDay), true
		}
		for _, clock := range []string{" 15:04", " 15:04:05", ", 3:04 PM"} { // as a spreadsheet saves a time
			if t, err := time.Parse(form+clock, text); err == nil {
				return t, true
			}
		}
	}
	for _, clock := range []string{"15:04:05", "15:04"} {
		for _, zone := range []string{"Z07:00", "Z0700", ""} {
			if t, err := time.Parse("2006-01-02T"+clock+zone, strings.Replace(text, " ", "T", 1)); err == nil {
				return t, true
			}
		}
	}
	return time.Time{}, false
}
