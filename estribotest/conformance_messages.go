package estribotest

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/estribo-go/estribo/llm"
)

func (r *adapterRig) text() {
	const awkward = "\"Año\" <b>&</b> \\n\n\tdata: [DONE]\r\n\u2028 🐎 \x01 end"
	var shown strings.Builder
	req := &llm.Request{
		Messages: []llm.Message{{Role: llm.RoleSystem, Text: "Rules: " + awkward}, {Role: llm.RoleUser, Text: awkward}},
		OnText:   func(delta string) { shown.WriteString(delta) },
	}
	reply := r.says(awkward)
	reply.Usage = llm.Usage{InputTokens: 100, OutputTokens: 30}
	seen, got := r.exchange(req, reply)
	if !slices.EqualFunc(seen.Messages, req.Messages, func(a, b llm.Message) bool { return a.Role == b.Role && a.Text == b.Text }) {
		r.Errorf("the provider read %s\nwant %s", r.dump(seen), r.dump(req))
	}
	if got.Message.Role != llm.RoleAssistant || got.Message.Text != awkward || got.Stop != llm.StopDone || got.Usage != reply.Usage {
		r.Errorf("got %+v\nwant %+v", got, reply)
	}
	if shown.Len() > 0 && shown.String() != awkward {
		r.Errorf("the deltas add up to %q, want %q", shown.String(), awkward)
	}
}

func (r *adapterRig) choices() {
	memo := new(llm.Memo)
	for _, choice := range []llm.Choice{llm.Any, "refund", llm.None, llm.Auto} {
		req := r.ask()
		req.Choice, req.Memo = choice, memo
		seen, _ := r.exchange(req, r.says("ok"))
		inWords := seen.Messages[len(seen.Messages)-1].Text != req.Messages[0].Text
		if got := seen.Choice; got != choice && (got != "" || choice != llm.Auto) && (!inWords || choice == llm.Auto) {
			r.Errorf("choice %q arrived as %q, and not in words either", choice, got)
		}
		if len(seen.Tools) != 2 || seen.Tools[0].Description != "Finds an order." || !bytes.Contains(seen.Tools[0].Input, []byte(`"integer"`)) {
			r.Errorf("under choice %q the tools arrived as %s", choice, r.dump(seen))
		}
	}
}

func (r *adapterRig) parallelCalls() {
	calls := []llm.Call{
		{ID: "a1", Name: "find_order", Arguments: `{"id":9007199254740993}`}, // a float would round it
		{ID: "b2", Name: "find_order", Arguments: `{"id":2}`},
		{ID: "c3", Name: "refund", Arguments: `{"id":3}`},
	}
	_, got := r.exchange(r.ask(), r.says("Looking.", calls...))
	same := func(a, b llm.Call) bool {
		return a.Name == b.Name && strings.Join(strings.Fields(a.Arguments), "") == b.Arguments
	}
	if !slices.EqualFunc(got.Message.Calls, calls, same) || got.Message.Text != "Looking." || got.Stop != llm.StopDone {
		r.Fatalf("got %+v, want the calls %v", got, calls)
	}
	req := r.ask(r.answered(got.Message)...)
	seen, _ := r.exchange(req, r.says("ok"))
	if len(seen.Messages) != 5 || !slices.EqualFunc(seen.Messages[1].Calls, calls, same) {
		r.Fatalf("want one turn with all calls, and then their results; the provider read %s", r.dump(seen))
	}
	for i, call := range seen.Messages[1].Calls {
		if result := seen.Messages[2+i]; result.CallID != call.ID || result.Text != req.Messages[2+i].Text {
			r.Errorf("call %+v is answered by %+v", call, result)
		}
	}
}

func (r *adapterRig) missingIDs() {
	req, ids := r.ask(), map[string]bool{}
	for range 3 {
		call := llm.Call{Name: "find_order", Arguments: `{"id":1}`}
		_, got := r.exchange(req, r.says("", call, call))
		for _, call := range got.Message.Calls {
			ids[call.ID] = true
		}
		req.Messages = append(req.Messages, r.answered(got.Message)...)
	}
	if len(ids) != 6 || ids[""] {
		r.Errorf("six calls got the ids %v", ids)
	}
}

func (r *adapterRig) names() {
	names := []string{"shop.search", "shop_search", "shop/search", "2fa", "búsqueda", strings.Repeat("long", 40), strings.Repeat("long", 41)}
	req := r.ask()
	input := req.Tools[0].Input
	req.Tools, req.Choice = nil, llm.Choice(names[0])
	for _, name := range names {
		req.Tools = append(req.Tools, llm.Tool{Name: name, Input: input})
	}
	r.answer(func(w http.ResponseWriter, _ *http.Request, seen *llm.Request) {
		reply := r.says("")
		for i, tool := range seen.Tools {
			reply.Message.Calls = append(reply.Message.Calls, llm.Call{ID: string(rune('a' + i)), Name: tool.Name, Arguments: `{"id":1}`})
		}
		r.wire.Write(w, reply)
	})
	got, err := r.model.Generate(r.Context(), req)
	if err != nil || !slices.EqualFunc(got.Message.Calls, names, func(c llm.Call, name string) bool { return c.Name == name }) {
		r.Fatalf("got %+v, %v; want one call of each of %q", got, err, names)
	}
	req.Messages = append(req.Messages, r.answered(got.Message)...)
	seen, _ := r.exchange(req, r.says("ok"))
	if !slices.EqualFunc(seen.Messages[1].Calls, seen.Tools, func(c llm.Call, tool llm.Tool) bool { return c.Name == tool.Name }) {
		r.Errorf("the history names other tools than the list does: %s", r.dump(seen))
	}
	if forced := seen.Choice.Tool(); forced != "" && forced != seen.Tools[0].Name {
		r.Errorf("the forced tool is %q, but is listed as %q", forced, seen.Tools[0].Name)
	}
}

func (r *adapterRig) reasoning() {
	const signature = `"c2lnbmVk+/8="`
	reply := r.says("One moment.", llm.Call{ID: "a1", Name: "find_order", Arguments: `{"id":1}`})
	reply.Message.Native = &llm.Native{Data: json.RawMessage(signature)}
	_, got := r.exchange(r.ask(), reply)
	if got.Message.Text != reply.Message.Text {
		r.Errorf("the text is %q, want %q without the reasoning", got.Message.Text, reply.Message.Text)
	}
	var resumed llm.Message
	stored, err := json.Marshal(got.Message)
	if err == nil {
		err = json.Unmarshal(stored, &resumed)
	}
	if err != nil {
		r.Fatalf("the message cannot go through a journal: %v", err)
	}
	seen, _ := r.exchange(r.ask(r.answered(resumed)...), r.says("ok"))
	if m := seen.Messages[1]; m.Native == nil || string(m.Native.Data) != signature || m.Text != reply.Message.Text {
		r.Errorf("want the signature %s back; the provider read %s", signature, r.dump(seen))
	}
}

func (r *adapterRig) stops() {
	for _, stop := range []llm.Stop{llm.StopTruncated, llm.StopRefused, llm.StopUnknown} {
		reply := r.says("Refunding", llm.Call{ID: "a1", Name: "refund", Arguments: `{"id":1}`})
		reply.Stop = stop
		if _, got := r.exchange(r.ask(), reply); got.Stop != stop {
			r.Errorf("a reply that is %s came as %q", stop, got.Stop)
		}
	}
}

func (r *adapterRig) output() {
	for _, choice := range []llm.Choice{llm.None, llm.Auto} {
		if choice == llm.Auto && !llm.Describe(r.model).OutputWithTools {
			continue
		}
		req := r.ask()
		req.Choice = choice
		req.Output = json.RawMessage(`{"type":"object","properties":{"tracking_code":{"type":"string","maxLength":9}},"required":["tracking_code"]}`)
		seen, got := r.exchange(req, r.says(`{"tracking_code":"X1"}`))
		if !strings.Contains(r.dump(seen), "tracking_code") || choice == llm.Auto && len(seen.Tools) != 2 {
			r.Errorf("under choice %s the provider read %s", choice, r.dump(seen))
		}
		if got.Message.Text != `{"tracking_code":"X1"}` {
			r.Errorf("the output came as %q", got.Message.Text)
		}
	}
}

func (r *adapterRig) media() {
	want := []llm.Media{
		{Type: "image/png", Data: []byte("\x89PNG\xff")},
		{Type: "application/pdf", Data: []byte("%PDF-1.7"), Name: "invoice.pdf"},
		{Type: "image/jpeg", Data: []byte("\xff\xd8\xff")},
	}
	call := llm.Call{ID: "a1", Name: "find_order", Arguments: `{"id":1}`}
	req := r.ask(r.answered(r.says("", call, llm.Call{ID: "b2", Name: call.Name, Arguments: call.Arguments}).Message)...)
	req.Messages[0].Media, req.Messages[2].Media = want[:2], want[2:]
	seen, _ := r.exchange(req, r.says("ok"))
	var got []llm.Media
	for _, m := range seen.Messages {
		got = append(got, m.Media...)
	}
	if !slices.EqualFunc(got, want, func(a, b llm.Media) bool { return a.Type == b.Type && bytes.Equal(a.Data, b.Data) }) {
		r.Errorf("the provider read the media %v, want %v", got, want)
	}
}

// oddTurns is every kind of turn that a run can leave in its history.
func (r *adapterRig) oddTurns() [][]llm.Message {
	user := llm.Message{Role: llm.RoleUser, Text: "Go on."}
	called := func(id, name, arguments string) []llm.Message {
		return r.answered(r.says("", llm.Call{ID: id, Name: name, Arguments: arguments}).Message)
	}
	foreign := called("functions.find_order:0", "find_order", `{"id":1}`)
	foreign[0].Native = &llm.Native{Format: "another provider", Data: json.RawMessage(`[{"opaque":{"secret":"foreign-state"}}]`)}
	failed := called("e1", "refund", `{"id":1}`)
	failed[1].Text, failed[1].IsError = "", true
	return [][]llm.Message{
		called("a1", "find_order", `{"id":`),
		called("a2", "find_order", `[1]`),
		called("a3", "find_order", ""),
		called("a4", "no such tool!", `{}`),
		called("a5", "", `{}`),
		slices.Concat(called("same", "refund", `{"id":1}`), called("same", "refund", `{"id":2}`)),
		{r.says("").Message, user},
		{r.says(" \n").Message, user},
		{user, {Role: llm.RoleUser}, user},
		append(called("a6", "refund", `{"id":1}`), user),
		foreign,
		failed,
	}
}

func (r *adapterRig) histories() {
	for _, turn := range r.oddTurns() {
		for _, tools := range []int{2, 0} { // a handoff may leave none of the tools that were called
			req := r.ask(turn...)
			req.Tools = req.Tools[:tools]
			if seen, _ := r.exchange(req, r.says("ok")); strings.Contains(r.dump(seen), "foreign-state") {
				r.Errorf("another provider's native form was sent: %s", r.dump(seen))
			}
		}
	}
}

func (r *adapterRig) memo() {
	req, memo := r.ask(), new(llm.Memo)
	for _, turn := range r.oddTurns() {
		req.Messages = append(req.Messages, turn...)
		req.Memo = memo
		kept, _ := r.exchange(req, r.says("ok"))
		req.Memo = nil
		if fresh, _ := r.exchange(req, r.says("ok")); r.dump(kept) != r.dump(fresh) {
			r.Fatalf("with a memo the provider read\n%s\nand without, as after a resume,\n%s", r.dump(kept), r.dump(fresh))
		}
	}
}
