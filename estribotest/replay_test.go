package estribotest_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/estribotest"
)

// sale.json was exported from a scripted run. It is never made again, so it also holds later releases to
// the first version of the format.
const sale = "testdata/sale.json"

func till(t *testing.T) *estribo.Agent[string] {
	type payment struct {
		Card string `json:"card"`
	}
	charge := &estribo.Func[payment, string]{
		Name: "charge", Description: "Charge a card.", Effect: estribo.Write, Sensitive: []string{"card"},
		Input: estribo.SchemaJSON(`{"type":"object","properties":{"card":{"type":"string","pattern":"^[0-9]{16}$"}}}`),
		Run: func(context.Context, payment) (string, error) {
			t.Error("the tool was called")
			return "", nil
		},
	}
	return &estribo.Agent[string]{Name: "till", Instructions: "Sell.", Model: estribotest.Script(t), Tools: []estribo.Tool{charge}}
}

type objections struct {
	testing.TB
	text string
}

func (c *objections) Errorf(format string, args ...any) { c.text += fmt.Sprintf(format, args...) }

func TestReplay(t *testing.T) {
	estribotest.Replay(t, sale, nil)
	if run := estribotest.Replay(t, sale, till(t)); len(run.Effects) != 1 || string(run.Output) != `"Charged [masked-1]."` {
		t.Errorf("got %+v", run)
	}
	changed, heard := till(t), &objections{TB: t}
	changed.FirstToolChoice = "charge"
	if estribotest.Replay(heard, sale, changed); !strings.Contains(heard.text, "sale.json: step 1 (till) differs in the tool choice") {
		t.Errorf("the changed agent drew %q", heard.text)
	}
}
