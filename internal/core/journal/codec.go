package journal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
)

func (*Start) Kind() string      { return "start" }
func (*Fork) Kind() string       { return "fork" }
func (*Resume) Kind() string     { return "resume" }
func (*Suspend) Kind() string    { return "suspend" }
func (*Tick) Kind() string       { return "tick" }
func (*Cancel) Kind() string     { return "cancel" }
func (*Step) Kind() string       { return "step" }
func (*Reply) Kind() string      { return "reply" }
func (*ModelError) Kind() string { return "model_error" }
func (*Guard) Kind() string      { return "guard" }
func (*Check) Kind() string      { return "check" }
func (*Mistake) Kind() string    { return "mistake" }
func (*Spawn) Kind() string      { return "spawn" }
func (*Result) Kind() string     { return "result" }
func (*Effect) Kind() string     { return "effect" }
func (*Ask) Kind() string        { return "ask" }
func (*Decision) Kind() string   { return "decision" }
func (*Pause) Kind() string      { return "pause" }
func (*Compact) Kind() string    { return "compact" }
func (*Handoff) Kind() string    { return "handoff" }
func (*End) Kind() string        { return "end" }

// Format 2 added these.

func (*Judgement) Kind() string { return "judgement" }
func (*Open) Kind() string      { return "open" }
func (*Found) Kind() string     { return "found" }

// bodies holds one of each kind.
var bodies = []Body{
	new(Start), new(Fork), new(Resume), new(Suspend), new(Tick), new(Cancel), new(Step), new(Reply),
	new(ModelError), new(Guard), new(Check), new(Mistake), new(Spawn), new(Result), new(Effect), new(Ask),
	new(Decision), new(Pause), new(Compact), new(Handoff), new(End), new(Judgement), new(Open), new(Found),
}

func newBody(kind string) Body {
	for _, body := range bodies {
		if body.Kind() == kind {
			return reflect.New(reflect.TypeOf(body).Elem()).Interface().(Body)
		}
	}
	return nil
}

// NewEncoder encodes as the journal does: a line a value, with text left as it is.
func NewEncoder(w io.Writer) *json.Encoder {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	return enc
}

// Marshal encodes v as [NewEncoder] does, without the end of the line.
func Marshal[T any](v T) ([]byte, error) {
	var buf bytes.Buffer
	if err := NewEncoder(&buf).Encode(v); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n")), nil
}

// DecodeBody reads what [Marshal] made of a body of the given kind.
func DecodeBody(kind string, data []byte) (Body, error) {
	body := newBody(kind)
	if body == nil {
		return nil, fmt.Errorf("%w: it has a record of the unknown kind %q", ErrNewerFormat, kind)
	}
	if err := json.Unmarshal(data, body); err != nil {
		return nil, fmt.Errorf("a %s record is damaged: %w", kind, err)
	}
	if start, ok := body.(*Start); ok && start.Format > Format {
		return nil, fmt.Errorf("%w: the run has format %d, and this release reads up to %d",
			ErrNewerFormat, start.Format, Format)
	}
	return body, nil
}

type envelope[T any] struct {
	Kind   string `json:"kind"`
	At     Time   `json:"at"`
	Thread int    `json:"thread,omitempty"`
	Body   T      `json:"body"`
}

// MarshalJSON gives a record's portable form.
func (r Record) MarshalJSON() ([]byte, error) {
	return Marshal(envelope[Body]{r.Body.Kind(), r.At, r.Thread, r.Body})
}

// UnmarshalJSON reads a record's portable form.
func (r *Record) UnmarshalJSON(data []byte) error {
	var e envelope[json.RawMessage]
	if err := json.Unmarshal(data, &e); err != nil {
		return err
	}
	body, err := DecodeBody(e.Kind, e.Body)
	*r = Record{At: e.At, Thread: e.Thread, Body: body}
	return err
}
