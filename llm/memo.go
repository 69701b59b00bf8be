package llm

// Memo lets an adapter keep work, such as encoded messages, from one request of a conversation to the
// next. While a Memo stays the same, so do the tools, and messages are only appended. The requests of
// one conversation never overlap, so it needs no lock.
type Memo struct {
	entries []memoEntry
}

type memoEntry struct {
	owner Model
	value any
}

// Remember returns the T that owner keeps in memo, which starts as a zero T. With a nil memo it returns
// a new T each time. The owner must be comparable, as a pointer is.
func Remember[T any](memo *Memo, owner Model) *T {
	if memo == nil {
		return new(T)
	}
	for _, e := range memo.entries {
		if kept, ok := e.value.(*T); ok && e.owner == owner {
			return kept
		}
	}
	kept := new(T)
	memo.entries = append(memo.entries, memoEntry{owner, kept})
	return kept
}
