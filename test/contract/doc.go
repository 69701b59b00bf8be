// Package contract has only tests. They hold what scripts rely on to golden files: the commands, their flags,
// their JSON and their exit statuses, and the keys of agent files. After adding to any of these, run:
//
//	go test ./test/contract -update
//
// That adds lines and never drops one. A line that is no longer true is a break of compatibility.
package contract
