package estribo_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// TestImportsFollowTheArchitecture lists, for each inner package, all that it may depend on at any depth.
func TestImportsFollowTheArchitecture(t *testing.T) {
	const module = "github.com/estribo-go/estribo"
	journal := []string{"./llm", "./internal/tracecontext", "./internal/journal"}
	ledger := append(slices.Clone(journal), "./internal/ledger", "./internal/jsonx", "github.com/tidwall/...")
	loop := append(slices.Clone(ledger), "./internal/loop", "./internal/mask", "./internal/schema",
		"github.com/santhosh-tekuri/jsonschema/...", "github.com/dlclark/regexp2...", "golang.org/x/text/...")
	engine := append(slices.Clone(loop), "./internal/engine")
	adapter := []string{"./llm...", "github.com/tidwall/..."}
	for pkg, allowed := range map[string][]string{
		"./llm": {"./llm"}, "./llm/openai": adapter, "./llm/anthropic": adapter, "./llm/gemini": adapter, "./llm/chat": adapter,
		"./internal/journal": journal, "./internal/ledger": ledger, "./internal/loop": loop, "./internal/engine": engine,
		".": append(slices.Clone(engine), ".", "./internal/runfile", "./internal/textfile"),
	} {
		out, err := exec.Command("go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", pkg).Output()
		if err != nil {
			t.Fatal(err)
		}
		for path := range strings.FieldsSeq(strings.ReplaceAll(string(out), module, ".")) {
			if !slices.ContainsFunc(allowed, func(pattern string) bool {
				prefix, open := strings.CutSuffix(pattern, "...")
				return path == pattern || open && strings.HasPrefix(path, prefix)
			}) {
				t.Errorf("%s depends on %s", pkg, path)
			}
		}
	}
}
