package local

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/estribo-go/estribo/llm"
	"github.com/estribo-go/estribo/llm/chat"
	"github.com/estribo-go/estribo/llm/local/internal/gguf"
	"github.com/estribo-go/estribo/llm/local/internal/hub"
	"github.com/estribo-go/estribo/llm/local/internal/server"
)

const (
	// defaultContext caps a model's own context size, for which the server would reserve gigabytes.
	defaultContext   = 16384
	defaultMaxTokens = 4096
	// stallTimeout is long because a CPU may take minutes over a prompt, and requests queue.
	stallTimeout = 30 * time.Minute
)

// instance is one server process and the way to speak to its model.
type instance struct {
	server  *server.Server
	chat    *chat.Model
	dialect *dialect
	closed  atomic.Bool
}

func (m *Model) start(ctx context.Context) (*instance, error) {
	// The program is looked for first, so that nobody waits for a download that cannot be used.
	program, err := m.program()
	if err != nil {
		return nil, err
	}
	path, err := m.file(ctx)
	if err != nil {
		return nil, err
	}
	header, err := gguf.ReadHeader(path)
	if err != nil {
		return nil, err
	}
	m.report(string(StageLoad), filepath.Base(path), 0, 1)
	s, err := server.Start(ctx, server.Config{Program: program, Args: m.args(path, header)})
	if err != nil {
		return nil, fmt.Errorf("cannot serve %s: %w", m.Name, err)
	}
	m.report(string(StageLoad), filepath.Base(path), 1, 1)

	header.ChatTemplate = cmp.Or(s.ChatTemplate, header.ChatTemplate)
	return &instance{server: s, chat: m.client(s, m.Settings), dialect: newDialect(header)}, nil
}

func (m *Model) client(s *server.Server, settings llm.Settings) *chat.Model {
	settings.BaseURL, settings.APIKey, settings.APIKeyEnv, settings.Headers, settings.Client = s.URL+"/v1", s.Key, "", nil, s.Client
	settings.MaxTokens = cmp.Or(settings.MaxTokens, defaultMaxTokens)
	settings.StallTimeout = cmp.Or(settings.StallTimeout, stallTimeout)
	settings.Reasoning = ""
	settings.Retries = -1 // the cure for a dead server is a new one, at a new address
	return &chat.Model{Name: m.Name, Settings: settings}
}

func (m *Model) args(path string, header gguf.Header) []string {
	size := cmp.Or(m.Settings.ContextTokens, min(cmp.Or(header.ContextTokens, defaultContext), defaultContext))
	// Slots share one context, and requests that outgrow it together all fail, so there is one.
	args := []string{"--model", path, "--ctx-size", strconv.Itoa(size), "--jinja", "--parallel", "1", "--cache-ram", "1024", "--poll", "0"}
	if isTiny(header) {
		args = append(args, tinySampling()...)
	}
	return slices.Concat(args, threadArgs(runtime.GOMAXPROCS(0), runtime.NumCPU()), m.ServerArgs, strings.Fields(os.Getenv("ESTRIBO_LLAMA_ARGS")))
}

// threadArgs leaves a CPU free where they are few, or rationed by a container, which llama.cpp does not
// notice. Its threads meet many times for each token, so one that must wait for a CPU stalls them all.
func threadArgs(usable, present int) []string {
	if usable > 2 && usable >= present || os.Getenv("LLAMA_ARG_THREADS") != "" {
		return nil
	}
	return []string{"--threads", strconv.Itoa(max(1, usable-1)), "--threads-batch", strconv.Itoa(usable)}
}

func (m *Model) program() (string, error) {
	name := cmp.Or(m.Server, os.Getenv("ESTRIBO_LLAMA_SERVER"), "llama-server")
	path, err := exec.LookPath(name)
	if err != nil {
		return "", failure(llm.ErrorConfig, "a local model needs llama.cpp, and %s was not found or cannot be run. Install it with "+
			`"brew install llama.cpp", "conda install -c conda-forge llama.cpp" or "winget install llama.cpp", `+
			"or set ESTRIBO_LLAMA_SERVER to the path of llama-server", name)
	}
	return path, nil
}

var repoPattern = regexp.MustCompile(`^(\w[\w.-]*/\w[\w.-]*)(?::(\w[\w.-]*))?$`)

// file returns the path of the model's GGUF file.
func (m *Model) file(ctx context.Context) (string, error) {
	repo := repoPattern.FindStringSubmatch(m.Name)
	info, err := os.Stat(m.Name)
	switch {
	case err == nil && info.Mode().IsRegular():
		return filepath.Abs(m.Name)
	case repo != nil && !strings.HasSuffix(repo[1], ".gguf"):
		cache, err := m.cache(repo[1])
		if err != nil {
			return "", err
		}
		path, err := cache.Model(ctx, repo[2])
		if err != nil && ctx.Err() == nil && m.Name == Default {
			err = fmt.Errorf("%w; or try the far smaller local/%s", err, Tiny)
		}
		return path, err
	case err != nil && strings.HasSuffix(m.Name, ".gguf"):
		return "", fmt.Errorf("cannot read the model's file: %w", err)
	}
	return "", fmt.Errorf("%q is neither a GGUF file nor a Hugging Face repository, such as %s", m.Name, Default)
}

func (m *Model) cache(repo string) (hub.Cache, error) {
	dir := cmp.Or(m.CacheDir, os.Getenv("ESTRIBO_MODEL_CACHE"))
	if dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return hub.Cache{}, fmt.Errorf("there is no folder for downloads (%w): set ESTRIBO_MODEL_CACHE", err)
		}
		dir = filepath.Join(base, "estribo", "models")
	}
	return hub.Cache{
		Repo: hub.Repo{
			Endpoint: strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/"),
			Token:    strings.TrimSpace(os.Getenv("HF_TOKEN")),
			Name:     repo,
			Backoff:  time.Second,
		},
		Dir:     filepath.Join(dir, repo),
		Offline: slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(os.Getenv("HF_HUB_OFFLINE"))),
		Report:  m.report,
	}, nil
}

func (m *Model) report(stage, file string, done, total int64) {
	if m.OnProgress != nil {
		m.OnProgress(Progress{Stage(stage), file, done, total})
	}
}
