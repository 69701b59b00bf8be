package httptool

import (
	"context"
	"slices"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/internal/sys/secret"
	"github.com/estribo-go/estribo/internal/text/jsonx"
	"github.com/estribo-go/estribo/tools/internal/arguments"
	"github.com/estribo-go/estribo/tools/internal/httpcall"
)

// AttachReconcile sets a writing tool's Reconcile so that it asks the endpoint whether an effect happened. A 200
// with a record in JSON is done, with that as the result. A 404, or a 200 that finds nothing, as with an empty list,
// is not done. Anything else is no answer.
//
// The request shares no header with the tool's own, and its URL has only the arguments that it names. A body, or the
// query of an endpoint that names none, has those that identify the effect, less the sensitive ones.
func AttachReconcile[In any](tool *estribo.Func[In, estribo.Content], endpoint Endpoint) error {
	r, err := compile(endpoint, arguments.Of(tool), true)
	if err != nil {
		return err
	}
	client := &httpcall.Client{HTTP: endpoint.Client}
	tool.ReconcileByKey = slices.Contains(r.placed, keyField)
	tool.Reconcile = func(ctx context.Context, in In) (estribo.Content, bool, error) {
		args, err := arguments.Encode(in)
		if err != nil {
			return estribo.Content{}, false, err
		}
		key := estribo.CallFrom(ctx).IdempotencyKey
		args, q := ask(r, tool, args, key)
		if q.Key == "" && q.Values == nil && len(tool.Sensitive) > 0 {
			return estribo.Content{}, false, errNothingToAskBy
		}
		req, err := r.fill(args, key)
		if err != nil {
			return estribo.Content{}, false, err
		}
		q.HasOutcome = tool.Outcome != nil
		return client.Reconcile(ctx, req, q)
	}
	return nil
}

var errNothingToAskBy error = estribo.Feedback(
	"the reconcile check has only sensitive arguments to ask by: put {idempotency_key} in its url")

// ask returns the arguments that a reconcile request may have.
func ask[In any](
	r *route, tool *estribo.Func[In, estribo.Content], args jsonx.Object, key string,
) (jsonx.Object, httpcall.Question) {
	pinned := func(name string) bool { _, ok := tool.Pins[name]; return ok }
	namesEffect := slices.ContainsFunc(r.placed, func(name string) bool { return !pinned(name) })
	args = slices.DeleteFunc(args, func(m jsonx.Member) bool {
		sensitive := slices.ContainsFunc(tool.Sensitive, func(text string) bool {
			path, _ := jsonx.ParsePath(text) // the runner has checked it
			return len(path) > 0 && path[0] == m.Name
		})
		identifies := len(tool.Key) == 0 || slices.Contains(tool.Key, m.Name) || pinned(m.Name)
		inURL := r.usesQuery() && (namesEffect || pinned(m.Name) && secret.Named(m.Name))
		return !slices.Contains(r.placed, m.Name) && (sensitive || !identifies || inURL)
	})
	var q httpcall.Question
	if slices.Contains(r.placed, keyField) {
		q.Key = key
	}
	for _, m := range args {
		if !pinned(m.Name) {
			q.Values = append(q.Values, arguments.Text(m.Value))
		}
	}
	return args, q
}
