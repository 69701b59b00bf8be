package main

import (
	"errors"
	"flag"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/estribo-go/estribo/examples/giftgenius/catalog"
	"github.com/estribo-go/estribo/examples/giftgenius/checkout"
	"github.com/estribo-go/estribo/examples/giftgenius/checkout/acp"
	"github.com/estribo-go/estribo/examples/giftgenius/checkout/merchant"
	"github.com/estribo-go/estribo/examples/giftgenius/checkout/stripe"
	"github.com/estribo-go/estribo/examples/giftgenius/gifts"
	"github.com/estribo-go/estribo/examples/giftgenius/money"
)

// settings holds the flags. Secrets come from the environment instead.
type settings struct {
	catalog  string
	options  catalog.Options
	partners map[string]gifts.Vendor

	acpURL, stripeReturn, stripeURL, merchantDir string
	safeMode                                     bool

	// demo is the embedded merchant, once it has been chosen as the backend.
	demo *merchant.Merchant
}

func (s *settings) flags() *flag.FlagSet {
	s.options.Columns, s.partners = map[string]string{}, map[string]gifts.Vendor{}
	flags := flag.NewFlagSet("giftgenius", flag.ContinueOnError)
	flags.Func("catalog", "sell the products in this CSV, TSV or ACP feed `FILE` (default the sample data)", func(path string) error {
		if s.catalog = path; path == "" {
			return errors.New("name a file")
		}
		return nil
	})
	flags.Func("currency", "the `CODE` of prices that name none, and the one to take where there are several", func(code string) (err error) {
		s.options.Currency, err = money.ParseCurrency(code)
		return err
	})
	flags.Func("decimal", "the catalogue's decimal `MARK`: dot or comma", s.setDecimal)
	flags.Func("column", "read a field from a column, as `FIELD=HEADER`, or with no header from none (repeatable)", s.addColumn)
	flags.StringVar(&s.options.Encoding, "encoding", "", "the `NAME` of the catalogue's encoding, if it is not UTF-8")
	flags.StringVar(&s.options.Link, "link", "", "the `URL` of products that have none, with {id} in it")
	flags.BoolVar(&s.options.SkipBadRows, "skip-bad-rows", false, "leave out the catalogue's faulty rows instead of stopping")
	flags.Func("vendor", "also search the MCP server at `NAME=URL`, with the token in $VENDOR_NAME_TOKEN (repeatable)", s.addVendor)

	flags.Func("acp", "check out with the ACP merchant at this `URL`, with the token in $ACP_TOKEN", setURL(&s.acpURL))
	flags.Func("stripe", "check out with Stripe, with the key in $STRIPE_SECRET_KEY, and send shoppers to this `URL` afterwards", setURL(&s.stripeReturn))
	flags.Func("stripe-api", "reach Stripe at this `URL`, such as a test double's", setURL(&s.stripeURL))
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}
	flags.StringVar(&s.merchantDir, "merchant-dir", filepath.Join(cache, "giftgenius", "merchant"),
		"the `FOLDER` of each card's checkout, and of the embedded merchant's sessions")
	flags.BoolVar(&s.safeMode, "safe-mode", false, "confirm checkouts, but ask no merchant")
	return flags
}

func setURL(to *string) func(string) error {
	return func(address string) error {
		if *to = catalog.WebLink(address); *to == "" {
			return errors.New("write an http or https address")
		}
		return nil
	}
}

func (s *settings) setDecimal(mark string) error {
	if s.options.Decimal = map[string]byte{"dot": '.', ".": '.', "comma": ',', ",": ','}[mark]; s.options.Decimal == 0 {
		return errors.New("write dot or comma")
	}
	return nil
}

func (s *settings) addColumn(pair string) error {
	field, header, ok := strings.Cut(pair, "=")
	if !ok {
		return errors.New("write FIELD=HEADER, such as price=Importe")
	}
	s.options.Columns[field] = header
	return nil
}

var vendorName = regexp.MustCompile(`^[a-z][a-z0-9_]{0,30}$`)

func (s *settings) addVendor(pair string) error {
	name, address, _ := strings.Cut(pair, "=")
	if !vendorName.MatchString(name) || catalog.WebLink(address) == "" || s.partners[name] != nil {
		return errors.New("write a new name in lower case and an address, such as crafts=https://crafts.example/mcp")
	}
	s.partners[name] = gifts.NewRemote(address, secret("VENDOR_"+strings.ToUpper(name)+"_TOKEN"))
	return nil
}

func secret(variable string) string { return strings.TrimSpace(os.Getenv(variable)) }

func (s *settings) backend(stock *catalog.Catalog, index *catalog.Index) (checkout.Backend, error) {
	acpToken, stripeKey := secret("ACP_TOKEN"), secret("STRIPE_SECRET_KEY")
	switch {
	case s.acpURL != "" && s.stripeReturn != "":
		return nil, errors.New("choose one of --acp and --stripe")
	case s.stripeURL != "" && s.stripeReturn == "":
		return nil, errors.New("--stripe-api needs --stripe")
	case s.acpURL+s.stripeReturn != "" && stock.CurrencyAssumed:
		return nil, errors.New("the catalogue does not name its currency, and a real checkout must be sure of it: pass --currency")
	case s.acpURL != "" && acpToken == "" && !s.safeMode:
		return nil, errors.New("--acp needs the merchant's bearer token in ACP_TOKEN")
	case s.acpURL != "":
		return &acp.Client{URL: s.acpURL, Token: acpToken}, nil
	case s.stripeReturn != "" && stripeKey == "" && !s.safeMode:
		return nil, errors.New("--stripe needs the account's secret key in STRIPE_SECRET_KEY")
	case s.stripeReturn != "" && s.catalog == "" && strings.Contains(stripeKey, "_live_"):
		return nil, errors.New("a live Stripe key would charge for sample products: pass --catalog, or use a test key")
	case s.stripeReturn != "":
		return &stripe.Client{Key: stripeKey, SuccessURL: s.stripeReturn, URL: s.stripeURL}, nil
	}
	s.demo = &merchant.Merchant{Products: index, Dir: s.merchantDir}
	return s.demo.Client(), nil
}

// linkOrigins lists the sites to which the widget is known to send a shopper.
func (s *settings) linkOrigins(stock *catalog.Catalog) (origins []string) {
	add := func(link string) {
		if u, err := url.Parse(link); err == nil && u.Host != "" && len(origins) < 20 && !slices.Contains(origins, u.Scheme+"://"+u.Host) {
			origins = append(origins, u.Scheme+"://"+u.Host)
		}
	}
	if add(s.acpURL); s.stripeReturn != "" {
		add("https://checkout.stripe.com")
	}
	for _, p := range stock.Products {
		add(p.Link)
	}
	return origins
}
