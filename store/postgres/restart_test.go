//go:build unix

package postgres

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/estribo-go/estribo/internal/journal"
	"github.com/estribo-go/estribo/internal/journal/journaltest"
	"github.com/estribo-go/estribo/internal/testenv"
)

// server is a Postgres of one test's own, which it may crash.
type server struct {
	t             *testing.T
	control, data string
	port          int
	user          *syscall.Credential
}

func newServer(t *testing.T) *server {
	testenv.Var(t, "ESTRIBO_TEST_POSTGRES")
	s := &server{t: t, port: unusedAddress(t).Port}
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/pg_ctl"); len(debian) > 0 {
		s.control = debian[len(debian)-1]
	} else {
		s.control = testenv.Program(t, "pg_ctl")
	}
	dir := t.TempDir()
	if os.Getuid() == 0 { // Postgres refuses to run as root
		nobody, err := user.Lookup("nobody")
		check(t, err)
		uid, err := strconv.Atoi(nobody.Uid)
		check(t, errors.Join(err, os.Chmod(filepath.Dir(dir), 0o755), os.Chown(dir, uid, uid)))
		s.user = &syscall.Credential{Uid: uint32(uid), Gid: uint32(uid)}
	}
	s.data = filepath.Join(dir, "data")
	s.run("init", "-o", "--auth=trust --username=postgres --no-sync --no-locale")
	s.start()
	t.Cleanup(func() { s.run("stop", "-m", "immediate") })
	return s
}

// start leaves fsync off: the system outlives these crashes, and recovery would flush every file first.
func (s *server) start() {
	s.run("start", "-l", s.data+".log", "-o",
		fmt.Sprintf("-p %d -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off", s.port))
}

func (s *server) run(args ...string) {
	s.t.Helper()
	cmd := exec.Command(s.control, append([]string{"-D", s.data}, args...)...)
	cmd.Dir, cmd.SysProcAttr = filepath.Dir(s.data), &syscall.SysProcAttr{Credential: s.user}
	if out, err := cmd.CombinedOutput(); err != nil {
		s.t.Fatalf("pg_ctl %s: %v\n%s", args[0], err, out)
	}
}

func TestStoreRidesOutARestartAndACrash(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	url := fmt.Sprintf("postgres://postgres@127.0.0.1:%d/postgres?sslmode=disable", s.port)
	worker, follower := openAt(t, url), openAt(t, url)
	lease, err := worker.Acquire(t.Context(), journaltest.Ref("0"))
	check(t, err)
	woken := make(chan error, 1)
	go func() { woken <- follower.Wait(t.Context(), journaltest.Ref("last"), 0) }()

	var runs errgroup.Group
	var stop atomic.Bool
	var total atomic.Int64
	var written [8]int
	for i := range written {
		runs.Go(func() error {
			for id := strconv.Itoa(i); !stop.Load(); written[i]++ {
				c := journaltest.Commit(id, written[i], strconv.Itoa(written[i]))
				c.Entry = journaltest.Entry(id, written[i]+1, journal.KeyHeld)
				if err := worker.Append(t.Context(), c); err != nil {
					stop.Store(true)
					return err
				}
				total.Add(1)
			}
			return nil
		})
	}
	progress := func() {
		goal := total.Load() + 100
		journaltest.Eventually(t, "appends", func() bool { return total.Load() > goal || stop.Load() })
	}
	for _, mode := range []string{"fast", "immediate"} {
		progress()
		s.run("stop", "-m", mode)
		s.start()
	}
	progress()
	stop.Store(true)
	check(t, runs.Wait())

	for i, want := range written {
		texts := journaltest.Texts(t, follower, strconv.Itoa(i), 0)
		if len(texts) != want || want > 0 && texts[want-1] != strconv.Itoa(want-1) {
			t.Errorf("run %d: %d commits were acknowledged, and %d stored", i, want, len(texts))
		}
	}
	if _, err := follower.Acquire(t.Context(), journaltest.Ref("0")); !errors.Is(err, journal.ErrOwned) {
		t.Errorf("the lease did not outlast the restarts: %v", err)
	}
	check(t, follower.RequestCancel(t.Context(), journaltest.Ref("0")))
	journaltest.Receive(t, "the cancel mark", lease.Canceled())
	check(t, worker.Append(t.Context(), journaltest.Commit("last", 0, "x")))
	check(t, journaltest.Receive(t, "the waiter", woken))
}
