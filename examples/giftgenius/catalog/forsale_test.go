package catalog_test

import (
	"strings"
	"testing"

	"github.com/estribo-go/estribo/examples/giftgenius/catalog"
)

// expect reads each file. One that must be refused has a part of its error after a "?".
func expect(t *testing.T, files map[string]string) {
	t.Helper()
	for file, want := range files {
		got, _, err := read(t, file, catalog.Options{Currency: "EUR"})
		if cause, refused := strings.CutPrefix(want, "?"); refused && err != nil && strings.Contains(err.Error(), cause) {
			continue
		}
		if got = strings.ReplaceAll(got, " EUR", ""); got != want {
			t.Errorf("%q:\n got %s, %v\nwant %s", file, got, err, want)
		}
	}
}

func TestOnlyWhatAShopperPaysIsThePrice(t *testing.T) {
	expect(t, map[string]string{
		"id,name,price,sale price\na,Mug,10,８\nb,Cup,5,n/a":                                                           "a|Mug|800; b|Cup|500",
		"id,name,price,sale price\na,Mug,10,#REF!":                                                                    "?#REF!",
		"id,name,price,Discount %\na,Mug,10,0.2":                                                                      "?0.2",
		"id,name,Price excl. VAT,qty,Total incl. VAT\na,Mug,10,3,36":                                                  "?before tax",
		"id,name,price,sale_price_cents\na,Mug,10,800":                                                                "?different units",
		"id;name;price;Discount amount\na;Mug;19.990,00;1.000":                                                        "a|Mug|1899000",
		"id;nombre;precio;Total con IVA\na;Taza;10;12,10":                                                             `?"precio" and "Total con IVA"`,
		"id,name,price,Price (incl. 21% VAT)\na,Mug,10,12.10":                                                         "?--column price=",
		"id,name,price,Gross\na,Mug,10,12.10":                                                                         "?--column price=",
		"id,name,price,Current price\na,Mug,10,8":                                                                     "?--column price=",
		"id;nombre;precio;P.V.P. (IVA incl.)\na;Taza;10;12,10":                                                        "?--column price=",
		"id,name,price,Cost incl. VAT,Shipping with tax\na,Mug,10,4,3":                                                "a|Mug|1000",
		"id,name,price,VAT included\na,Mug,10,yes":                                                                    "a|Mug|1000",
		"id,name,price,VAT included\na,Mug,10,no":                                                                     "?before tax",
		"Tarifa 2026. Precios sin IVA\nid;nombre;precio\na;Taza;10":                                                   "?before tax",
		"id,name,price\na,Mug,10\nAll prices exclude VAT":                                                             "?before tax",
		"id;name;price;id_tax_rules_group\n1;Mug;10.000000;1":                                                         "?before tax",
		"id,name,price,unit\na,Ham,26,kg\nb,Mug,5,each":                                                               "b|Mug|500",
		"id,name,price,weight,unit\na,Ham,26,2,kg":                                                                    "a|Ham|2600",
		"id,name,price,Minimal quantity\na,Cork,1,12\nb,Mug,5,1":                                                      "b|Mug|500",
		"id;Nombre;Precio;Precio promocional\na;Taza;10;8":                                                            "a|Taza|800",
		"id,name,price,Discounted price\na,Mug,10,8":                                                                  "a|Mug|800",
		"id,name,price,Discount %\na,Mug,10,20":                                                                       "a|Mug|800",
		"id;nombre;precio;descuento\na;Taza;10;20%\nb;Vaso;5;0":                                                       "a|Taza|800; b|Vaso|500",
		"id;nombre;precio;descuento\na;Taza;10;2":                                                                     "?percentage",
		"id,title,price,Sale Price,On Sale\na,Mug,10,8,No\nb,Cup,5,4,Yes":                                             "a|Mug|1000; b|Cup|400",
		"id,name,Regular price,Sale price\na,Mug,10,12":                                                               "a|Mug|1000",
		"id,name,price,sale price,Date sale price ends\na,Mug,10,8,6/30/2026 23:59":                                   "a|Mug|800",
		"handleId,name,price,discountMode,discountValue\na,Mug,10,PERCENT,20\nb,Cup,5,AMOUNT,1":                       "a|Mug|800; b|Cup|400",
		"Product ID;Name;Price tax included;Reference;Impact on price\n1;Poster;29;P-S;0\n1;Poster;29;P-L;20":         "?combination",
		"Product ID*;Attribute (Name:Type:Position)*;Value (Value:Position)*;Impact on price\n1;Size:select:0;L:1;20": "?combination",
	})
	_, notes, _ := read(t, "Product ID;Name;Price (tax excl.);Price (tax incl.)\n1;Poster;29;34.80", catalog.Options{})
	if !strings.Contains(notes, "combinations") {
		t.Errorf("nothing is said of PrestaShop's combinations: %s", notes)
	}
	chosen := catalog.Options{Currency: "EUR", Columns: map[string]string{"price": "precio", "status": ""}}
	if got, _, err := read(t, "Precios sin IVA\nid;nombre;precio;estado\na;Taza;10;Jalisco", chosen); got != "a|Taza|1000 EUR" {
		t.Errorf("with the column chosen: %s, %v", got, err)
	}
}

func TestWhatCannotBeBoughtIsNotOffered(t *testing.T) {
	const mug, both = "a|Mug|500", "a|Mug|500; b|Cup|400!"
	files := map[string]string{
		"ID;Name *;Price tax included;Quantity;Available for order (0 = No, 1 = Yes);Out of stock\na;Mug;5;0;1;1\nb;Cup;4;0;1;0":         both,
		"id,name,price\na,<b>Mug</b>,5\nb,Cup<br/>set <XL>,4":                                                                            "a|Mug|500; b|Cup set <XL>|400",
		"sku,name,price,product_online,visibility\na,Mug,5,1,4\nb,Cup,4,1,1":                                                             mug,
		"sku,name,price,Type\na,Mug,5,Simple Product\nb,Cup,4,Bundle Product":                                                            mug,
		"id,sku,name,price,product_type,configurable_variations\n1,H-S,Hoodie-S,5,simple,\n2,H,Hoodie,5,configurable,\"sku=H-S,size=S\"": "2|Hoodie|500",
		"id,name,price\na,Salt &amp;amp; pepper,5\nb,'+1 mug,4":                                                                          "a|Salt & pepper|500; b|+1 mug|400",
	}
	for _, c := range [][4]string{
		{"Status", "Live", "Unpublished", mug}, {"Status", "publish", "Paused", mug}, {"Estado", "Nuevo", "Descatalogado", mug},
		{"Estado", "Activada", "Deshabilitado", mug}, {"Status", "active", "sold_out", both}, {"Status", "active", "retiré", "?retiré"},
		{"Enabled", "TRUE", "FALSE", mug}, {"is_active", "t", "f", mug}, {"Product Visible?", "Y", "N", mug},
		{"Allow Purchases?", "Y", "N", mug}, {"Mostrar en tienda", "SI", "NO", mug}, {"Published", "WAHR", "FALSCH", mug},
		{"Published", "2019-05-01", "0", mug}, {"Visibility", "1", "0", mug}, {"Visibility", "Everywhere", "Nowhere", mug},
		{"Visibility", "public", "private", mug}, {"Archived", "N", "Y", mug}, {"Discontinued", "", "x", mug},
		{"Hidden", "false", "true", mug}, {"External URL", "", "https://cups.example/b", mug},
		{"Sold out", "no", "yes", both}, {"Agotado", "", "Sí", both}, {"Stock", "3 units", "0 units", both},
		{"Stock", "Unlimited", "None", both}, {"Stock", ">10", "No stock", both}, {"Stock", "4", "ausverkauft", "?ausverkauft"},
		{"Available", "2.00", "0.00", both}, {"Available", "2", "-1", both}, {"In stock", "✓", "✗", both},
		{"Current Stock Level", "2", "0", both}, {"Quantity on hand", "2", "0", both}, {"Qty Available", "2", "0", both},
		{"Unidades disponibles", "2", "0", both}, {"Availability", "https://schema.org/InStock", "https://schema.org/OutOfStock", both},
	} {
		files["id,name,price,"+c[0]+"\na,Mug,5,"+c[1]+"\nb,Cup,4,"+c[2]] = c[3]
	}
	expect(t, files)
}
