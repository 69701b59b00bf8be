package catalog

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/estribo-go/estribo/examples/giftgenius/words"
)

// relate gives the variants of a product its id, as Shopify's rows have from the start.
func (im *importer) relate(offers []offer) (related []offer) {
	im.makeIDs(offers)
	parents, families := map[string]string{}, map[string][]*offer{}
	listed := map[string]offer{}
	for i := range offers {
		o := &offers[i]
		if o.parent == "" { // WooCommerce's variations name it by id:7, or by its SKU
			parents[o.ID], parents["id:"+o.ID], parents[o.sku] = o.ID, o.ID, o.ID
		}
		families[o.family] = append(families[o.family], o)
		for child := range strings.SplitSeq(o.children, "|") { // Magento: sku=H-S,size=S|sku=H-M,size=M
			if sku, option := magentoChild(child); sku != "" {
				listed[sku] = offer{parent: o.ID, option: option}
			}
		}
	}
	for id, family := range families {
		if id != "" && len(family) > 1 {
			unite(id, family)
		}
	}
	for _, o := range offers {
		if as, ok := listed[cmp.Or(o.sku, o.ID)]; ok {
			o.parent, o.option = as.parent, as.option
		}
		if o.parent != "" && parents[o.parent] != "" {
			o.sku, o.option = cmp.Or(o.sku, o.ID), cmp.Or(o.option, o.Title)
			o.ID, o.Title, o.Description, o.Tags, o.child = parents[o.parent], "", "", "", true
		}
		related = append(related, im.expand(o)...)
	}
	return related
}

// makeIDs names by its title a row that has no id. At Etsy, where listings may share both, each row is a product.
func (im *importer) makeIDs(offers []offer) {
	taken, made := map[string]int{}, false
	for i := range offers {
		o := &offers[i]
		if o.listing && (taken[o.ID] > 0 || strings.Contains(o.ID, ",")) {
			o.ID, o.sku = "", ""
		}
		id := o.ID
		if id == "" && o.priceText != "" {
			id, made = strings.Join(words.Split(o.Title), "-"), true
		}
		o.ID = id
		if taken[id]++; o.listing && id != "" && taken[id] > 1 {
			o.ID += "~" + strconv.Itoa(taken[id])
		}
	}
	if made {
		im.note("Where a row has no id, one was made from its title. To use another, pass --column id=HEADER.")
	}
}

func magentoChild(text string) (sku, option string) {
	var values []string
	for pair := range strings.SplitSeq(text, ",") {
		if name, value, ok := strings.Cut(pair, "="); name == "sku" {
			sku = value
		} else if ok {
			values = append(values, value)
		} else if values != nil { // a comma in a value
			values[len(values)-1] += "," + pair
		}
	}
	return sku, plainLine(strings.Join(values, " / "))
}

// unite makes one product of Google's rows with one item_group_id. Its title is the words that theirs share.
// If they share none, they stay products of their own.
func unite(id string, family []*offer) {
	shared, options := strings.Fields(family[0].Title), map[string]bool{}
	for _, o := range family {
		own := strings.Fields(o.Title)
		shared = slices.DeleteFunc(shared, func(word string) bool { return !slices.Contains(own, word) })
		options[o.option] = true
	}
	title := strings.Trim(strings.Join(shared, " "), " -–/,|(")
	if title == "" {
		return
	}
	for _, o := range family {
		if len(options) < len(family) || o.option == "" {
			o.option = o.Title
		}
		o.ID, o.sku, o.Title, o.child = id, o.ID, title, true
	}
}

// expand makes a variant of each combination of Etsy's choices, which come as lists in one row.
func (im *importer) expand(o offer) []offer {
	all := []offer{o}
	for _, list := range o.choices {
		values, before := strings.Split(list, ","), all
		if all = nil; len(before)*len(values) > 5000 {
			im.fault(o.place, errors.New("it has over 5,000 combinations of choices"))
			break
		}
		for _, v := range before {
			for _, value := range values {
				variant := v
				variant.sku, variant.option = "", strings.TrimPrefix(v.option+" / "+plainLine(value), " / ")
				all = append(all, variant)
			}
		}
	}
	return all
}
