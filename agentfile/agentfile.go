// Package agentfile builds agents from YAML or JSON files:
//
//	file, err := agentfile.Load(ctx, "gift_finder.yaml", agentfile.Options{})
//	defer file.Close()
//	runner, err := estribo.NewRunner(ctx, estribo.Config{Store: store}, file.Agent)
//	res, err := file.Agent.Run(ctx, runner, estribo.Input{Prompt: "A gift for a gardener"})
//
// docs/agent-files.md describes every key.
package agentfile

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/llm"
	"github.com/estribo-go/estribo/llm/local"
)

// Options change how a file is loaded. The zero value loads it as it is written.
type Options struct {
	// Model replaces the model of every agent, as PROVIDER/NAME. The address, key and headers that a file
	// gives for another provider are dropped.
	Model string
	// BaseURL replaces the base URL of every agent's model.
	BaseURL string
	// LookupEnv reads ${VARS}, and is asked for models' keys before the environment is. Nil means
	// os.LookupEnv.
	LookupEnv func(name string) (string, bool)
	// OnProgress hears of a local model's download and start.
	OnProgress func(local.Progress)
	// Prices is the [estribo.Config.Prices] that the agent will run under, which a cost limit may rely on.
	Prices map[string]llm.Price
	// Inspect loads a definition that may not be able to run here: a variable may be unset, a database or
	// the model missing, and a tool without an implementation. Such a tool or model fails if it is used.
	Inspect bool
	// Recorded is the [estribo.Agent.Source] of an earlier run. An MCP server that the run reached is taken to
	// have the tools that it had then, and is neither started nor asked, so that a replay needs no server.
	Recorded json.RawMessage
}

// File is a loaded agent file, with the files that it names.
type File struct {
	// Agent has passed the checks of [estribo.NewRunner]. Its model's key is looked for when it first runs.
	Agent *estribo.Agent[json.RawMessage]

	served  []estribo.Definition
	closers []io.Closer
}

// Load reads an agent file. Its error joins a [*Problem] for every fault in the file and those that it
// names, and matches [estribo.ErrInvalid]. ctx bounds the loading, not the life of what is loaded.
func Load(ctx context.Context, path string, opts Options) (*File, error) {
	l := newLoader(ctx, opts)
	root, err := l.open(path)
	if err != nil {
		return nil, &Problem{File: path, Message: err.Error(), cause: err}
	}
	return l.load(root)
}

// Restore builds an agent again from its [estribo.Agent.Source], whatever has become of its files and
// from any working directory. Variables are read afresh. The Model and BaseURL of opts, where set, win
// over those that the agent was loaded with. It suits [estribo.Config.Load].
func Restore(ctx context.Context, source json.RawMessage, opts Options) (*File, error) {
	l := newLoader(ctx, opts)
	if err := l.restore(source); err != nil {
		return nil, &Problem{Message: err.Error(), cause: err}
	}
	return l.load(l.documents[0])
}

// Close releases the databases, local models and MCP servers of all the file's agents.
func (f *File) Close() error {
	var errs []error
	for _, closer := range slices.Backward(f.closers) {
		errs = append(errs, closer.Close())
	}
	return errors.Join(errs...)
}
