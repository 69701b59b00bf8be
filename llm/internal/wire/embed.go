package wire

import (
	"context"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/estribo-go/estribo/internal/text/jsonx"
	"github.com/estribo-go/estribo/llm"
)

// Embedding is a request for the vectors of Texts texts, and where the reply has them.
type Embedding struct {
	// Path replaces the endpoint's.
	Path  string
	Body  jsonx.Object
	Texts int
	// List is the reply's key for its items, and Vector an item's for its numbers.
	List, Vector string
}

// OpenAIEmbedding is the request that nearly every server takes.
func OpenAIEmbedding(model string, texts []string) Embedding {
	body := jsonx.Object{{Name: "model", Value: jsonx.Quote(model)}, {Name: "input", Value: jsonx.Strings(texts)}}
	return Embedding{Path: "/embeddings", Body: body, Texts: len(texts), List: "data", Vector: "embedding"}
}

// Embed sends a request for vectors under the key, retries and limits of a step.
func (c *Client) Embed(ctx context.Context, codec Codec, e Embedding) (*llm.Embeddings, error) {
	connected, err := c.connect(codec)
	if err != nil {
		return nil, err
	}
	l := *connected
	l.url, l.NotFound = new(*l.url), "check the model's name, and that the server has "+e.Path
	l.url.Path = strings.TrimSuffix(l.url.Path, l.Path) + e.Path
	l.url.RawQuery = strings.Trim(strings.TrimSuffix(l.url.RawQuery, l.Query), "&")
	l.shownURL = strings.TrimSuffix(l.shownURL, l.Path) + e.Path
	e.Body.Merge(string(l.Settings.Extra))
	reply := &vectorReply{Codec: codec}
	s := step{client: c, link: &l, codec: reply, req: new(llm.Request), body: &body{head: e.Body.Append(nil)}}
	if _, failure := s.send(ctx); failure != nil {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, l.explain(failure)
	}
	vectors, ok := e.read(reply.whole)
	if !ok {
		const format = "model %s: the reply of %s lacks a list of numbers for each of %d texts; is it an embeddings model?"
		return nil, &llm.Error{Kind: llm.ErrorRejected, Message: fmt.Sprintf(format, l.name, l.shownURL, e.Texts)}
	}
	source := l.name + " at " + l.shownURL + " " + string(l.Settings.Extra)
	return &llm.Embeddings{Vectors: vectors, Model: reply.whole.Get("model").Str, Source: source}, nil
}

func (e Embedding) read(reply gjson.Result) (vectors [][]float32, ok bool) {
	items := reply.Get(e.List).Array()
	vectors = make([][]float32, e.Texts)
	for at, item := range items {
		if index := item.Get("index"); index.Type == gjson.Number {
			at = int(index.Int())
		}
		numbers := item.Get(e.Vector).Array()
		if at < 0 || at >= e.Texts || vectors[at] != nil || len(numbers) == 0 {
			return nil, false
		}
		for _, number := range numbers {
			if number.Type != gjson.Number {
				return nil, false
			}
			vectors[at] = append(vectors[at], float32(number.Num))
		}
	}
	return vectors, len(items) == e.Texts
}

// vectorReply stands in for a codec's decoder, and keeps the reply as it came.
type vectorReply struct {
	Codec
	whole gjson.Result
}

func (r *vectorReply) Decoder(*Draft) Decoder        { return r }
func (r *vectorReply) Whole(reply gjson.Result) bool { r.whole = reply; return true }
func (r *vectorReply) Event(gjson.Result) bool       { return true }
func (r *vectorReply) End(closed bool) bool          { return closed }
