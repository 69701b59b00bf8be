// Package clients does the workload once in each library, as its documentation would have a user do it.
package clients

import (
	"context"
	"fmt"
	"net/http"

	"github.com/estribo-go/estribo/bench/internal/workload"
)

// Run does one whole run, and returns its answer.
type Run func(ctx context.Context) (string, error)

// New sets a job's client up.
func New(ctx context.Context, job workload.Job) (Run, error) {
	switch job.Client {
	case "floor":
		return floor(job), nil
	case "estribo":
		return estriboRun(ctx, job)
	case "openai-go":
		return openaiGo(job)
	case "fantasy":
		return fantasyRun(ctx, job)
	case "eino":
		return eino(ctx, job)
	case "dbos":
		return dbosRun(ctx, job)
	}
	return nil, fmt.Errorf("there is no client named %q", job.Client)
}

// pooled keeps a connection for every run, so that no peer pays for Go's default of two.
func pooled() *http.Client {
	return &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 4096}}
}
