package checkout

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/estribo-go/estribo/examples/giftgenius/catalog"
	"github.com/estribo-go/estribo/examples/giftgenius/money"
)

// Draft is one intended purchase of one gift, and the arguments of create_checkout_session. It has the
// title and the price because the arguments are what the shopper is shown to confirm.
type Draft struct {
	ID     string `json:"draft_id" max:"80" description:"The id of the gift's draft, which starts with draft_."`
	GiftID string `json:"gift_id" max:"500" description:"The gift's id, as the draft has it."`
	Title  string `json:"title" max:"2000" description:"The gift's title, as the draft has it."`
	Price  string `json:"price" max:"40" description:"The price with its currency, as the draft has it, such as 24.99 USD."`
}

// NewDraft returns a draft that no other equals. Nothing is stored: its id holds its time and a checksum.
func NewDraft(p catalog.Product) *Draft {
	d := &Draft{GiftID: p.ID, Title: titleOf(p), Price: p.Amount().String()}
	if len(p.Variants) > 0 && !strings.HasPrefix(p.Variants[0].ID, p.ID+"#") {
		d.GiftID = p.Variants[0].ID // a merchant sells the SKU
	}
	d.ID = d.sealed("draft_" + strconv.FormatInt(time.Now().Unix(), 36) + "_" + strings.ToLower(rand.Text()[:16]))
	return d
}

func titleOf(p catalog.Product) string {
	if len(p.Variants) > 0 && p.Variants[0].Title != "" && p.Variants[0].Title != p.Title {
		return p.Title + " (" + p.Variants[0].Title + ")"
	}
	return p.Title
}

// sealed adds a checksum, which stops a model from making up a new id for a retry, or the same id for two
// shoppers. It is no signature, and needs to be none: the price is checked against the catalogue.
func (d Draft) sealed(id string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", id, d.GiftID, d.Title, d.Price))
	return fmt.Sprintf("%s_%x", id, sum[:4])
}

// Made returns when the draft was made, before which no checkout for it can exist.
func (d Draft) Made() time.Time {
	digits, _, _ := strings.Cut(strings.TrimPrefix(d.ID, "draft_"), "_")
	seconds, _ := strconv.ParseInt(digits, 36, 64) // the checksum covers it
	return time.Unix(seconds, 0)
}

func (d Draft) order() (Order, error) {
	if at := strings.LastIndexByte(d.ID, '_'); at < 0 || d.sealed(d.ID[:at]) != d.ID {
		return Order{}, errors.New("this is not a draft that the shop made")
	}
	amount, err := money.Parse(d.Price)
	return Order{d, amount}, err
}
