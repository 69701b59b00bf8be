package contract

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "add what is new to the golden files")

// hold compares facts, one a line, with those of a golden file.
func hold(t *testing.T, name string, facts []string) {
	t.Helper()
	path := filepath.Join("testdata", name+".txt")
	data, err := os.ReadFile(path)
	if err != nil && !*update {
		t.Fatal(err)
	}
	promised := strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' || r == '\r' })
	for _, fact := range promised {
		if !slices.Contains(facts, fact) {
			t.Errorf("%s: no longer true: %s", path, fact)
		}
	}
	for _, fact := range facts {
		if !slices.Contains(promised, fact) && !*update {
			t.Errorf("%s: new, so run with -update: %s", path, fact)
		}
	}
	if *update {
		all := slices.Compact(slices.Sorted(slices.Values(append(promised, facts...))))
		if err := os.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}
