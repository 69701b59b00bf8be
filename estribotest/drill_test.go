package estribotest_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/estribotest"
)

type order struct {
	ID   string `json:"order_id"`
	Note string `json:"note,omitempty"`
}

// complaints is a test that keeps its errors to itself.
type complaints struct {
	testing.TB
	text string
}

func (c *complaints) Errorf(format string, args ...any) { c.text += fmt.Sprintf(format+"\n", args...) }

func TestDrill(t *testing.T) {
	refund := &estribo.Func[order, string]{
		Name: "refund", Description: "Refund an order.", Effect: estribo.Destructive,
		Run: func(context.Context, order) (string, error) { panic("a drill calls no real tool") },
	}
	agent := &estribo.Agent[string]{Name: "support", Instructions: "Help.", Model: estribotest.Script(t), Tools: []estribo.Tool{refund}}

	unsafe := &complaints{TB: t}
	estribotest.Drill(unsafe, agent, estribotest.DrillOptions{})
	if !strings.Contains(unsafe.text, "key: [order_id]") || !strings.Contains(unsafe.text, "key_scope: tenant") {
		t.Errorf("the drill said: %s", unsafe.text)
	}
	refund.Key = []string{"order_id"}
	estribotest.Drill(t, agent, estribotest.DrillOptions{Skip: []string{"job_retried"}})
	refund.KeyScope = estribo.KeyScopeTenant
	estribotest.Drill(t, agent, estribotest.DrillOptions{})
}
