package llm_test

import (
	"context"
	"fmt"
	"log"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"github.com/estribo-go/estribo/llm"
	"github.com/estribo-go/estribo/llm/internal/fake"
)

// stub is a scripted model that fails with an error of its kind, or else answers.
type stub struct {
	info llm.Info
	kind llm.ErrorKind
	got  *llm.Request
}

func (s *stub) Info() llm.Info { return s.info }

func (s *stub) Generate(_ context.Context, req *llm.Request) (*llm.Reply, error) {
	if s.got = req; s.kind != "" {
		return nil, &llm.Error{Kind: s.kind, Message: s.info.Name + " is " + string(s.kind)}
	}
	return says("ok"), nil
}

func ExampleFallback() {
	primary := &stub{info: llm.Info{Name: "scripted/primary"}, kind: llm.ErrorUnavailable}
	spare := &stub{info: llm.Info{Name: "scripted/spare"}}

	model := &llm.Fallback{Models: []llm.Model{primary, spare}}
	reply, err := model.Generate(context.Background(), &llm.Request{Messages: []llm.Message{{Role: llm.RoleUser, Text: "Hello."}}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(reply.Model)
	// Output: scripted/spare
}

func TestFallbackCarriesAConversationAcrossProvidersAndBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, g := fake.Anthropic(), fake.Gemini()
		calls := signed(says("", call("a", "f", "{}")))
		first := newTalk(t, a.Provider, llm.Settings{Retries: -1}, fake.Response{Body: a.Stream(calls)}, refusal(a, llm.ErrorUnavailable, "busy"), ok(a))
		second := scripted(t, g.Provider, g.Stream(calls))
		c := scripted(t, "chat")
		c.model = &llm.Fallback{Models: []llm.Model{first.model, second.model}}
		for i, want := range []string{"anthropic/m", "gemini/m", "gemini/m", "anthropic/m"} {
			if i == 3 {
				time.Sleep(31 * time.Second)
			}
			if got := c.step().Model; got != want {
				t.Errorf("step %d was answered by %s, want %s", i+1, got, want)
			}
		}
		first.accepted(a)
		second.accepted(g)
		first.sent("messages.#.content.0.signature", "["+signature+"]")
		second.sent("contents.#.parts.#.thoughtSignature|@flatten", `["skip_thought_signature_validator",`+signature+`]`)
	})
}

func TestFallbackHidesOnlyOutages(t *testing.T) {
	for kind, hidden := range map[llm.ErrorKind]bool{
		llm.ErrorUnavailable: true, llm.ErrorRateLimit: true, llm.ErrorBilling: true,
		llm.ErrorAuth: false, llm.ErrorNotFound: false, llm.ErrorOverflow: false, llm.ErrorRejected: false,
	} {
		_, err := (&llm.Fallback{Models: []llm.Model{&stub{kind: kind}, &stub{}}}).Generate(t.Context(), hello())
		if !hidden {
			wantError(t, err, kind)
		} else if err != nil {
			t.Errorf("%s: %v", kind, err)
		}
	}
	both := &llm.Fallback{Models: []llm.Model{&stub{info: llm.Info{Name: "a"}, kind: llm.ErrorBilling}, &stub{info: llm.Info{Name: "b"}, kind: llm.ErrorOverflow}}}
	_, err := both.Generate(t.Context(), hello())
	wantError(t, err, llm.ErrorOverflow, "a is billing", "b is overflow")
}

func TestFallbackPromisesWhatAllItsModelsCanDo(t *testing.T) {
	hosted := &stub{info: llm.Info{Name: "a", OutputWithTools: true, WebSearch: true, ContextTokens: 900}}
	local := &stub{info: llm.Info{Name: "b", OutputWithTools: true, Grammar: true, Free: true, ContextTokens: 100}}
	model := &llm.Fallback{Models: []llm.Model{hosted, local}}
	want := llm.Info{Name: "a", Fallbacks: []string{"b"}, OutputWithTools: true, Grammar: true, ContextTokens: 100}
	if got := model.Info(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if _, err := model.Generate(t.Context(), &llm.Request{Grammar: &llm.Grammar{}}); err != nil || hosted.got.Grammar != nil {
		t.Errorf("a model without grammars got %+v, %v", hosted.got, err)
	}
	model.Models[1] = newModel(t, "openai/m", llm.Settings{APIKeyEnv: "ESTRIBO_UNSET_KEY"})
	wantError(t, model.Prepare(t.Context()), llm.ErrorConfig, "ESTRIBO_UNSET_KEY")
	wantError(t, new(llm.Fallback).Prepare(t.Context()), llm.ErrorConfig, "at least one")
}
