// Package crash has only tests. They kill, stop, race and starve real processes of the built binary, on a
// SQLite store and against an HTTP backend that counts its effects.
package crash
