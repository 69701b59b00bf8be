package wire

import (
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// burst sends requests that the server answers only once it has them all, and returns the connections that they took.
func burst(t *testing.T, requests int, http2 bool) int {
	var arrived, sent sync.WaitGroup
	var dialled atomic.Int32
	arrived.Add(requests)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		arrived.Done()
		arrived.Wait()
	}))
	server.EnableHTTP2, server.Config.ErrorLog = http2, log.New(io.Discard, "", 0)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			dialled.Add(1)
		}
	}
	server.StartTLS()
	defer server.Close()
	send := staggered(server.Client().Transport.RoundTrip, time.Hour)
	for range requests {
		sent.Go(func() {
			req, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
			if resp, err := send(req); err != nil {
				t.Error(err)
				arrived.Done()
			} else {
				resp.Body.Close()
			}
		})
	}
	sent.Wait()
	return int(dialled.Load())
}

func TestABurstSharesConnectionsOfHTTP2(t *testing.T) {
	if dialled := burst(t, 400, true); dialled > 100 {
		t.Errorf("400 requests dialled %d connections", dialled)
	}
}

func TestABurstOverHTTP1IsNotCapped(t *testing.T) {
	if dialled := burst(t, 5*connectingAtOnce, false); dialled < 5*connectingAtOnce {
		t.Errorf("the requests were under way together on %d connections", dialled)
	}
}

func TestDialsThatHangHoldUpNoQueue(t *testing.T) {
	const requests = 3 * connectingAtOnce
	var dialling, sent sync.WaitGroup
	dialling.Add(requests)
	timedOut := errors.New("timed out")
	send := staggered(func(*http.Request) (*http.Response, error) {
		dialling.Done()
		dialling.Wait()
		return nil, timedOut
	}, time.Millisecond)
	for range requests {
		sent.Go(func() {
			if _, err := send(new(http.Request)); !errors.Is(err, timedOut) { //nolint:bodyclose // there is no response
				t.Error(err)
			}
		})
	}
	sent.Wait()
}
