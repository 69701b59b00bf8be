package sqltool_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/internal/dev/testenv/pgtest"
	"github.com/estribo-go/estribo/internal/text/jsonx"
	"github.com/estribo-go/estribo/tools/sqltool"
)

const gifts = `create table gifts(id bigint, name text, price numeric);
	insert into gifts values (9007199254740993, 'Taza "ñ"', 19.99), (2, 'O''Brien', null);`

func createSQLite(path, statements string) error {
	conn, err := sqlite3.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(fts5.Register(conn), conn.Exec(statements), conn.Close())
}

func open(t *testing.T, source string) *sqltool.DB {
	db := &sqltool.DB{Source: source}
	t.Cleanup(func() { db.Close() })
	return db
}

func sqliteDB(t *testing.T, more string) *sqltool.DB {
	path := filepath.Join(t.TempDir(), "a shop #1 100%.db")
	if err := createSQLite(path, gifts+more); err != nil {
		t.Fatal(err)
	}
	return open(t, path)
}

func postgresDB(t *testing.T, more string) *sqltool.DB {
	url := pgtest.URL(t)
	pgtest.Exec(t, url, gifts+more)
	return open(t, url)
}

func onBoth(t *testing.T, test func(*testing.T, *sqltool.DB)) {
	t.Run("sqlite", func(t *testing.T) { test(t, sqliteDB(t, "")) })
	t.Run("postgres", func(t *testing.T) { test(t, postgresDB(t, "")) })
}

func run(ctx context.Context, db *sqltool.DB, query, args string) (string, error) {
	tool := &estribo.Func[json.RawMessage, estribo.Content]{Input: estribo.SchemaJSON(`{"properties":{"a":{},"b":{}}}`)}
	if err := sqltool.Attach(tool, db, query); err != nil {
		return "", err
	}
	result, err := tool.Run(ctx, json.RawMessage(args))
	return result.Text, err
}

// expect takes a query, its arguments, and its result or else the start of the model's feedback.
func expect(t *testing.T, db *sqltool.DB, cases [][3]string) {
	t.Helper()
	for _, c := range cases {
		if err := db.Check(t.Context(), c[0]); err != nil {
			t.Errorf("%s: %v", c[0], err)
		}
		got, err := run(t.Context(), db, c[0], c[1])
		if feedback, _ := errors.AsType[estribo.Feedback](err); got != c[2] && !strings.HasPrefix(string(feedback), c[2]) {
			t.Errorf("%s with %s:\n got %.200s (%v)\nwant %s", c[0], c[1], got, err, c[2])
		}
	}
}

const (
	badValue = "the query failed with these arguments"
	tooLarge = "the query's result is over the limit of 32 MB"
)

func TestQueries(t *testing.T) {
	onBoth(t, func(t *testing.T, db *sqltool.DB) {
		expect(t, db, [][3]string{
			{"select price, name, id from gifts where id = :a", `{"a":9007199254740993}`, `[{"price":19.99,"name":"Taza \"ñ\"","id":9007199254740993}]`},
			{"select id from gifts where id = :a", `{"a":9007199254740992}`, `[]`},
			{"select id, price from gifts where name = :a;  -- the end", `{"a":"O'Brien"}`, `[{"id":2,"price":null}]`},
			{"select id from gifts where name = :a", `{"a":"' or 1=1; drop table gifts --"}`, `[]`},
			{"select id from gifts where :a is null or price < :a order by id", `{}`, `[{"id":2},{"id":9007199254740993}]`},
			{"select id from gifts where :a is null or price < :a", `{"a":20.5}`, `[{"id":9007199254740993}]`},
			{"select id from gifts order by id limit:a offset :b", `{"a":1,"b":0}`, `[{"id":2}]`},
			{"/* :x; */ select ':y;''?' as \":z\" -- :w's\nfrom gifts where id = :b and :a", `{"a":true,"b":2}`, `[{":z":":y;'?"}]`},
			{"with g as (select * from gifts) select count(*) as n from g", `{}`, `[{"n":2}]`},
		})
	})
}

func TestSQLite(t *testing.T) {
	db := sqliteDB(t, "create virtual table search using fts5(name); insert into search select name from gifts; pragma journal_mode = wal")
	expect(t, db, [][3]string{
		{"select name from search where search match :a order by rank", `{"a":"taz*"}`, `[{"name":"Taza \"ñ\""}]`},
		{"select name from search where search match 'nme:' || :a", `{"a":"kid's"}`, badValue},
		{"select id as [:x] from gifts where id in (select value from json_each(:a))", `{"a":[2,3]}`, `[{":x":2}]`},
		{"select x'00ff' as b, -1e999 as i, :a as big", `{"a":123456789012345678901234567890}`, `[{"b":"AP8=","i":"-Infinity","big":"123456789012345678901234567890"}]`},
		{"select zeroblob(40000000)", `{}`, tooLarge},
	})
}

func TestPostgres(t *testing.T) {
	db := postgresDB(t, "create function wipe() returns int language sql as 'delete from gifts; select 1'")
	expect(t, db, [][3]string{
		{"select :a::numeric as n, '2026-01-02'::date as d, true as t", `{"a":0.10000000000000000001}`, `[{"n":0.10000000000000000001,"d":"2026-01-02","t":true}]`},
		{"select id from gifts where name = any(:a)", `{"a":["x\\\",","O'Brien",null]}`, `[{"id":2}]`},
		{"select (array[1,2,:a])[2:id] as s, $x$:y'$x$ as d, e'\\':z' as e /* /* :n */ :m */ from gifts where id = 2", `{"a":3}`, `[{"s":[2],"d":":y'","e":"':z"}]`},
		{"select :a::jsonb ? 'k' as has", `{"a":{"k":1}}`, `[{"has":true}]`},
		{"select :a::date", `{"a":"someday"}`, badValue},
		{"select repeat('x', 40000000)", `{}`, tooLarge},
		{"select repeat('x', 3000000) from generate_series(1, 100000)", `{}`, tooLarge},
	})
	if _, err := run(t.Context(), db, "select set_config('default_transaction_read_only', 'off', false)", "{}"); err != nil {
		t.Error(err)
	}
	if _, err := run(t.Context(), db, "select wipe()", "{}"); err == nil || !strings.Contains(err.Error(), "read-only") {
		t.Errorf("a function that writes: got %v", err)
	}
}

func TestNothingWrites(t *testing.T) {
	onBoth(t, func(t *testing.T, db *sqltool.DB) {
		other := filepath.Join(t.TempDir(), "other.db")
		for _, query := range []string{
			"delete from gifts", "select 1; delete from gifts", "pragma query_only = off", "attach '" + other + "' as o", "vacuum into '" + other + "'",
			"with g as (select 1) delete from gifts returning id", "with d as (delete from gifts returning id) select * from d",
			"select * into copied from gifts", "/* select */ drop table gifts", "set transaction read write",
		} {
			if _, err := run(t.Context(), db, query, "{}"); err == nil || db.Check(t.Context(), query) == nil {
				t.Errorf("%s was accepted", query)
			}
		}
		expect(t, db, [][3]string{{"select count(*) as n from gifts", "{}", `[{"n":2}]`}})
		if _, err := os.Stat(other); err == nil {
			t.Error("a file was created")
		}
	})
}

func TestFaultyQueriesAreNamed(t *testing.T) {
	onBoth(t, func(t *testing.T, db *sqltool.DB) {
		for query, want := range map[string]string{
			"select :c": ":c is not an argument: input has a, b", "select $1": "write each as :name", "select 'a": "never closed", "": "one SELECT",
			"select id, id from gifts": `two columns named "id"`, "select nme from gifts": "nme", "select 1 from gift": "gift",
		} {
			if _, err := run(t.Context(), db, query, "{}"); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q: got %v, want %q", query, err, want)
			}
		}
	})
}

func TestASlowQueryEndsWithItsContext(t *testing.T) {
	onBoth(t, func(t *testing.T, db *sqltool.DB) {
		var calls sync.WaitGroup
		for range 10 {
			calls.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
				defer cancel()
				_, err := run(ctx, db, "with recursive n(i) as (select 1 union all select 1 from n) select count(*) from n", "{}")
				if !errors.Is(err, context.DeadlineExceeded) {
					t.Errorf("got %v", err)
				}
			})
		}
		calls.Wait()
		expect(t, db, [][3]string{{"select 1 as n", "{}", `[{"n":1}]`}})
	})
}

func TestAMissingDatabaseIsNotCreated(t *testing.T) {
	dir := t.TempDir()
	if err := open(t, filepath.Join(dir, "none.db")).Check(t.Context(), "select 1"); !errors.Is(err, sqltool.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
	if files, _ := os.ReadDir(dir); len(files) > 0 {
		t.Errorf("it left %v", files)
	}
	for _, source := range []string{"mysql://u:hush@db.test/a", "postgres://u:hu@sh/hush@db.test/a", "host=db.test password=hush"} {
		if err := open(t, source).Check(t.Context(), "select 1"); err == nil || strings.Contains(err.Error(), "hush") {
			t.Errorf("got %v", err)
		}
	}
}

func TestOrdinaryWordsInAFullTextQuery(t *testing.T) {
	db := sqliteDB(t, `create virtual table found using fts5(title);
		insert into found values ('red t-shirt'), ('blue t-shirt, 2.5 kg'), ('mum''s mug & spoon')`)
	const rows = "select rowid as n from found"
	var cases [][3]string
	for words, want := range map[string]string{
		`t-shirt`: "12", `mum's mug?`: "3", `2.5`: "2", `mug & spoon`: "3", `t-shi*`: "12", `"red t-shirt`: "1",
		`t-shirt -red 2.5`: "2", `mum's OR "red t-shirt"`: "13", `mug OR`: "3", `size: large`: "", ``: "", `?`: "",
		`title:(red OR mug) NOT spoon`: "1",
	} {
		var found []string
		for _, n := range want {
			found = append(found, `{"n":`+string(n)+"}")
		}
		for _, search := range []string{" where title MATCH :a and :a not like '\"t-%'", "(:a)", " where found = :a"} {
			cases = append(cases, [3]string{rows + search, `{"a":` + jsonx.Quote(words) + "}", jsonx.List(found)})
		}
	}
	expect(t, db, append(cases, [3]string{rows + " where found match lower(trim(:a))", `{"a":"mum's"}`, `[{"n":3}]`}))
}
