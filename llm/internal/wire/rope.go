package wire

import "slices"

// rope is text that grows without being copied or changed, and that wastes at most an eighth of its size.
type rope struct {
	full [][]byte
	last []byte
	size int
}

func (r *rope) add(text []byte) {
	fits := min(len(text), cap(r.last)-len(r.last))
	r.last = append(r.last, text[:fits]...)
	if rest := text[fits:]; len(rest) > 0 {
		if r.last != nil {
			r.full = append(r.full, r.last)
		}
		r.last = append(slices.Grow([]byte(nil), max(len(rest), r.size/8)), rest...)
	}
	r.size += len(text)
}
