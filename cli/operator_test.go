package cli_test

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/estribo-go/estribo/internal/dev/e2e"
)

func TestAnOperatorListsDisablesAndErases(t *testing.T) {
	w := newWorld(t, e2e.Call("charge", `{"cents":1200,"card":"4242-4242","memo":"763 Zorra Street"}`), e2e.Say("Paid."))
	call := w.pause("--subject", "zorra", "--session", "chat")
	w.Run("disable", "charge", "--reason", "a fraud").Exits(0)
	w.Run("disable").Says("charge", "a fraud")
	waiting := w.Run("approve", "o-1", call, "--by", "lee").Exits(3).Says("a fraud")
	w.Run("erase", "--subject", "zorra", "--json").Exits(1).Has("kept.0.run", "o-1")
	w.wantWrites(0)
	w.paste(waiting, "enable").Exits(0).Says("is done")
	w.wantWrites(1)

	w.Run("effects").Says("charge", "zorra", "lee", "1200").Lacks("4242")
	w.Run("effects", "--csv", "--search", "street").Says("o-1,c1,charge,done").Lacks("4242")
	w.Run("effects", "--search", "4242-", "--json").Has("effects", "[]")
	w.Run("runs", "--all-tenants", "--subject", "zorra", "--since", "1h").Says("TENANT", "VERSION", "o-1")
	w.Run("runs", "--until", "2020-01-01", "--json").Has("runs", "[]")
	for line, want := range map[string]string{
		"effects --tool chrage": "did you mean charge", "effects --subject zora": "no such subject", "effects --state paid": "one of",
		"effects --csv --tool=": "--tool", "runs --subject zora": "no such subject", "runs --since friday": "such as 24h",
		"runs --all-tenants --tenant x": "not both", "disable chrage --reason x": "did you mean charge", "disable charge": "--reason",
		"enable charge": "nothing is disabled under that name", "erase --subject zora": "no such subject", "erase": "--subject",
	} {
		if r := w.Run(strings.Fields(line)...).Exits(2).Says(want); r.Stdout != "" {
			t.Errorf("%s printed %s", line, r.Stdout)
		}
	}

	w.Run("erase", "--subject", "zorra").Exits(0).Says("1 run, 1 session and 1 effect")
	w.Run("effects").Says("(erased)")
	if stored, err := os.ReadFile(w.DB); err != nil || bytes.Contains(bytes.ToLower(stored), []byte("zorra")) {
		t.Errorf("the store still has her text: %v", err)
	}
}
