package httptool_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/tools/httptool"
)

func ExampleAttach() {
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %s %s", r.Method, r.RequestURI, body)
	}))
	defer shop.Close()

	type Item struct {
		Cart string `json:"cart_id"`
		SKU  string `json:"sku"`
	}
	add := &estribo.Func[Item, estribo.Content]{Name: "add_to_cart", Effect: estribo.Write}
	if err := httptool.Attach(add, httptool.Endpoint{URL: shop.URL + "/carts/{cart_id}/items"}); err != nil {
		log.Fatal(err)
	}

	// An agent would list it among its Tools.
	result, err := add.Run(context.Background(), Item{Cart: "eu/7", SKU: "G-1"})
	fmt.Println(result.Text, err)
	// Output: POST /carts/eu%2F7/items {"sku":"G-1"} <nil>
}
