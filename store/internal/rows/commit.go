package rows

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/estribo-go/estribo/internal/core/journal"
)

// Commit is a commit with its parts encoded. Encoding happens on the caller's goroutine, so that the one
// writer of a store does as little as possible.
type Commit struct {
	*journal.Commit
	// Fence is the number of records that the journal must hold.
	Fence int
	// Lines has "KIND TIME THREAD JSON" for each record.
	Lines       []byte
	SummaryJSON []byte
	Search      []byte
	// These are empty where the commit has no such part.
	SessionJSON, TurnJSON                []byte
	EntriesJSON, QuotasJSON, NoticesJSON [][]byte
	Second                               *Commit
}

// maxCommit is well within what either database can take in one value.
const maxCommit = 400 << 20

// Encode encodes c.
func Encode(c *journal.Commit) (*Commit, error) {
	// JSON would alter such a name, and a list would then show a run that cannot be found.
	if s := &c.Summary; !utf8.ValidString(s.Tenant) || !utf8.ValidString(s.ID) || !utf8.ValidString(s.Session) {
		return nil, fmt.Errorf("run %q cannot be stored: its id, tenant and session must be valid UTF-8", s.ID)
	}
	e := encoders.Get().(*encoder)
	defer e.release()
	for i := range c.Records {
		e.line(&c.Records[i])
	}
	encoded := &Commit{
		Commit: c, Fence: c.Summary.Records - len(c.Records), Search: SearchText(&c.Summary), Lines: e.take(),
		SummaryJSON: part(e, &c.Summary), SessionJSON: part(e, c.Session), TurnJSON: part(e, c.Turn),
	}
	for _, entry := range c.Entries() {
		encoded.EntriesJSON = append(encoded.EntriesJSON, part(e, &entry))
	}
	for i := range c.Quotas {
		encoded.QuotasJSON = append(encoded.QuotasJSON, part(e, &c.Quotas[i]))
	}
	for i := range c.Notices {
		encoded.NoticesJSON = append(encoded.NoticesJSON, part(e, &c.Notices[i]))
	}
	switch {
	case e.err != nil:
		return nil, fmt.Errorf("run %q cannot be stored: %w", c.Summary.ID, e.err)
	case e.size > maxCommit:
		return nil, fmt.Errorf("run %q cannot be stored: one commit has %d MB, and the limit is %d MB",
			c.Summary.ID, e.size>>20, maxCommit>>20)
	case c.Second != nil:
		encoded.Second, e.err = Encode(c.Second)
	}
	return encoded, e.err
}

// encoder writes a commit's parts as [journal.Marshal] does, and keeps their size and their first fault.
type encoder struct {
	json   *json.Encoder
	buffer bytes.Buffer
	size   int
	err    error
}

var encoders = sync.Pool{New: func() any {
	e := new(encoder)
	e.json = journal.NewEncoder(&e.buffer)
	return e
}}

func (e *encoder) release() {
	if e.size, e.err = 0, nil; e.buffer.Cap() <= 1<<20 {
		encoders.Put(e)
	}
}

func (e *encoder) line(r *journal.Record) {
	start := append(append(e.buffer.AvailableBuffer(), r.Body.Kind()...), ' ')
	start = append(strconv.AppendInt(start, int64(r.At), 10), ' ')
	e.buffer.Write(append(strconv.AppendInt(start, int64(r.Thread), 10), ' '))
	e.err = cmp.Or(e.err, e.json.Encode(r.Body))
}

// take returns what has been written since it last did. That is never nil, which would be stored as NULL.
func (e *encoder) take() []byte {
	defer e.buffer.Reset()
	e.size += e.buffer.Len()
	return append([]byte{}, e.buffer.Bytes()...)
}

// part returns a value as one line of JSON, or nothing for nil.
func part[T any](e *encoder, value *T) []byte {
	if value == nil {
		return nil
	}
	e.err = cmp.Or(e.err, e.json.Encode(value))
	return e.take()
}

// Value is what a row holds as JSON.
type Value interface {
	journal.Summary | journal.Entry | journal.Session | journal.Turn | journal.Quota | journal.Switches |
		journal.Notice
}

// Decode reads a stored value.
func Decode[T Value](data []byte) (T, error) {
	var v T
	if err := json.Unmarshal(data, &v); err != nil {
		return v, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return v, nil
}

// SearchText is what a search looks through. Lower-cased text never holds the byte 0xff, so no match spans
// two fields.
func SearchText(s *journal.Summary) []byte {
	return []byte(strings.ToLower(s.ID) + "\xff" + strings.ToLower(s.Agent) + "\xff" + strings.ToLower(s.Title))
}

// Tombstone encodes what is left of a pruned run.
func Tombstone(s journal.Summary) ([]byte, error) {
	s.Pruned, s.Title = true, ""
	return journal.Marshal(s)
}
