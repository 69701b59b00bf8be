package journal

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/estribo-go/estribo/llm"
)

// Each run of a session must be able to show what it read, or it could not be replayed. A copy for each would grow
// with the square of the turns. So a session writes down only what each turn changed, and a run names a place in
// that log.

// Log names a memory: what the first Turns turns of one log add up to. The zero Log names none.
type Log struct {
	ID    string `json:"id"`
	Turns int    `json:"turns"`
}

// Turn is what one run changed in a session's memory. A log's first turn changes the empty memory.
type Turn struct {
	Session string `json:"session"`
	// Log is the session's, once it has this turn.
	Log Log `json:"log"`
	// Memory has the next memory's single values, and the part of its state that changed.
	Memory   Memory              `json:"memory"`
	Messages Edit[llm.Message]   `json:"messages,omitempty"`
	Facts    Edit[Facts]         `json:"facts,omitempty"`
	Effects  Edit[SessionEffect] `json:"effects,omitempty"`
	Masked   Edit[string]        `json:"masked,omitempty"`
}

const (
	// inlineBytes is the size up to which a memory is cheaper to copy than to look up.
	inlineBytes = 2 << 10
	// maxLogGrowth is how many times the size of its memory a log may reach before a new one begins. It keeps the
	// cost of reading a memory, and the space that the fresh starts take, in proportion.
	maxLogGrowth = 4
)

// Keep changes the session's memory from was to next. It returns the turn to store with the session, if there is one.
func (s *Session) Keep(was, next Memory) (*Turn, error) {
	whole, err := Marshal(next)
	if err != nil {
		return nil, err
	}
	if len(whole) <= inlineBytes {
		s.Memory, s.Log, s.LogBytes = next, Log{}, 0
		return nil, nil
	}
	if s.Log.ID == "" || s.LogBytes > maxLogGrowth*len(whole) {
		s.Memory, s.Log, s.LogBytes, was = Memory{}, Log{ID: rand.Text()}, 0, Memory{}
	}
	s.Log.Turns++
	turn := &Turn{
		Session: s.ID, Log: s.Log, Memory: next,
		Messages: editOf(was.Messages, next.Messages), Facts: editOf(was.Facts, next.Facts),
		Effects: editOf(was.Effects, next.Effects), Masked: editOf(was.Masked, next.Masked),
	}
	m := &turn.Memory
	m.Messages, m.Facts, m.Effects, m.Masked, m.State = nil, nil, nil, nil, maps.Clone(next.State)
	maps.DeleteFunc(m.State, func(name string, value json.RawMessage) bool { return bytes.Equal(was.State[name], value) })
	encoded, err := Marshal(turn)
	s.LogBytes += len(encoded)
	return turn, err
}

var errDamagedLog = errors.New("the session's log is damaged; restore the store from a backup")

// Recall returns the memory that a log names.
func Recall(ctx context.Context, store Backend, tenant string, log Log) (Memory, error) {
	turns, err := store.Turns(ctx, tenant, log)
	if err != nil {
		return Memory{}, err
	}
	m, sound := Memory{State: Values{}}, len(turns) == log.Turns
	for _, turn := range turns {
		maps.Copy(m.State, turn.Memory.State)
		next := turn.Memory
		next.State, next.Messages, next.Facts, next.Effects, next.Masked = m.State, m.Messages, m.Facts, m.Effects, m.Masked
		sound = sound && turn.Messages.apply(&next.Messages) && turn.Facts.apply(&next.Facts) &&
			turn.Effects.apply(&next.Effects) && turn.Masked.apply(&next.Masked)
		m = next
	}
	if !sound {
		return Memory{}, errDamagedLog
	}
	return m, nil
}

// NeededTurns returns, by the id of each log, how many of its turns a session and its unpruned runs still read.
func NeededTurns(session Session, runs []Summary) map[string]int {
	needed := map[string]int{session.Log.ID: session.Log.Turns}
	for _, run := range runs {
		needed[run.Log.ID] = max(needed[run.Log.ID], run.Log.Turns)
	}
	return needed
}

// Edit makes one list of another, piece by piece.
type Edit[T any] []Piece[T]

// Piece is the items of the old list from index From up to To, and then New.
type Piece[T any] struct {
	From int `json:"from,omitempty"`
	To   int `json:"to,omitempty"`
	New  []T `json:"new,omitempty"`
}

// editOf goes once through both lists. That finds what a turn does: add at the end, drop some items, or replace a few.
func editOf[T any](was, next []T) (edit Edit[T]) {
	var piece Piece[T]
	old := finder[T]{list: was}
	for i := range next {
		switch at := old.find(&next[i], piece.To); {
		case at < 0:
			piece.New = append(piece.New, next[i])
		case at == piece.To && piece.New == nil:
			piece.To++
		default:
			edit, piece = append(edit, piece), Piece[T]{From: at, To: at + 1}
		}
	}
	if next == nil {
		return nil
	}
	return append(edit, piece)
}

// finder looks items up in a list, which it indexes only once one is not where it is expected.
type finder[T any] struct {
	list   []T
	places map[[sha256.Size]byte][]int
}

// find returns an item's first place at or after from, which never moves back; -1 if it has none.
func (f *finder[T]) find(item *T, from int) int {
	if from == len(f.list) {
		return -1
	} else if reflect.DeepEqual(item, &f.list[from]) {
		return from
	}
	digest := func(item *T) [sha256.Size]byte {
		encoded, _ := Marshal(item) // both memories have been encoded whole
		return sha256.Sum256(encoded)
	}
	if f.places == nil {
		f.places = map[[sha256.Size]byte][]int{}
		for i := from; i < len(f.list); i++ {
			key := digest(&f.list[i])
			f.places[key] = append(f.places[key], i)
		}
	}
	places := f.places[digest(item)]
	if i, _ := slices.BinarySearch(places, from); i < len(places) {
		return places[i]
	}
	return -1
}

// apply reports whether the edit fits the list, whose memory it may reuse.
func (e Edit[T]) apply(list *[]T) bool {
	var next []T
	for _, piece := range e {
		switch {
		case piece.From < 0 || piece.From > piece.To || piece.To > len(*list):
			return false
		case len(e) == 1:
			next = append((*list)[piece.From:piece.To], piece.New...)
		default:
			next = append(append(next, (*list)[piece.From:piece.To]...), piece.New...)
		}
	}
	*list = next
	return true
}
