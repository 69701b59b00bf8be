package sqlite_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/estribo-go/estribo/store/sqlite"
)

func ExampleOpen() {
	dir, err := os.MkdirTemp("", "shop")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	store, err := sqlite.Open(context.Background(), filepath.Join(dir, "estribo.db"))
	if err != nil {
		log.Fatal(err)
	}
	// Give the store to a Runner here, and close it once the runs have stopped.
	fmt.Println(store.Close())
	// Output: <nil>
}
