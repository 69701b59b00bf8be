package mcptool_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/internal/toolset/catalog"
	"github.com/estribo-go/estribo/tools/internal/tooltest"
	"github.com/estribo-go/estribo/tools/mcptool"
)

func TestProgramGetsOnlyItsOwnEnvironment(t *testing.T) {
	t.Setenv("MODEL_API_KEY", "ours")
	toolset := closing(t, program("shop"))
	toolset.Env["SHOP"] = "main"
	b := tooltest.New(t, toolset)
	c := b.Call("env", "{}")
	b.Want(c, "ok", "SHOP=main")
	if b.Want(c, "ok", "PATH="); strings.Contains(c.Result.Text, "MODEL_API_KEY") {
		t.Error("the program got our environment")
	}
}

func TestProgramIsRestarted(t *testing.T) {
	b := tooltest.New(t, closing(t, program("shop")))
	b.Want(b.Call("echo", `{"id":9007199254740993}`), "ok", "9007199254740993")
	c := b.Call("crash", "{}")
	if b.Want(c, "in_doubt", "connection"); !strings.Contains(b.Log(), "disk on fire") || strings.Contains(c.String(), "disk on fire") {
		t.Errorf("standard error belongs in the log alone: %s\n%s", b.Log(), c)
	}
	b.Want(b.Decide(b.Call("book", "{}"), estribo.Answer, "4"), "done", "booked 4")
}

func TestProgramThatCannotStart(t *testing.T) {
	broken := program("broken")
	broken.Env["SHOP_TOKEN"] = "open-sesame"
	tooltest.Refuses(t, broken, "exit status 3", "cannot sign in with [redacted]")
	tooltest.Refuses(t, &mcptool.Server{Command: []string{"no-such-mcp-server"}}, "no-such-mcp-server", "install it")

	broken = program("broken")
	broken.Listing = []byte(`{"tools":[{"name":"charge"}]}`)
	b := tooltest.New(t, broken)
	b.Want(b.Call("charge", "{}"), "not_done", "nothing was sent")
}

func canned(t *testing.T, tools string) *mcptool.Server {
	toolset := closing(t, program("canned"))
	toolset.Env["TOOLS"] = tools
	return toolset
}

func TestNoiseOnStandardOutput(t *testing.T) {
	const logged = `{"jsonrpc":"2.0","id":ID,"result":{"content":[{"type":"text","text":"another's"}]}}`
	for _, noise := range []string{
		"Saving... ", "\ufeff", "\x1b[2K50%\r", `{"level":"info"}`, `{ "open \`, "a line\n{\n",
		"upstream said " + logged + "\n", `got {"jsonrpc":"2.0","id":ID,"method":"tools/call"}` + "\n",
		"REPLY saved {1}", "\x1b[1mREPLY\x1b[0m", `{"jsonrpc":"2.0","method":"notifications/message","params":{}}`,
	} {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			toolset := canned(t, `[{"name":"save","annotations":{"destructiveHint":false}}]`)
			toolset.Env["NOISE"] = noise
			b := tooltest.New(t, toolset)
			b.Want(b.Call("save", "{}"), "done", "fine")
		})
	}
}

func TestOneBrokenSchema(t *testing.T) {
	const tools = `[{"name":"good","inputSchema":{"type":"object","properties":{"z":{},"a":{"maximum":9007199254740993}}}},` +
		`{"name":"bad","inputSchema":{"type":"object","properties":{"n":{"type":"whole"}}}}]`
	toolset := canned(t, tools)
	tooltest.Refuses(t, toolset, `"bad" has a broken input schema`, "include", "overrides")
	listing, err := toolset.List(t.Context())
	if read, _ := catalog.Parse("", listing); err != nil || string(listing) != `{"tools":`+tools+`}` || len(read.Tools) != 2 {
		t.Errorf("the listing is not as the server wrote it: %s, %v", listing, err)
	}

	toolset = canned(t, tools)
	toolset.Include = []string{"good"}
	b := tooltest.New(t, toolset)
	b.Want(b.Call("good", "{}"), "done", "fine\n[Left out")
	toolset = canned(t, tools)
	toolset.Overrides = map[string]func(*mcptool.Tool){"bad": func(tool *mcptool.Tool) { tool.Input = estribo.SchemaJSON(`{"type":"object"}`) }}
	tooltest.New(t, toolset)
}

func listed() *mcptool.Server {
	return &mcptool.Server{Command: []string{"never-started"}, Listing: []byte(`{"tools":[
		{"name":"bare"}, {"name":"empty","annotations":{}}, {"name":"files/read","annotations":{"readOnlyHint":true,"destructiveHint":true,"idempotentHint":true}},
		{"name":"add","annotations":{"destructiveHint":false}}, {"name":"erase","annotations":{"idempotentHint":true}},
		{"name":"sloppy","annotations":{"readOnlyHint":"true"}}]}`)}
}

func TestAnnotationsGiveEffects(t *testing.T) {
	tools := tooltest.Tools(t, listed())
	for name, want := range map[string]string{
		"bare": "destructive false false", "empty": "destructive false false", "sloppy": "destructive false false",
		"files_read": "read_only false false", "add": "write false false", "erase": "destructive true true",
	} {
		if tool := tools[name]; fmt.Sprint(tool.Effect, " ", tool.Idempotent, tool.Repeatable) != want || tool.Destination == "" {
			t.Errorf("%s: got %+v, want %s", name, tool, want)
		}
	}
}

func TestChoosingTools(t *testing.T) {
	toolset := listed()
	toolset.Include, toolset.Rename = []string{"e*", "*read"}, map[string]string{"erase": "erase_note"}
	toolset.Overrides = map[string]func(*mcptool.Tool){"erase": func(tool *mcptool.Tool) { tool.KeyScope = estribo.KeyScopeTenant }}
	if tools := tooltest.Tools(t, toolset); len(tools) != 3 || tools["erase_note"].KeyScope != estribo.KeyScopeTenant || tools["erase_note"].Repeatable {
		t.Errorf("got %+v", tools)
	}
	toolset.Include = []string{"earse"}
	tooltest.Refuses(t, toolset, `no tool matches "earse"; the nearest is "erase"`)
	toolset.Include = []string{"add"}
	if toolset.Listing, _ = toolset.List(t.Context()); len(tooltest.Tools(t, toolset)) != 1 {
		t.Error("the settings of a tool that is left out must do no harm")
	}
	toolset.ErrorsNotDone, toolset.Rename["bear"], toolset.Overrides["ads"] = []string{"ad"}, "x", nil
	tooltest.Refuses(t, toolset, `rename: the source has no tool named "bear"`, `overrides: the source has no tool named "ads"`, `"ad"; the nearest is "add"`)
}

func TestDestinationIgnoresCredentials(t *testing.T) {
	destination := func(s *mcptool.Server) string {
		s.Listing = listed().Listing
		return tooltest.Tools(t, s)["bare"].Destination
	}
	run := func(token, file string) string {
		return destination(&mcptool.Server{Command: []string{"shop", "--api-key", token}, Env: map[string]string{"SHOP_TOKEN": token, "FILE": file}})
	}
	at := func(url string) string { return destination(&mcptool.Server{URL: "https://shop.example/" + url}) }
	if run("a", "x") != run("b", "x") || run("a", "x") == run("a", "y") || at("?key=a") != at("?key=b") || at("?shop=a") == at("?shop=b") {
		t.Error("a destination must change with the place, and only with that")
	}
}

func TestDefinitionFaults(t *testing.T) {
	const url = "https://shop.example/mcp" // never reached
	for want, toolset := range map[string]*mcptool.Server{
		"either a command or a url": {},
		"http:// or https://":       {URL: "shop.example"},
		"are for a command":         {URL: url, Env: map[string]string{"A": "b"}},
		"are for a url":             {Command: []string{"shop"}, Auth: mcptool.Credential{Token: "x"}},
		"both client_id":            {URL: url, Auth: mcptool.Credential{ClientID: "x"}},
		"keep one":                  {URL: url, Auth: mcptool.Credential{ClientID: "x", ClientSecret: "y", TokenURL: url, Issuer: url}},
		"line break":                {URL: url, Auth: mcptool.Credential{Token: "x\n"}},
		"not of the form":           {URL: url},
	} {
		toolset.Listing = []byte("[]")
		tooltest.Refuses(t, toolset, want)
	}
}
