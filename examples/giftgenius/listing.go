package main

import (
	"context"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/estribo-go/estribo/examples/giftgenius/catalog"
)

// listing is the result of the catalog command.
type listing struct{ *catalog.Catalog }

func (s *settings) listCatalog(_ context.Context, args []string) (fmt.Stringer, error) {
	stock, err := catalog.ReadFile(args[0], s.options)
	return listing{stock}, err
}

func (l listing) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tPRICE\tSTOCK\tTITLE")
	for _, p := range l.Products {
		stock := "in"
		if !p.InStock {
			stock = "out"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", p.ID, p.Amount(), stock, p.Title)
	}
	_ = table.Flush() // a Builder does not fail
	fmt.Fprintf(&text, "\nProducts: %d\n%s", len(l.Products), strings.Join(l.Notes, "\n"))
	return text.String()
}
