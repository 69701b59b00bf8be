package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/estribo-go/estribo/internal/dev/demo"
	"github.com/estribo-go/estribo/internal/dev/e2e"
	"github.com/estribo-go/estribo/internal/dev/testenv"
	"github.com/estribo-go/estribo/llm/local"
)

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// shop returns a shell whose folder has the agent and its catalogue.
func shop(t *testing.T) *e2e.Shell {
	s := e2e.New(t)
	s.Write("agent.yaml", read(t, "agent.yaml"))
	if err := buildCatalogue(filepath.Join(s.Dir, "gifts.db")); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestTheRecordingStillFitsTheAgentAndItsCatalogue(t *testing.T) {
	s := shop(t)
	var stdout, stderr strings.Builder
	d := demo.Demo{
		Program: s.Program, Agent: filepath.Join(s.Dir, "agent.yaml"), Prompt: defaultPrompt, Model: demo.Recorded,
		Recording: "recording.json", Work: s.Dir, Stdout: &stdout, Stderr: &stderr,
	}
	if err := d.Run(t.Context()); err != nil || !gjson.Get(stdout.String(), "gifts.0.id").Exists() || strings.Contains(stderr.String(), "cannot answer") {
		t.Fatalf("%v\n%s%s", err, &stderr, &stdout)
	}
}

func TestTheSearchRanksByKeywordsAndAnInventedGiftIsRefused(t *testing.T) {
	model := e2e.Script(t,
		e2e.Call("search_gifts", `{"keywords":"Gardening and BIRDS"}`),
		e2e.Answer(`{"gifts":[{"id":"thumb-piano","reason":"It was never found."}]}`),
		e2e.Answer(`{"gifts":[{"id":"bird-feeder","reason":"She likes birds."}]}`))
	shop(t).Run(append([]string{"run", "agent.yaml", "For a gardener", "--json"}, model.Flags()...)...).Exits(0).Has("output.gifts.#.id", `["bird-feeder"]`)
	if got := foundIDs(model.Requests()[1].Last()); !slices.Equal(got, []string{"bird-feeder", "herb-kit", "pruning-shears", "watering-can"}) {
		t.Errorf("the search found %q", got)
	}
}

func foundIDs(result string) (ids []string) {
	for _, id := range gjson.Get(result, "@dig:id").Array() {
		ids = append(ids, id.String())
	}
	return ids
}

// This tests the way from the binary to a real server and back, and not the model's judgement: it may fail the
// request, with a named reason. What it may never do is skip the search, or return an invented gift.
func TestRealModel(t *testing.T) {
	server, model := testenv.Program(t, "llama-server"), testenv.Var(t, "ESTRIBO_TEST_MODEL")
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	// Other tests share the machine, and two threads would wait for each other.
	s := shop(t).With("LLAMA_ARG_THREADS=1", "ESTRIBO_LLAMA_SERVER="+server, "ESTRIBO_MODEL_CACHE="+filepath.Join(cache, "estribo", "models")).
		With(e2e.Inherit("ESTRIBO_LLAMA_", "ESTRIBO_MODEL_", "HF_", "SSL_", "HTTPS_PROXY", "NO_PROXY")...)
	s.Write("agent.yaml", strings.NewReplacer("local/"+local.Default, "{name: local/"+model+", max_tokens: 150}",
		"steps: 8", "steps: 2").Replace(read(t, "agent.yaml")))
	run := s.Run("run", "agent.yaml", "A gift for a gardener", "--json")
	shown := s.Run("show", run.Get("id").Str, "--json").Exits(0)
	t.Log(shown.Get("messages.#.calls"), run.Get("[status,steps,output,error]"))
	shown.Has("messages.2.calls.0.name", "search_gifts")
	if code := run.Get("error.code").Str; !slices.Contains([]string{"", "gave_up", "loop", "limit", "output", "truncated"}, code) {
		t.Fatalf("the fault is not the model's:\n%s", run.Stderr)
	}
	var found []string
	for _, result := range shown.Get(`messages.#(tool=="search_gifts")#.text`).Array() {
		found = append(found, foundIDs(result.Str)...)
	}
	for _, id := range run.Get("output.gifts.#.id").Array() {
		if !slices.Contains(found, id.Str) {
			t.Errorf("it chose %s of %q", id, found)
		}
	}
}
