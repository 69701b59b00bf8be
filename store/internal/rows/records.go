// Package rows turns the journal's values into the bytes and columns that the SQL stores keep, and back.
// Both stores use the same bytes, so one can be copied into the other without decoding.
package rows

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/estribo-go/estribo/internal/journal"
)

// ErrDamaged reports stored bytes that no release wrote.
var ErrDamaged = errors.New("the journal is damaged; restore the store from a backup")

// appendRecord writes the line "KIND TIME THREAD JSON". The encoder writes to buf and ends the line.
func appendRecord(buf *bytes.Buffer, enc *json.Encoder, r journal.Record) error {
	head := append(buf.AvailableBuffer(), r.Body.Kind()...)
	head = strconv.AppendInt(append(head, ' '), int64(r.At), 10)
	head = strconv.AppendInt(append(head, ' '), int64(r.Thread), 10)
	buf.Write(append(head, ' '))
	return enc.Encode(r.Body)
}

// Records decodes a run's commits, given oldest first, and returns the records from index from on. The
// commits must reach to the end of a journal of total records.
func Records(commits [][]byte, from, total int) ([]journal.Record, error) {
	if from = max(from, 0); from >= total {
		return nil, nil
	}
	index := total
	for _, data := range commits {
		index -= bytes.Count(data, []byte{'\n'})
	}
	if index < 0 || index > from {
		return nil, fmt.Errorf("%w: it should hold %d records", ErrDamaged, total)
	}
	records := make([]journal.Record, 0, total-from)
	for _, data := range commits {
		for line := range bytes.Lines(data) {
			if index++; index <= from {
				continue
			}
			record, err := decodeRecord(line)
			if err != nil {
				return nil, fmt.Errorf("record %d: %w", index-1, err)
			}
			records = append(records, record)
		}
	}
	return records, nil
}

func decodeRecord(line []byte) (journal.Record, error) {
	space := []byte{' '}
	kind, line, _ := bytes.Cut(line, space)
	atText, line, _ := bytes.Cut(line, space)
	threadText, data, _ := bytes.Cut(line, space)
	at, atErr := strconv.ParseInt(string(atText), 10, 64)
	thread, threadErr := strconv.Atoi(string(threadText))
	if atErr != nil || threadErr != nil || !bytes.HasSuffix(data, []byte{'\n'}) {
		return journal.Record{}, ErrDamaged
	}
	body, err := journal.DecodeBody(string(kind), data)
	return journal.Record{At: journal.Time(at), Thread: thread, Body: body}, err
}
