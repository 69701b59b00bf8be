package estribotest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"

	"github.com/estribo-go/estribo/llm"
)

func (r *adapterRig) lastingErrors() {
	for _, kind := range []llm.ErrorKind{llm.ErrorAuth, llm.ErrorNotFound, llm.ErrorBilling, llm.ErrorOverflow, llm.ErrorRejected} {
		r.answer(func(w http.ResponseWriter, _ *http.Request, _ *llm.Request) {
			r.wire.Refuse(w, kind, "the server's own words, and the key "+adapterKey)
		})
		_, err := r.model.Generate(r.Context(), r.ask())
		got, ok := errors.AsType[*llm.Error](err)
		switch {
		case !ok || got.Kind != kind:
			r.Errorf("want an *llm.Error of kind %s, got %#v", kind, err)
		case strings.Contains(err.Error(), adapterKey):
			r.Errorf("the error shows the key: %v", err)
		case !strings.Contains(err.Error(), "the server's own words"):
			r.Errorf("the error leaves out what the server said: %v", err)
		case len(r.requests()) != 1:
			r.Errorf("an error of kind %s took %d requests", kind, len(r.requests()))
		}
	}
}

// afterOneFailure has the server fail once and then send reply, and checks that just that comes back.
func (r *adapterRig) afterOneFailure(reply *llm.Reply, fail func(http.ResponseWriter)) {
	r.Helper()
	r.answer(func(w http.ResponseWriter, _ *http.Request, _ *llm.Request) {
		if len(r.requests()) == 1 {
			fail(w)
		} else {
			r.wire.Write(w, reply)
		}
	})
	got, err := r.model.Generate(r.Context(), r.ask())
	if err != nil || len(r.requests()) != 2 || got.Message.Text != reply.Message.Text || len(got.Message.Calls) != len(reply.Message.Calls) {
		r.Errorf("after %d requests: %+v, %v; want the second reply alone", len(r.requests()), got, err)
	}
}

func (r *adapterRig) passingErrors() {
	for _, kind := range []llm.ErrorKind{llm.ErrorUnavailable, llm.ErrorRateLimit} {
		r.afterOneFailure(r.says("ok"), func(w http.ResponseWriter) { r.wire.Refuse(w, kind, "try later") })
	}
}

func (r *adapterRig) cutOff() {
	reply := r.says("I am refunding the order that you named.", llm.Call{ID: "a1", Name: "refund", Arguments: `{"id":1}`})
	whole := httptest.NewRecorder()
	r.wire.Write(whole, reply)
	half := whole.Body.String()[:whole.Body.Len()/2]
	for _, part := range []string{half, half[:strings.LastIndex(half, "\n")+1]} {
		r.afterOneFailure(reply, func(w http.ResponseWriter) {
			maps.Copy(w.Header(), whole.Header())
			w.Header().Del("Content-Length")
			fmt.Fprint(w, part)
		})
	}
}

func (r *adapterRig) redirect() {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if strings.Contains(fmt.Sprint(req.Header, req.URL), adapterKey) {
			r.Error("the key followed a redirect to another server")
		}
		r.wire.Write(w, r.says("ok"))
	}))
	defer elsewhere.Close()
	r.answer(func(w http.ResponseWriter, req *http.Request, _ *llm.Request) {
		http.Redirect(w, req, elsewhere.URL, http.StatusTemporaryRedirect)
	})
	_, _ = r.model.Generate(r.Context(), r.ask()) // failing and following without the key are both right
}

func (r *adapterRig) cancel() {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	r.answer(func(_ http.ResponseWriter, req *http.Request, _ *llm.Request) {
		cancel()
		<-req.Context().Done()
	})
	if _, err := r.model.Generate(ctx, r.ask()); !errors.Is(err, context.Canceled) {
		r.Errorf("want context.Canceled, got %v", err)
	}
}

func (r *adapterRig) concurrent() {
	r.answer(func(w http.ResponseWriter, _ *http.Request, seen *llm.Request) {
		r.wire.Write(w, r.says(seen.Messages[0].Text))
	})
	var wg sync.WaitGroup
	for i := range 16 {
		wg.Go(func() {
			req := r.ask()
			req.Messages[0].Text, req.Memo = fmt.Sprint("conversation ", i), new(llm.Memo)
			if got, err := r.model.Generate(r.Context(), req); err != nil || got.Message.Text != req.Messages[0].Text {
				r.Errorf("%s got %+v, %v", req.Messages[0].Text, got, err)
			}
		})
	}
	wg.Wait()
}
