package agentfile_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/agentfile"
	"github.com/estribo-go/estribo/estribotest"
	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/toolset/catalog"
	"github.com/estribo-go/estribo/internal/toolset/split"
	"github.com/estribo-go/estribo/llm"
)

// deskBackend serves what testdata/desk.yaml calls, and gives the body of each refund to the channel.
func deskBackend(t *testing.T) (url string, refunds chan string) {
	order := func(id, customer, status, sku string) string {
		return fmt.Sprintf(`{"id":%q,"customer":%s,%s"items":[{"sku":"mug","price":0.10},{"sku":%q,"price":0.3}]}`, id, customer, status, sku)
	}
	const ana, delivered = "9007199254740993", `"status":"delivered",`
	pages := map[string]string{
		"/customers/ana": `{"id":` + ana + `,"closed":false}`, "/customers/bo": `{"id":7,"closed":false}`,
		"/customers/cy": `{"id":8,"closed":true}`, "/items/mug": `{"returnable":true}`, "/items/cake": `{"returnable":false}`,
		"/orders/1": order("1", ana, delivered, "mug"), "/orders/2": order("2", ana, delivered, "mug"),
		"/orders/other": order("other", "9007199254740992", delivered, "mug"), "/orders/blank": order("blank", ana, "", "mug"),
		"/orders/sly":  order("sly", ana, `"status":"{bound.customer}",`, "mug"),
		"/orders/food": order("food", ana, delivered, "cake"), "/orders/odd": order("odd", ana, delivered, "gone"),
	}
	refunds = make(chan string, 10)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.Method == http.MethodPost {
			refunds <- string(body)
			fmt.Fprint(w, "refunded")
		} else if page, ok := pages[r.URL.Path]; ok {
			fmt.Fprint(w, page)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(site.Close)
	return site.URL, refunds
}

// play runs an agent under a scripted model, and compares what that hears of each call. A step is a tool, its
// arguments, and a part of the answer.
func play(t *testing.T, a *agent, steps ...[3]string) (*estribotest.Model, *estribo.Runner, *estribo.Run) {
	t.Helper()
	var turns []estribotest.Turn
	for _, step := range steps {
		turns = append(turns, estribotest.Call(step[0], step[1]))
	}
	model := estribotest.Script(t, append(turns, estribotest.Say("done"))...)
	a.Model = model
	runner, err := estribo.NewRunner(t.Context(), estribo.Config{Store: estribo.MemoryStore(), Logger: slog.New(slog.DiscardHandler)}, a)
	must(t, err)
	run, err := runner.Run(t.Context(), a.Name, estribo.Input{Prompt: "Go.", Caller: estribo.Caller{Claims: map[string]string{"name": "Ana"}}})
	if !errors.Is(err, estribo.ErrPaused) {
		must(t, err)
	}
	for i, request := range model.Requests()[1:] {
		if heard := request.Messages[len(request.Messages)-1].Text; !strings.Contains(heard, steps[i][2]) {
			t.Errorf("%q: the model heard %q", steps[i], heard)
		}
	}
	return model, runner, run
}

func offered(request llm.Request) (names []string) {
	for _, tool := range request.Tools {
		if !journal.Reserved(tool.Name) {
			names = append(names, tool.Name)
		}
	}
	return names
}

func refund(order, amount, heard string) [3]string {
	return [3]string{"refund", fmt.Sprintf(`{"order_id":%q,"amount":%s}`, order, amount), heard}
}

func TestAPolicyHoldsAsLoadedAndAsRestored(t *testing.T) {
	url, refunds := deskBackend(t)
	file := load(t, "testdata/desk.yaml", env("SHOP", url))
	if source := string(file.Agent.Source); strings.Contains(source, "withheld") {
		t.Errorf("an expression was taken for a credential: %s", source)
	}
	for _, a := range []*agent{file.Agent, restore(t, file.Agent.Source, env("SHOP", url)).Agent} {
		model, _, _ := play(t, a,
			refund("1", "0.1", "customer"),
			[3]string{"find_customer", `{"email":"cy"}`, "That account is closed."},
			[3]string{"find_customer", `{"email":"ana"}`, "9007199254740993"},
			[3]string{"find_customer", `{"email":"bo"}`, "cannot change to another"},
			refund("none", "0.1", "There is no such order."),
			refund("odd", "0.1", "Order odd has an unknown item."),
			refund("other", "0.1", "That order is not this customer's."),
			refund("sly", "0.1", "The order is {bound.customer}."),
			refund("blank", "0.1", "a check on this call could not be made"),
			refund("food", "0.1", "A rule does not allow this call."),
			refund("1", "0.40000000000000001", "Only $0.4 was paid."),
			refund("1", "-1", "zero or more"),
			refund("1", "0.3", "refunded"),
			refund("2", "0.21", "Not today."),
			refund("2", "0.2", "refunded"),
		)
		first := model.Requests()[0]
		equal(t, "tools offered", offered(first), []string{"refund", "find_customer"})
		if !strings.HasSuffix(first.Messages[0].Text, "name: \"Ana\"\nyear: true") {
			t.Errorf("the model was not shown its context: %s", first.Messages[0].Text)
		}
		equal(t, "refunds", len(refunds), 2)
		equal(t, "the first", <-refunds, `{"amount":0.3,"customer":9007199254740993,"order_id":"1"}`)
		<-refunds
	}
}

func TestAnApproverReadsTheSummaryAndAnEditMeetsTheRules(t *testing.T) {
	url, refunds := deskBackend(t)
	_, runner, run := play(t, load(t, "testdata/desk.yaml", env("SHOP", url)).Agent,
		[3]string{"find_customer", `{"email":"ana"}`, ""}, refund("1", "0.35", ""))
	equal(t, "the summary", run.Pending[0].Summary, "Refund 0.35 of 0.4 on order 1")
	edit := func(arguments string) error {
		_, err := runner.Decide(t.Context(), run.Ref(), estribo.Decision{
			Call: run.Pending[0].Call, Verdict: estribo.Approve, Operator: true, Arguments: json.RawMessage(arguments),
		})
		return err
	}
	if err := edit(`{"amount":0.45}`); !strings.Contains(fmt.Sprint(err), "Only $0.4 was paid.") {
		t.Errorf("got %v", err)
	}
	must(t, edit(`{"amount":0.4}`))
	_, err := runner.Resume(t.Context(), run.Ref())
	must(t, err)
	equal(t, "the refund", <-refunds, `{"amount":0.4,"customer":9007199254740993,"order_id":"1"}`)
}

func TestAVariableCannotRewriteAPolicy(t *testing.T) {
	url, refunds := deskBackend(t)
	for _, opts := range []agentfile.Options{env("SHOP", url, "LARGE", "0 && false"), env("SHOP", url, "STATE", "' || true || '")} {
		play(t, load(t, "testdata/desk.yaml", opts).Agent, [3]string{"find_customer", `{"email":"ana"}`, ""}, refund("1", "0.35", ""))
	}
	equal(t, "refunds", len(refunds), 0)

	opts := env()
	opts.Inspect = true
	path := write(t, tool+endpoint+"    let: {most: '${MOST}'}\n    rules: {require: args.id != most, else: No.}")
	play(t, load(t, path, opts).Agent, [3]string{"t", `{"id":"1"}`, "No."})
}

func TestAnOverrideHasAPolicy(t *testing.T) {
	_, opts, _ := notesServer(t)
	file := load(t, write(t, head+notesEntry+`    overrides:
      add: {look: {e: {tool: erase, arguments: {owner: args.owner}, else: "No {args.owner}."}}, rules: {require: "size(args.owner) > 0"}}
      erase: {effect: read_only, internal: true}
`), opts)
	model, _, _ := play(t, file.Agent, [3]string{"add", `{"owner":"Ana"}`, "No Ana."})
	equal(t, "tools offered", offered(model.Requests()[0]), []string{"add"})
}

func TestSplitTakesLookupsAlong(t *testing.T) {
	text, err := os.ReadFile("testdata/desk.yaml")
	must(t, err)
	spec, err := os.ReadFile("testdata/stock.yaml")
	must(t, err)
	opts := env("SHOP", "http://127.0.0.1:9")
	opts.Inspect = true
	for _, internal := range []string{"internal: true", "internal: false"} {
		path := write(t, strings.ReplaceAll(string(text), "internal: true", internal), "stock.yaml", string(spec))
		_, catalogs := surveyed(t, path, opts)
		equal(t, "the approval that lint sees", catalogs[0].Tools[0].Approval, "operator")
		plan, err := split.Split(catalogs[0], split.Options{MaxTools: 2})
		must(t, err)
		files, err := plan.Files("")
		must(t, errors.Join(err, split.WriteFiles(filepath.Dir(path), files, false)))
		_, team := surveyed(t, filepath.Join(filepath.Dir(path), files[0].Name), opts)
		offered := 0
		for _, c := range team {
			equal(t, "the context", c.Agent.ContextYAML, catalogs[0].Agent.ContextYAML)
			for _, tool := range c.Tools {
				if tool.Kind == catalog.Function {
					offered++
				}
			}
		}
		equal(t, internal, offered, map[string]int{"internal: true": 2, "internal: false": 4}[internal])
	}
}

func TestAPolicysFaultIsNamedWithItsLine(t *testing.T) {
	// The keys under test begin on line 9. r is a read-only tool.
	const reader = "\n  - {name: r, effect: read_only, binds: {customer: result.id}, http: {url: 'http://shop.test/'},\n" +
		"     input: {properties: {id: {}, home: {properties: {zip: {}}}}}"
	for line := range strings.Lines(strings.TrimSpace(`
rules: [{require: arg.id == 1}] → 9: tool t: require: unknown variable "arg": did you mean "args"?
rules: [{require: id == 1}] → 9: tool t: require: unknown variable "id": write args.id
rules: [{require: args.idd == 1}] → 9: tool t: require: unknown argument "idd": did you mean "id"?
rules: [{require: "args['idd'] == 1"}] → 9: tool t: require: unknown argument "idd"
rules: [{require: caller.subjet == 1}] → 9: tool t: require: unknown part of the caller "subjet": did you mean "subject"?
rules: [{require: bound.custmer == 1}] → 9: unknown bound name "custmer": did you mean "customer"?
pin: {id: {bound: custmer}} → 9: unknown bound name "custmer": did you mean "customer"?
look: {order: {tool: r}}¶rules: [{require: look.ordr.ok}] → 10: tool t: require: unknown lookup "ordr": did you mean "order"?
let: {paid: 1}¶rules: [{require: payd > 1}] → 10: tool t: require: unknown variable "payd": did you mean "paid"?
rules: [{require: result.ok}] → 9: tool t: require: there is no result here
let: {ok: result.ok}¶summary: "{ok}" → 10: tool t: summary: in {ok}: ok uses result
rules: [{require: item.ok}] → 9: tool t: require: there is no item here
look: {a: {tool: r, arguments: {id: item}}} → 9: tool t: arguments.id: there is no item here
rules: [{require: args.id}] → 9: tool t: require: args.id is neither true nor false
rules: [{require: size(args.id) + 1}] → 9: tool t: require: size(args.id) + 1 is neither true nor false
let: {a: "[1].map(x, x)"}¶approvals: [{by: caller, when: a}] → 10: tool t: when: a is neither true nor false
rules: [{require: args.id && true}] → 9: tool t: require: &&, ||, !
rules: [{require: args.id = 1}] → 9: tool t: require: "args.id = 1" is not a valid expression: write == to compare
rules: [{require: true and false}] → 9: tool t: require: "true and false" is not a valid expression: write && for and
rules: [{require: "[1].exist(x, x > 1)"}] → 9: tool t: require: unknown function "exist": did you mean "exists"?
rules: [{require: len(args.id) > 1}] → 9: tool t: require: unknown function "len": write size
let: {paid: 1}¶rules: [{require: let.paid > 1}] → 10: tool t: require: "let.paid > 1" is not a valid expression: write a let's name alone
let: {note: We sell shoes} → 9: tool t: let.note: "We sell shoes" is not a valid expression: mismatched input 'sell' expecting <EOF>; fixed text
let: {day: "now.format('YYYY-MM-DD')"} → 9: tool t: let.day: "YYYY-MM-DD" is no Go layout
let: {day: "now.format('%d/%m/%Y', 'UTC')"} → 9: tool t: let.day: "%d/%m/%Y" is no Go layout
let: {paid: 1}¶summary: "Pay ${paid}" → 10: tool t: summary: ${paid} reads the environment: write $${paid}
look: {a: {tool: r, arguments: {id: {args.id}}}} → 9: tool t: arguments.id: {args.id} is a map with nothing under its key
pin: {id: bound.customer} → 9: a pin is no expression, and this text would be sent as it is: write {bound: customer}
pin: {id: caller.claims.shop} → 9: a pin is no expression, and this text would be sent as it is: write {caller: claims.shop}
rules: [{require: "[1].sum() > 1"}] → 9: tool t: require: sum is not called in this way
rules: [{require: 1e999999999 > 1}] → 9: tool t: require: a number may have at most 400 digits
rules: [{require: now < now + duration('30d')}] → 9: tool t: require: a duration is written as '720h'
outcome: {done: look.a.ok} → 9: tool t: done: there is no look here
outcome: {accepted: status} → 9: tool t: accepted: status is neither true nor false
outcome: {notdone: true} → 9: unknown key "notdone" in outcome: did you mean "not_done"?
rules: [{require: status == 200}] → 9: tool t: require: there is no status here
undo: {tool: rr} → 9: unknown tool "rr"
undo: {tool: r} → 9: tool t: undo: r is read_only
undo: {tool: t, arguments: {id: result.id}} → 9: tool t: undo: a cycle
detach: true → 9: tool t: detach: it needs a key_scope
key: []→, outcome: {done: true} → 11: tool r: outcome: would do nothing on a read_only tool
rules: [{requires: true}] → 9: unknown key "requires" in a rule: did you mean "require"?
rules: [{else: No.}] → 9: a rule needs the key require
rules: [{require: true, else: "{args.id"}] → 9: tool t: else: a { is not closed
rules: [{require: "args.id == '${SHOP_TOKEN}'"}] → 9: the variable SHOP_TOKEN in require looks like a credential
summary: {args.id} → 9: summary must be text, not a map: put quotes
let: {a: b, b: a}¶rules: [{require: a}] → 9: tool t: let.b: a cycle: a needs b needs a
let: {now: 1} → 9: let: now is the name of a variable
let: {a-b: 1} → 9: let: "a-b" cannot be a name
look: {a: {tool: rr}} → 9: unknown tool "rr"
look: {a: {tool: t}} → 9: the lookup a calls t, which is not read_only
look: {a: {tool: r, arguments: {idd: 1}}} → 9: r: unknown argument "idd": did you mean "id"?
let: {x: look.a}¶look: {a: {tool: r, each: look.b}, b: {tool: r, arguments: {id: x}}} → 10: look: a cycle: a needs b needs a
quotas: [{name: q, max: -1}] → 9: max must be a number from 0 up
quotas: [{name: q}] → 9: a quota needs the key max
approvals: [{by: boss}] → 9: by must be caller or operator
approval: always¶approvals: [{by: caller}] → 10: tool t: approvals: it is the longer form of approval
binds: {a: result.id} → 9: tool t: binds: only a read_only tool
internal: true → 9: tool t: internal: only a read_only tool
key: []→, rules: [{require: args.home.zipp == 1}] → 11: tool r: require: unknown argument "zipp": did you mean "zip"?
key: []→, look: {a: {tool: r}} → 11: tool r: look: a cycle
key: []→, internal: true}¶serve: [r]¶x-a: { → 12: r is internal, so it cannot be served
key: []→}¶context: {a: args.id → 12: context.a: there is no args here`)) {
		keys, want, _ := strings.Cut(strings.TrimSpace(line), " → ")
		keys, more, _ := strings.Cut(keys, "→")
		text := tool + endpoint + "    " + strings.ReplaceAll(keys, "¶", "\n    ") + reader + strings.ReplaceAll(more, "¶", "\n") + "}"
		if got := refusal(t, write(t, text), shopEnv()); !strings.HasPrefix(got, "a.yaml:"+want) || strings.Contains(got, "\n") {
			t.Errorf("%s%s:\n got %s\nwant %s", keys, more, got, want)
		}
	}
}

func TestATeamHasOneDefinitionOfAQuota(t *testing.T) {
	const quota = "    let: {who: %s}\n    quotas: [{name: q, max: %s, per: %s}]\n"
	first := tool + endpoint + fmt.Sprintf(quota, "args.id", "5", "who + 'a'") + "  - agent: b.yaml"
	team := func(terms ...any) string {
		return write(t, first, "b.yaml", strings.NewReplacer("name: a", "name: b", "name: t", "name: u").Replace(tool)+endpoint+fmt.Sprintf(quota, terms...))
	}
	load(t, team("args.id", "5.0", "who+'a'"), env())
	for _, terms := range [][]any{{"args.id", "6", "who + 'a'"}, {"args.id", "5", "who + 'b'"}, {"caller.subject", "5", "who + 'a'"}} {
		if got := refusal(t, team(terms...), env()); !strings.Contains(got, ".yaml:10: ") || !strings.Contains(got, "another tool defines") {
			t.Errorf("%q: got %s", terms, got)
		}
	}
}
