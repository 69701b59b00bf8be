package local

import (
	"testing"

	"github.com/estribo-go/estribo/llm"
)

func TestWithSharesTheServerUnderItsOwnSettings(t *testing.T) {
	base := fakeModel(t)
	base.Settings.Seed = new(int64(1))
	servers := map[string]bool{}
	for want, model := range map[string]llm.Model{"1": base, "2": base.With(llm.Settings{Seed: new(int64(2))})} {
		reply, err := model.Generate(t.Context(), &llm.Request{Messages: user("say:SEED")})
		if err != nil || reply.Message.Text != want {
			t.Fatalf("got %+v, %v; want the seed %s", reply, err, want)
		}
		servers[base.running.Load().server.URL] = true
	}
	if len(servers) != 1 {
		t.Errorf("the servers are %v", servers)
	}
}
