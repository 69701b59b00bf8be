package catalog

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// This file says whether a row is for sale. A word that is not known here might mean that it is not, so it is refused.

const (
	yes = "1|true|t|yes|y|x|si|s|on|verdadero|wahr|vrai|ja|oui"
	no  = "0|false|f|no|n|off|falso|falsch|faux|nein|non"

	some = "instock|enstock|constock|hayexistencias|lowstock|limitedstock|limitedavailability|available|disponible|" +
		"unlimited|infinite|ilimitado|infinito|parent|madetoorder|bajopedido"
	later = "preorder|presale|backorder|onbackorder|preventa"
	none  = "outofstock|soldout|sold|nostock|notinstock|none|oos|unavailable|notavailable|discontinued|agotado|agotada|" +
		"vendido|sinstock|nodisponible|sinexistencias"

	shown = "active|enabled|published|publish|live|online|visible|public|forsale|onsale|approved|ok|new|used|refurbished|" +
		"activo|activa|activado|activada|habilitado|publicado|publicada|enventa|alta|nuevo|nueva|usado|reacondicionado"
	// WooCommerce has -1 for a draft, and Magento 2 for disabled.
	withheld = "2|draft|archived|unlisted|private|pending|future|scheduled|hidden|trash|deleted|inactive|notactive|disabled|" +
		"deactivated|unpublished|offline|paused|retired|notforsale|discontinued|expired|borrador|archivado|inactivo|inactiva|" +
		"desactivado|desactivada|deshabilitado|oculto|privado|pausado|pausada|descatalogado|baja|nopublicado"
	unlisted = "hidden|none|nowhere|private|staging|notvisible|notvisibleindividually|oculto|privado|ninguna|ninguno|" +
		"enningunaparte|novisibleindividualmente"
)

var ticks = strings.NewReplacer("✓", "yes", "✔", "yes", "✅", "yes", "✗", "no", "✘", "no", "❌", "no",
	"https://schema.org/", "", "http://schema.org/", "")

func is(cell, list string) bool { return oneOf(squash(ticks.Replace(cell)), list) }

func isYes(cell string) bool { return is(cell, yes) && !strings.HasPrefix(cell, "-") }

func isNo(cell string) bool { return is(cell, no) }

var leadingNumber = regexp.MustCompile(`^(?i:(?:in|en|low) stock)?[ (:<>+]*(-?\d+(?:[.,]\d+)?)`)

// count reads 3, 3.0000, "3 units" and ">10".
func count(cell string) (n float64, ok bool) {
	if found := leadingNumber.FindStringSubmatch(cell); found != nil {
		n, _ = strconv.ParseFloat(strings.Replace(found[1], ",", ".", 1), 64)
		return n, true
	}
	return 0, false
}

// isHidden reads every column that gives a status.
func isHidden(l *layout, cells []string) (bool, error) {
	for _, status := range l.all(cells, "status") {
		if status == "-1" || is(status, no+"|"+withheld) {
			return true, nil
		} else if _, numeric := count(status); !numeric && !is(status, yes+"|"+shown+"|"+some+"|"+later+"|"+none+"|") {
			return false, fmt.Errorf("the status %.40q is unknown: write active or draft, or ignore it with --column status=", status)
		}
	}
	return l.get(cells, "paused") == "all" || slices.ContainsFunc(l.all(cells, "withdrawn"), isYes), nil
}

func isUnlisted(l *layout, cells []string) bool {
	visibility := l.get(cells, "visibility")
	magento := l.names("productonline|attributeset|attributesetcode") // to which 1 is "not visible individually"
	return is(visibility, no+"|"+unlisted) || magento && visibility == "1"
}

// kindOf returns the type that WooCommerce or Magento gave a row. At Shopify a type is the shop's own word.
func kindOf(l *layout, cells []string) string {
	kind, _, _ := strings.Cut(l.get(cells, "kind"), ",")     // as in "simple, virtual"
	if name, ok := strings.CutSuffix(kind, " Product"); ok { // as Magento's grid has it
		kind = strings.ToLower(name)
	}
	if strings.Contains(squash(l.get(l.header, "id")), "handle") ||
		!oneOf(kind, "simple|virtual|downloadable|variable|variation|configurable|external|grouped|bundle") {
		kind = ""
	}
	if kind == "" && WebLink(l.get(cells, "external")) != "" {
		return "external"
	}
	return kind
}

func (o *offer) hasVariants() bool { return oneOf(o.kind, "variable|configurable") }

// notForSale gives the reason for which a product's own row leaves it out, if any.
func (o *offer) notForSale(group []*offer) string {
	switch {
	case o.hidden || o.unlisted:
		return "as not published"
	case o.kind == "external":
		return "as sold elsewhere"
	case oneOf(o.kind, "grouped|bundle"):
		return "as a set whose price depends on its parts"
	case o.hasVariants() && len(group) == 1:
		return "as its variants are not in the file"
	}
	return ""
}

// stockIn reads a count or a word.
func stockIn(l *layout, cells []string, field string) (stock, error) {
	cell := l.get(cells, field)
	switch n, numeric := count(cell); {
	case cell == "":
		return unsaid, nil
	case n > 0, !numeric && is(cell, yes+"|"+some+"|"+later):
		return inStock, nil
	case numeric, cell == "-", is(cell, no+"|"+none):
		return soldOut, nil
	}
	return unsaid, fmt.Errorf("the stock %.40q is unknown: write a number, in stock or out of stock, or ignore it with --column %s=", cell, field)
}

// stockOf ignores the count of a parent, since its variants hold the stock.
func stockOf(l *layout, cells []string, parent bool) (stock, error) {
	get := func(field string) string { return l.get(cells, field) }
	if isYes(get("sold_out")) || slices.ContainsFunc(l.all(cells, "status"), func(status string) bool { return is(status, none) }) {
		return soldOut, nil
	}
	available, err := stockIn(l, cells, "available")
	if err != nil || available == soldOut || get("stock") == "" {
		return available, err
	}
	untracked := l.has("tracked") && (get("tracked") == "" || isNo(get("tracked"))) && get("tracked_by_default") != "1"
	if parent || untracked || is(get("available"), later) || is(get("backorder"), yes+"|continue|notify") ||
		get("backorder") == "2" && l.has("available") { // to Magento, 2 allows them; to PrestaShop, it need not
		return inStock, nil
	}
	return stockIn(l, cells, "stock")
}
