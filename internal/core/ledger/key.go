package ledger

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/text/jsonx"
)

// keyVersion is hashed into every key. Stored keys must match for ever, so it must never change.
const keyVersion = "estribo-key-1"

// Identity is what makes two calls the same effect. It holds neither the provider's call id nor the step
// number, since both change when a model retries.
type Identity struct {
	Tenant, Scope, ScopeID, Name string
	// Arguments are in canonical form.
	Arguments string
	// Fields, if any, are the only arguments that count.
	Fields []string
	// Call is set for a repeatable tool, each of whose calls is a new effect.
	Call string
}

// IdentityOf returns the identity of a run's call, given its arguments in canonical form.
func IdentityOf(start *journal.Start, tool *journal.Tool, call, arguments string) Identity {
	id := Identity{
		Tenant: start.Tenant, Scope: cmp.Or(tool.KeyScope, journal.ScopeRun), Name: cmp.Or(tool.KeyName, tool.Name),
		Arguments: arguments, Fields: tool.Key,
	}
	if tool.KeyedAs != nil {
		id.Arguments, id.Fields = AsKeyed(tool, id.counted()), nil
	}
	switch id.Scope {
	case journal.ScopeRun:
		id.ScopeID = start.KeyRun
	case journal.ScopeSession:
		id.ScopeID = start.Session
	}
	if tool.Repeatable {
		id.Call = start.ID + "/" + call
	}
	return id
}

// AsKeyed gives canonical arguments the names that they have in keys.
func AsKeyed(tool *journal.Tool, arguments string) string {
	if tool.KeyedAs == nil {
		return arguments
	}
	members := jsonx.Members(arguments)
	for i, m := range members {
		members[i].Name = cmp.Or(tool.KeyedAs[m.Name], m.Name)
	}
	keyed, _ := jsonx.Canonical(members.String()) // they were valid, and only their order changes
	return keyed
}

// Key returns the ledger key: 160 bits in hex, short enough for any backend's idempotency header.
func (id Identity) Key() string {
	return Hash(keyVersion, id.Tenant, id.Scope, id.ScopeID, id.Name, id.counted(), id.Call)
}

// scopes are in the order of their width.
var scopes = []string{journal.ScopeRun, journal.ScopeSession, journal.ScopeTenant}

// KeysFrom returns the keys that a run's call would have in the given scope and in each wider one, but in none narrower
// than its own. An effect names its reverse by the first, so that whoever shares the effect can undo it.
func (id Identity) KeysFrom(scope string, start *journal.Start) (keys []string) {
	id, run := id.Plain(), start.KeyRun
	if start.Spec.Root().Gateway != nil { // each call is a run of its own, so its caller stands in for that
		run = Hash(start.Caller.Subject, start.Hints, start.Session)
	}
	for i := max(slices.Index(scopes, scope), slices.Index(scopes, id.Scope)); i < len(scopes); i++ {
		id.Scope, id.ScopeID = scopes[i], [...]string{run, start.Session, ""}[i]
		if id.Scope != journal.ScopeSession || id.ScopeID != "" {
			keys = append(keys, id.Key())
		}
	}
	return keys
}

// Twin returns what a caller's call has in common with the same call of theirs from any other run.
func (id Identity) Twin(subject string) string { return Hash(subject, id.Name, id.Plain().counted()) }

// Topic returns what a call has in common with any other whose key fields have the same values. With no such fields,
// that is the same call, which is worth an index only if somebody approves it.
func (id Identity) Topic(tool *journal.Tool) string {
	switch {
	case len(id.Fields) > 0:
		return Hash(id.Tenant, id.Plain().Arguments)
	case tool.ApprovalSteps() != nil:
		return Hash(id.Tenant, id.Name, id.Plain().Arguments)
	}
	return ""
}

// counted returns the arguments that identify the effect.
func (id Identity) counted() string {
	if len(id.Fields) == 0 {
		return id.Arguments
	}
	uncounted := func(m jsonx.Member) bool { return !slices.Contains(id.Fields, m.Name) }
	return slices.DeleteFunc(jsonx.Members(id.Arguments), uncounted).String()
}

// Hash digests parts, each behind its length, so that no two lists of parts run together alike.
func Hash(parts ...string) string {
	var data []byte
	for _, part := range parts {
		data = append(binary.BigEndian.AppendUint64(data, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:20])
}

// WireKey returns the key that the backend sees. Each attempt has its own, because backends replay a
// stored refusal to a key that they know.
func WireKey(key string, attempt int) string {
	if attempt <= 1 {
		return key
	}
	return key + "-" + strconv.Itoa(attempt)
}

// ParseWireKey undoes [WireKey].
func ParseWireKey(wire string) (key string, attempt int) {
	key, number, _ := strings.Cut(wire, "-")
	if attempt, _ = strconv.Atoi(number); attempt > 1 && WireKey(key, attempt) == wire {
		return key, attempt
	}
	return wire, 1
}
