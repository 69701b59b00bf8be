package cli_test

import (
	"os"
	"strings"
	"testing"
)

// The file is sparse, and is refused by its size before any of it is read.
func TestAFileIsRefusedAtItsLimit(t *testing.T) {
	w := newWorld(t)
	if err := os.Truncate(w.Write("huge", ""), 1<<30); err != nil {
		t.Fatal(err)
	}
	w.Write("api.yaml", "name: api\nserve: ['*']\ntools: [{openapi: {spec: huge}}]")
	for line, limit := range map[string]string{
		"run clerk.yaml Hi --prices huge": "1 MB",
		"run clerk.yaml Hi --attach huge": "32 MB",
		"check clerk.yaml huge":           "16 MB",
		"eval clerk.yaml huge":            "64 MB",
		"lint huge":                       "32 MB",
		"lint api.yaml":                   "32 MB",
		"import huge":                     "256 MB",
	} {
		w.Run(strings.Fields(line)...).Exits(2).Says("huge", "over the limit of "+limit)
	}
}
