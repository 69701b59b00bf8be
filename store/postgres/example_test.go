package postgres_test

import (
	"context"
	"log"
	"os"

	"github.com/estribo-go/estribo/store/postgres"
)

func ExampleOpen() {
	store, err := postgres.Open(context.Background(), os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()
	// Give the store to a Runner here, as each machine does.
}
