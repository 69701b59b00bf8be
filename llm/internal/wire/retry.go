package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/estribo-go/estribo/internal/sys/sleep"
	"github.com/estribo-go/estribo/llm"
)

const (
	firstBackoff = 250 * time.Millisecond
	maxBackoff   = 16 * time.Second
	// drainTimeout bounds the wait for the end of a finished stream, which frees its connection.
	drainTimeout = time.Second
)

// send makes attempts until one succeeds or the policy gives up.
func (s *step) send(ctx context.Context) (*Draft, *failure) {
	l := s.link
	held := false
	release := func() {
		if held {
			<-l.slots
			held = false
		}
	}
	defer release()
	var waited time.Duration
	for attempt := 0; ; attempt++ {
		if l.slots != nil && !held {
			if len(l.slots) == cap(l.slots) {
				s.delayed()
			}
			select {
			case l.slots <- struct{}{}:
				held = true
			case <-ctx.Done():
				return nil, broken(ctx.Err().Error())
			}
		}
		draft, f := s.attempt(ctx)
		if f == nil {
			return draft, nil
		}
		f.attempts = attempt + 1
		// An attempt that timed out was slow already, so by default it gets one more only.
		if !f.retry || attempt >= l.retries || f.slow && attempt > 0 && l.Settings.Retries == 0 {
			return nil, f
		}
		if waited += f.delay; waited > l.maxWait {
			return nil, f
		}
		s.delayed()
		// A rate-limited request keeps its place, or the queue behind it would run into the same limit.
		if f.kind != llm.ErrorRateLimit {
			release()
		}
		pause := backoff(f, attempt)
		if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < pause || !sleep.For(ctx, pause) {
			return nil, f
		}
	}
}

func (s *step) delayed() {
	if s.req.OnDelay != nil {
		s.req.OnDelay()
	}
}

// backoff never undercuts the server's delay, and spreads out the requests that failed together.
func backoff(f *failure, attempt int) time.Duration {
	if f.delay > 0 {
		return f.delay + rand.N(f.delay/10+1)
	}
	if f.kind == llm.ErrorRateLimit {
		attempt++
	}
	ceiling := min(firstBackoff<<min(attempt, 10), maxBackoff)
	return ceiling/2 + rand.N(ceiling/2)
}

func (s *step) attempt(parent context.Context) (*Draft, *failure) {
	l := s.link
	ctx, cancel := context.WithCancel(parent)
	defer cancel()
	watch := &watchdog{limit: l.stall, timer: time.AfterFunc(l.stall, cancel)}
	defer watch.timer.Stop()

	draft, f := s.exchange(ctx, watch)
	if f != nil && ctx.Err() != nil && parent.Err() == nil && f.status == 0 {
		f = broken(fmt.Sprintf("the server stalled: nothing came from %s for %s", l.shownURL, l.stall))
		f.slow, f.advice = true, "raise the stall timeout if the model needs longer"
	}
	return draft, f
}

func (s *step) exchange(ctx context.Context, watch *watchdog) (*Draft, *failure) {
	l := s.link
	req := http.Request{Method: http.MethodPost, URL: l.url, Header: l.header, ContentLength: s.body.size()}
	req.GetBody = s.body.open
	req.Body, _ = s.body.open() // it cannot fail
	resp, err := l.do(req.WithContext(ctx))
	if err != nil {
		return nil, l.unreachable(err)
	}
	defer resp.Body.Close()
	watch.body = resp.Body
	if resp.StatusCode/100 != 2 {
		text, _ := io.ReadAll(io.LimitReader(watch, 1<<20)) // the status says enough if this fails
		return nil, refusal(resp, string(text), s.body.size())
	}
	if resp.ContentLength > maxReply && !isStream(resp.Header.Get("Content-Type")) {
		return nil, tooLarge()
	}
	draft := &Draft{onText: s.req.OnText, Structured: s.req.Output != nil}
	if f := read(watch, resp.Header.Get("Content-Type"), s.codec.Decoder(draft), draft); f != nil {
		return nil, f
	}
	watch.timer.Reset(drainTimeout)
	_, _ = io.Copy(io.Discard, resp.Body) // the reply is whole: a failure costs only the connection
	return draft, nil
}

// watchdog cancels an attempt when a read of its body takes too long.
type watchdog struct {
	body  io.Reader
	limit time.Duration
	timer *time.Timer
}

func (w *watchdog) Read(p []byte) (int, error) {
	w.timer.Reset(w.limit)
	return w.body.Read(p)
}

func (l *link) unreachable(err error) *failure {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err // its text would show the query
	}
	f := broken(fmt.Sprintf("no answer from %s: %v", l.shownURL, err))
	f.advice = "check that the server is running and that the base URL is right"
	if netErr, ok := errors.AsType[net.Error](err); ok {
		f.slow = netErr.Timeout()
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	f.retry = !untrusted && !notTLS && !errors.Is(err, http.ErrSchemeMismatch)
	return f
}
