package local

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/estribo-go/estribo/llm"
)

func listening(url string) bool {
	conn, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
	if err == nil {
		conn.Close()
	}
	return err == nil
}

// killOwner starts a process that prepares m, kills it outright and waits for the server to go.
func killOwner(t *testing.T, m *Model) {
	self, _ := os.Executable()
	owner := exec.CommandContext(t.Context(), self, "owner", m.Name, m.Server)
	owner.Stderr = os.Stderr
	_, inErr := owner.StdinPipe()
	out, outErr := owner.StdoutPipe()
	if err := errors.Join(inErr, outErr, owner.Start()); err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(out).ReadString('\n')
	url := strings.TrimSpace(line)
	if !listening(url) {
		t.Fatalf("no server at %q", url)
	}
	if err := owner.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = owner.Wait()
	for deadline := time.Now().Add(time.Minute); listening(url); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the server outlived its owner")
		}
	}
}

func TestServerDiesWithItsOwner(t *testing.T) { killOwner(t, fakeModel(t)) }

// Linux's parent-death signal does not reach a grandchild, so this rests on the watchdog alone, as
// macOS always does.
func TestServerBehindAScriptDiesWithItsOwner(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs a shell")
	}
	m := fakeModel(t)
	script := fmt.Appendf(nil, "#!/bin/sh\n%q \"$@\" &\nwait\n", m.Server)
	m.Server = filepath.Join(t.TempDir(), "wrapper")
	if err := os.WriteFile(m.Server, script, 0o755); err != nil {
		t.Fatal(err)
	}
	killOwner(t, m)
}

func TestOnePrivateServerUntilClose(t *testing.T) {
	t.Setenv("ESTRIBO_LLAMA_ARGS", "--ctx-size 777")
	m := fakeModel(t, "--ctx-size", "555", "--host", "127.0.0.2")
	var loads atomic.Int32
	m.OnProgress = func(p Progress) { loads.Add(int32(p.Done)) }
	ctx, cancel := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			if err := m.Prepare(ctx); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	cancel()
	if info := m.Info(); loads.Load() != 1 || info.ContextTokens != 777 || info.Name != "local/"+m.Name || !info.Free || !info.Grammar {
		t.Fatalf("%d loads, and %+v", loads.Load(), info)
	}
	url := m.running.Load().server.URL
	resp, err := http.Get(url + "/props")
	if err != nil {
		t.Fatal(err)
	}
	if resp.Body.Close(); resp.StatusCode != http.StatusUnauthorized {
		t.Errorf("a stranger got status %d", resp.StatusCode)
	}
	if m.Close(); listening(url) {
		t.Error("the server outlived Close")
	}
	if reply, err := m.Generate(t.Context(), &llm.Request{Messages: user("say:hello")}); err != nil || reply.Message.Text != "hello" {
		t.Errorf("after Close: %v, %v", reply, err)
	}
}

func TestDeadServerIsStartedAgain(t *testing.T) {
	m := fakeModel(t)
	if reply, err := m.Generate(t.Context(), &llm.Request{Messages: user("say:crash once")}); err != nil || reply.Model != m.Info().Name {
		t.Errorf("got %v, %v", reply, err)
	}
	_, err := m.Generate(t.Context(), &llm.Request{Messages: user("say:crash")})
	wantError(t, err, llm.ErrorUnavailable, "out of memory")
}

func TestCloseAndCancelEndAStartup(t *testing.T) {
	m := fakeModel(t, "--never-ready")
	m.OnProgress = func(Progress) { go m.Close() }
	wantError(t, m.Prepare(t.Context()), llm.ErrorUnavailable, "closed")

	m = fakeModel(t, "--never-ready")
	ctx, cancel := context.WithCancel(t.Context())
	m.OnProgress = func(Progress) { cancel() }
	if err := m.Prepare(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestSetupErrorsNameTheCause(t *testing.T) {
	for want, spoil := range map[string]func(*Model){
		"exit status 1; its log says: failed to load [key]": func(m *Model) { m.ServerArgs = []string{"--fail", "failed to load"} },
		"brew install llama.cpp":                            func(m *Model) { m.Server += "-missing" },
		"cannot read the model's file":                      func(m *Model) { m.Name = "models/missing.gguf" },
		"is not a GGUF file":                                func(m *Model) { m.Name = m.Server },
		`"" is neither`:                                     func(m *Model) { m.Name = "" },
		`"../x" is neither`:                                 func(m *Model) { m.Name = "../x" },
		"HF_HUB_OFFLINE forbids":                            func(m *Model) { m.Name, m.CacheDir = "owner/repo:Q4_0", t.TempDir() },
	} {
		t.Setenv("HF_HUB_OFFLINE", "1")
		m := fakeModel(t)
		spoil(m)
		wantError(t, m.Prepare(t.Context()), llm.ErrorConfig, want)
	}
}

func TestThreadsFitTheMachine(t *testing.T) {
	t.Setenv("LLAMA_ARG_THREADS", "")
	for cpus, want := range map[[2]int]string{{1, 1}: "--threads 1 --threads-batch 1", {2, 2}: "--threads 1 --threads-batch 2", {4, 64}: "--threads 3 --threads-batch 4", {8, 8}: ""} {
		if got := strings.Join(threadArgs(cpus[0], cpus[1]), " "); got != want {
			t.Errorf("%d of %d CPUs give %q, want %q", cpus[0], cpus[1], got, want)
		}
	}
}
