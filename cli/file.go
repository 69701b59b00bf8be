package cli

import (
	"context"
	"encoding/json"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/internal/engine"
)

func (a *app) loadFile(_ context.Context, path string, _ bool) (estribo.Definition, error) {
	return nil, engine.Invalid("%s: this build cannot read agent files", path)
}

func (a *app) restore(context.Context, json.RawMessage) (estribo.Definition, error) {
	return nil, engine.Invalid("this build cannot read agent files")
}
