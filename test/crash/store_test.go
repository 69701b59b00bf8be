//go:build unix

package crash

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/estribo-go/estribo/internal/core/engine"
	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/core/loop"
	"github.com/estribo-go/estribo/internal/dev/e2e"
	"github.com/estribo-go/estribo/store/sqlite"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func ref(id string) journal.Ref { return journal.Ref{Tenant: engine.DefaultTenant, ID: id} }

// query runs one statement on a database, and returns its first value.
func query(t *testing.T, path, sql string) string {
	t.Helper()
	db := must(sqlite3.Open(path))
	defer db.Close()
	statement, _, err := db.Prepare(sql)
	check(t, err)
	defer statement.Close()
	if !statement.Step() {
		check(t, statement.Err())
		return ""
	}
	return statement.ColumnText(0)
}

// postMortem checks the store as dead processes left it, and returns a run's records. It works on a copy,
// so that recovering the real one is left to the next process.
func (s *shop) postMortem(id string) []journal.Record {
	s.t.Helper()
	dir := must(os.MkdirTemp(s.Dir, "copy"))
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "store.db")
	for _, suffix := range []string{"", "-wal", "-journal"} {
		if data, err := os.ReadFile(s.DB + suffix); !errors.Is(err, fs.ErrNotExist) {
			check(s.t, errors.Join(err, os.WriteFile(path+suffix, data, 0o600)))
		}
	}
	if verdict := query(s.t, path, "PRAGMA integrity_check"); verdict != "ok" {
		s.t.Fatalf("the store is corrupt: %s", verdict)
	}
	store := must(sqlite.Open(s.t.Context(), path))
	defer store.Close()
	records := must(journal.BackendOf(store).Read(s.t.Context(), ref(id), 0))
	_, err := loop.Replay(nil, records)
	check(s.t, err)
	return records
}

// open opens the store beside the processes that use it.
func (s *shop) open() journal.Backend {
	store := must(sqlite.Open(s.t.Context(), s.DB))
	s.t.Cleanup(func() { store.Close() })
	return journal.BackendOf(store)
}

func bodies[T journal.Body](records []journal.Record) (found []T) {
	for _, r := range records {
		if body, ok := r.Body.(T); ok {
			found = append(found, body)
		}
	}
	return found
}

// The limit on a file's size rises until a run fits, so that the disk fills at every part of one.
func TestAFullDiskSendsNoUnrecordedEffect(t *testing.T) {
	t.Parallel()
	s := newShop(t, false)
	s.Run(job("first")...).Exits(0)
	limited := *s.Shell
	limited.Program = "/bin/sh"
	refusedIntents, lostOutcomes := 0, 0
	for blocks := 16; ; blocks += 16 {
		cart := fmt.Sprint("cart-", blocks)
		result := limited.Run(append([]string{"-c", fmt.Sprintf(`ulimit -f %d && exec "$0" "$@"`, blocks), s.Program}, job(cart)...)...)
		if result.Status == 0 {
			break
		}
		result.Exits(1).Says("the disk is full", s.DB)
		intents, last := 0, journal.EffectOp("")
		records := s.postMortem(cart)
		for _, effect := range bodies[*journal.Effect](records) {
			if last = effect.Op; last == journal.OpIntent {
				intents++
			}
		}
		charges, _ := s.count("/charges " + cart)
		receipts, _ := s.count("/receipts " + cart)
		if charges+receipts != intents {
			t.Fatalf("with %d blocks, %d effects were sent and %d intents stored", blocks, charges+receipts, intents)
		}
		if checks := bodies[*journal.Check](records[max(0, len(records)-1):]); checks != nil && checks[0].Calls[0].Key != "" {
			refusedIntents++
		}
		// With room again, the run goes on. This also folds the log in, so that the next starts with none.
		if result = s.Run(job(cart)...); last == journal.OpIntent {
			lostOutcomes++
			result = s.Run(s.resolve(result)...)
		}
		result.Exits(0)
		if s.wantCharges(cart, 1); refusedIntents > 0 && lostOutcomes > 0 {
			return
		}
	}
	t.Errorf("the disk filled at %d intents and %d outcomes; want some of each", refusedIntents, lostOutcomes)
}

func TestAReadOnlyStoreSendsNoEffect(t *testing.T) {
	t.Parallel()
	s := newShop(t, false, "approval: always")
	call := s.Run(job("A")...).Exits(3).Get("pending.0.call").Str
	program := s.Program
	var user *syscall.Credential
	if os.Getuid() == 0 {
		// Modes do not bind root. Another user needs a way in, and a program that it can reach.
		const nobody = 65534
		user, program = &syscall.Credential{Uid: nobody, Gid: nobody}, filepath.Join(s.Dir, "estribo")
		check(t, errors.Join(os.WriteFile(program, must(os.ReadFile(s.Program)), 0o755), os.Chmod(filepath.Dir(s.Dir), 0o755)))
	}
	check(t, errors.Join(os.Chmod(s.DB, 0o444), os.Chmod(s.Dir, 0o555)))
	t.Cleanup(func() { check(t, os.Chmod(s.Dir, 0o755)) })
	before := must(os.ReadFile(s.DB))
	for _, args := range [][]string{{"approve", "A", call}, job("B"), {"doctor", "--model", "ollama/m", "--base-url", e2e.Script(t, e2e.Say("Hi.")).URL}} {
		var out []byte
		var err error
		s.until("the program to start", func() bool {
			cmd := s.Command(args...)
			cmd.Path, cmd.SysProcAttr = program, &syscall.SysProcAttr{Credential: user}
			out, err = cmd.CombinedOutput()
			return !errors.Is(err, syscall.ETXTBSY) // another test's child may hold the new copy open
		})
		if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 1 || !bytes.Contains(out, []byte("read-only")) {
			t.Errorf("%q: %v\n%s", args, err, out)
		}
	}
	s.wantCharges("A", 0)
	if s.wantCharges("B", 0); !bytes.Equal(before, must(os.ReadFile(s.DB))) {
		t.Error("the store changed")
	}
}

func TestANewerStoreIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	s := newShop(t, false, "approval: always")
	call := s.Run(job("A")...).Exits(3).Get("pending.0.call").Str
	query(t, s.DB, fmt.Sprint("PRAGMA user_version = ", journal.Format+1))
	before := must(os.ReadFile(s.DB))
	for _, args := range [][]string{{"approve", "A", call}, job("B"), {"prune"}} {
		s.Run(args...).Exits(2).Says("newer release")
	}
	s.wantCharges("A", 0)
	if beside := must(filepath.Glob(s.DB + "?*")); len(beside) > 0 || !bytes.Equal(before, must(os.ReadFile(s.DB))) {
		t.Errorf("the store changed, or has %q beside it", beside)
	}
}
