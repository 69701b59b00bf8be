package mcptool_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/estribo-go/estribo/tools/mcptool"
)

// TestMain lets the test binary stand in for a server's program.
func TestMain(m *testing.M) {
	switch os.Getenv("ROLE") {
	case "":
		os.Exit(m.Run())
	case "shop":
		fmt.Println("Starting the shop...")
		_ = new(shop).server().Run(context.Background(), &mcp.StdioTransport{})
	case "broken":
		fmt.Fprintln(os.Stderr, "cannot sign in with", os.Getenv("SHOP_TOKEN"))
		os.Exit(3)
	case "idle":
		_, _ = bufio.NewReader(os.NewFile(3, "")).ReadByte()
	case "canned":
		serveCanned(os.Getenv("TOOLS"))
	case "parent":
		tools, _ := program("shop").Tools(context.Background())
		for _, tool := range tools {
			if tool := tool.(*mcptool.Tool); tool.Name == "spawn" {
				content, _ := tool.Run(context.Background(), []byte("{}"))
				fmt.Println(content.Text)
			}
		}
		_, _ = os.Stdin.Read(make([]byte, 1))
	}
}

// serveCanned is an early server, which a request that it does not know brings down.
func serveCanned(tools string) {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var request struct {
			ID     json.RawMessage
			Method string
		}
		_ = json.Unmarshal(lines.Bytes(), &request)
		result, known := map[string]string{
			"initialize": `{"protocolVersion":"2024-11-05","capabilities":{"tools":{}},"serverInfo":{"name":"old","version":"1"}}`,
			"tools/list": `{"tools":` + tools + `}`,
			"tools/call": `{"content":[{"type":"text","text":"fine"},{"type":"hologram","shape":"\"}\\"}]}`,
		}[request.Method]
		if known {
			noise, after := "", ""
			if request.Method == "tools/call" {
				noise, after, _ = strings.Cut(strings.ReplaceAll(os.Getenv("NOISE"), "ID", string(request.ID)), "REPLY")
			}
			fmt.Printf(`%s{"jsonrpc":"2.0","id":%s,"result":%s}%s`+"\n", noise, request.ID, result, after)
		} else if request.ID != nil {
			os.Exit(1)
		}
	}
}

func program(role string) *mcptool.Server {
	self, _ := os.Executable()
	return &mcptool.Server{Command: []string{self}, Env: map[string]string{"ROLE": role, "GORACE": "atexit_sleep_ms=0"}}
}

func closing(t *testing.T, s *mcptool.Server) *mcptool.Server {
	t.Cleanup(func() { s.Close() })
	return s
}

const png = "\x89PNG\r\n\x1a\n\x00\x00"

// shop is a server on the official SDK that notes what it does.
type shop struct {
	mu      sync.Mutex
	done    []string
	meeting sync.WaitGroup
	met     atomic.Int32
}

func (s *shop) did() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.done, "; ")
}

func (s *shop) do(what string) *mcp.CallToolResult {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.done = append(s.done, what)
	return say(what)
}

func say(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

func form(message, schema string) *mcp.ElicitParams {
	return &mcp.ElicitParams{Message: message, RequestedSchema: json.RawMessage(schema)}
}

const seatsForm = `{"type":"object","properties":{"seats":{"type":"integer"}},"required":["seats"]}`

func (s *shop) server() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "shop"}, &mcp.ServerOptions{PageSize: 3})
	type request = *mcp.CallToolRequest
	add := func(name string, hints *mcp.ToolAnnotations, run func(context.Context, request) *mcp.CallToolResult) {
		schema := json.RawMessage(`{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}`)
		server.AddTool(&mcp.Tool{Name: name, Annotations: hints, InputSchema: schema}, func(ctx context.Context, r request) (*mcp.CallToolResult, error) {
			if result := run(ctx, r); result != nil {
				return result, nil
			}
			return nil, errors.New("out of order")
		})
	}
	reads, sets := &mcp.ToolAnnotations{ReadOnlyHint: true}, &mcp.ToolAnnotations{IdempotentHint: true, DestructiveHint: new(false)}
	keyed := func(_ context.Context, r request) *mcp.CallToolResult {
		return s.do(fmt.Sprint(r.Params.Name, " ", r.Params.Meta[mcptool.KeyMeta]))
	}
	fails := func(context.Context, request) *mcp.CallToolResult {
		result := say("card declined")
		result.IsError = true
		return result
	}
	books := func(_ context.Context, r request) *mcp.CallToolResult {
		if r.Params.RequestState == "" {
			return &mcp.CallToolResult{RequestState: "asked", InputRequests: mcp.InputRequestMap{"seats": form("How many seats?", seatsForm)}}
		}
		return s.do(fmt.Sprint("booked ", r.Params.InputResponses["seats"].(*mcp.ElicitResult).Content["seats"]))
	}
	add("charge", nil, keyed)
	add("set_price", sets, keyed)
	add("decline", nil, fails)
	add("decline_set", sets, fails)
	add("jam", sets, func(context.Context, request) *mcp.CallToolResult { return nil })
	add("book", nil, books)
	add("quote", reads, books)
	add("echo", reads, func(_ context.Context, r request) *mcp.CallToolResult {
		result := say(`{"rounded":true}`)
		result.StructuredContent = r.Params.Arguments
		return result
	})
	add("photo", reads, func(context.Context, request) *mcp.CallToolResult {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.ImageContent{MIMEType: "image/jpeg", Data: []byte(png)}, &mcp.AudioContent{MIMEType: "audio/wav", Data: []byte("abc")}}}
	})
	add("survey", nil, func(_ context.Context, r request) *mcp.CallToolResult {
		switch r.Params.RequestState {
		case "":
			return &mcp.CallToolResult{RequestState: "asked", InputRequests: mcp.InputRequestMap{
				"a": form("How many seats?", seatsForm), "b": form("Insure them?", `{"type":"object","properties":{}}`),
			}}
		case "asked":
			answers, _ := json.Marshal(r.Params.InputResponses)
			return &mcp.CallToolResult{RequestState: string(answers), InputRequests: mcp.InputRequestMap{}}
		}
		return s.do(r.Params.RequestState)
	})
	add("ship", nil, func(ctx context.Context, r request) *mcp.CallToolResult {
		_, _ = r.Session.Elicit(ctx, form("Gift wrap?", seatsForm))
		return s.do("shipped")
	})
	add("meet", reads, func(ctx context.Context, r request) *mcp.CallToolResult {
		if s.met.Add(1) <= 2 { // the first two calls are both open until both have asked
			s.meeting.Done()
			s.meeting.Wait()
			defer func() {
				for s.met.Add(100); s.met.Load() < 200 && ctx.Err() == nil; {
					time.Sleep(time.Millisecond)
				}
			}()
		}
		_, _ = r.Session.Elicit(ctx, form("For "+string(r.Params.Arguments), seatsForm))
		return say("met")
	})
	add("hang", nil, func(ctx context.Context, _ request) *mcp.CallToolResult {
		<-ctx.Done()
		return nil
	})
	add("env", reads, func(context.Context, request) *mcp.CallToolResult { return say(strings.Join(os.Environ(), "\n")) })
	add("crash", nil, func(context.Context, request) *mcp.CallToolResult {
		fmt.Fprintln(os.Stderr, "disk on fire")
		os.Exit(2)
		return nil
	})
	add("spawn", reads, func(context.Context, request) *mcp.CallToolResult {
		child := exec.Command(program("idle").Command[0])
		idle, held, _ := os.Pipe()
		child.Env, child.ExtraFiles = []string{"ROLE=idle"}, []*os.File{idle, held}
		_ = child.Start()
		return say(fmt.Sprint(os.Getpid(), child.Process.Pid))
	})
	return server
}

// site serves a shop over HTTP. Its intercept, if set, gets each tools/call first.
type site struct {
	shop
	*httptest.Server
	modern    bool
	handler   atomic.Pointer[mcp.StreamableHTTPHandler]
	calls     atomic.Int32
	intercept atomic.Pointer[func(w http.ResponseWriter, r *http.Request, serve http.Handler)]
}

func newSite(t *testing.T, modern bool) *site {
	s := &site{modern: modern}
	s.restart()
	s.Server = httptest.NewServer(s)
	t.Cleanup(func() { s.CloseClientConnections(); s.Close() })
	return s
}

func (s *site) restart() {
	server := s.server()
	options := &mcp.StreamableHTTPOptions{Stateless: s.modern, JSONResponse: s.modern, PropagateRequestCancellation: true}
	s.handler.Store(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, options))
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	if bytes.Contains(body, []byte(`"tools/call"`)) {
		s.calls.Add(1)
		if intercept := s.intercept.Swap(nil); intercept != nil {
			(*intercept)(w, r, s.handler.Load())
			return
		}
	}
	s.handler.Load().ServeHTTP(w, r)
}

func (s *site) once(intercept func(w http.ResponseWriter, r *http.Request, serve http.Handler)) {
	s.intercept.Store(&intercept)
}

func (s *site) toolset(t *testing.T) *mcptool.Server { return closing(t, &mcptool.Server{URL: s.URL}) }

func inBothEras(t *testing.T, test func(t *testing.T, s *site)) {
	for name, modern := range map[string]bool{"modern": true, "legacy": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newSite(t, modern))
		})
	}
}
