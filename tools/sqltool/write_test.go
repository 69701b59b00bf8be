package sqltool_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/estribotest"
	"github.com/estribo-go/estribo/internal/dev/testenv/pgtest"
	"github.com/estribo-go/estribo/tools/sqltool"
)

func writer(db *sqltool.DB, query string) (*estribo.Func[json.RawMessage, estribo.Content], error) {
	tool := &estribo.Func[json.RawMessage, estribo.Content]{
		Name: "reprice", Description: "Sets a price.", Effect: estribo.Write, Key: []string{"a"},
		Input: estribo.SchemaJSON(`{"type":"object","required":["a"],"properties":{"a":{},"b":{}}}`),
	}
	return tool, sqltool.Attach(tool, db, query)
}

// All the calls have one key, so the last can run only if the others are known to have done nothing.
func TestAWriteCommitsOrIsKnownNotTo(t *testing.T) {
	const stock = "create table stock(sku text, n integer check (n >= 0)); insert into stock values ('mug', 5);"
	for name, create := range map[string]func(*testing.T, string) *sqltool.DB{"sqlite": sqliteDB, "postgres": postgresDB} {
		t.Run(name, func(t *testing.T) {
			db := create(t, stock)
			const query = "update stock set n = n - :b where sku = :a and :b > 0 returning sku, n"
			tool, err := writer(db, query)
			if err != nil || db.CheckWrite(t.Context(), query) != nil {
				t.Fatal(err, db.CheckWrite(t.Context(), query))
			}
			model := estribotest.Script(t,
				estribotest.Call("reprice", `{"a":"mug","b":0}`), estribotest.Call("reprice", `{"a":"mug","b":9}`),
				estribotest.Call("reprice", `{"a":"mug","b":2}`), estribotest.Call("reprice", `{"a":"mug","b":2}`),
				estribotest.Say("Done."))
			agent := &estribo.Agent[string]{Name: "shop", Instructions: "Sell.", Model: model, Tools: []estribo.Tool{tool}}
			runner, err := estribo.NewRunner(t.Context(), estribo.Config{Store: estribo.MemoryStore()}, agent)
			if err != nil {
				t.Fatal(err)
			}
			if _, err := agent.Run(t.Context(), runner, estribo.Input{Prompt: "Go."}); err != nil {
				t.Fatal(err)
			}
			requests := model.Requests()
			for i, want := range []string{"nothing was changed", "constraint", `[{"sku":"mug","n":3}]`} {
				if messages := requests[i+1].Messages; !strings.Contains(messages[len(messages)-1].Text, want) {
					t.Errorf("call %d gave %q, want %q", i+1, messages[len(messages)-1].Text, want)
				}
			}
			expect(t, db, [][3]string{{"select n from stock", "{}", `[{"n":3}]`}})
		})
	}
}

func TestAWriteIsOneStatementThatReturnsItsRows(t *testing.T) {
	onBoth(t, func(t *testing.T, db *sqltool.DB) {
		for query, want := range map[string]string{
			"delete from gifts": "RETURNING", "drop table gifts": "one INSERT", "select 1": "one INSERT",
			"delete from gifts returning id; drop table gifts": "more than one", "delete from gift returning id": "gift",
		} {
			if err := db.CheckWrite(t.Context(), query); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q: got %v, want %q", query, err, want)
			}
		}
		if err := db.CheckWrite(t.Context(), "delete from gifts returning id"); err != nil {
			t.Error(err)
		}
		expect(t, db, [][3]string{{"select count(*) as n from gifts", "{}", `[{"n":2}]`}})
	})
}

// The setting stands in for a switchover: the open connections can no longer write, and a new one can.
func TestAWriteLeavesADemotedPrimary(t *testing.T) {
	url := pgtest.URL(t)
	pgtest.Exec(t, url, gifts)
	db := open(t, url)
	write := func(value string) error {
		tool, err := writer(db, "update gifts set id = id where id = :a returning "+value)
		if err == nil {
			_, err = tool.Run(t.Context(), json.RawMessage(`{"a":2}`))
		}
		return err
	}
	if err := write("set_config('default_transaction_read_only', 'on', false)"); err != nil {
		t.Fatal(err)
	}
	if first, second := write("id"), write("id"); second != nil {
		t.Errorf("got %v, and then %v", first, second)
	}
}
