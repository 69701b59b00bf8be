// Package ledger holds the rules that make an effect happen at most once: how a call gets its key, and how the key's
// entry may change.
//
// The loop describes what it wants as a [Change]. The ledger answers with a record for the run's journal and, if the
// key changes, its next entry. The engine stores the two in one commit, which fails if the key has changed meanwhile.
//
// # Invariants
//
//   - A call that a release gave a key must find that key for ever. See [Identity].
//   - A key has at most one attempt that holds it, and a new attempt begins only when the last is known not to have
//     happened. Each attempt has its own [WireKey].
//   - Done is final, and is believed whenever it is learnt.
//   - Not done is believed only of the version that its witness saw. A refusal speaks only for an attempt's one send,
//     and a reconcile check only once the request can no longer land.
//   - An attempt is sent again only to where it first went, and only while the backend still knows its key.
//   - A quota changes in the same commit as the attempt that takes or frees it, and no intent takes it past its limit.
//   - No attempt begins once an effect that it requires is known to be undone.
//   - An attempt's deadline never moves back.
//   - No attempt begins while the same caller's same call from another run is in doubt and has no owner.
package ledger
