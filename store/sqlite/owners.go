package sqlite

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/estribo-go/estribo/store/internal/live"
)

// owners is the folder beside the store in which each process that owns runs keeps an empty file. The
// system drops the file's lock when the process dies, and the file's time is its heartbeat. A heartbeat
// thus needs no transaction: it cannot be held up by a busy store, nor hold one up.
type owners struct {
	dir  string
	mode fs.FileMode
	me   string

	mu   sync.Mutex
	lock *flock.Flock
}

func newOwners(f file) *owners {
	return &owners{dir: f.path + "-owners", mode: f.mode, me: rand.Text()}
}

// beat shows that this process is alive. It reports whether it had to create its file.
func (o *owners) beat() (joined bool, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	path := filepath.Join(o.dir, o.me)
	if o.lock != nil {
		now := time.Now()
		if err := os.Chtimes(path, now, now); !errors.Is(err, fs.ErrNotExist) {
			return false, err
		}
		_ = o.lock.Close() // someone removed the file
		o.lock = nil
	}
	lock := flock.New(path, flock.SetPermissions(o.mode))
	for range 10 { // a process that leaves removes the folder, if it is empty
		if err = os.Mkdir(o.dir, o.mode|o.mode&0o444>>2); err == nil || errors.Is(err, fs.ErrExist) {
			err = lock.Lock()
		}
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	if err == nil {
		o.lock = lock
	}
	return err == nil, err
}

// alive reports whether the owner's process exists and has a heartbeat.
func (o *owners) alive(owner string) bool {
	return o.silence(owner) < live.Lapse && o.exists(owner)
}

// silence is the time since the owner's heartbeat, whichever way the clock has been set since.
func (o *owners) silence(owner string) time.Duration {
	info, err := os.Stat(filepath.Join(o.dir, owner))
	if err != nil {
		return live.Lapse
	}
	return time.Since(info.ModTime()).Abs()
}

// exists reports whether the owner's process holds its lock. Where that cannot be told, it assumes so.
func (o *owners) exists(owner string) bool {
	probe := flock.New(filepath.Join(o.dir, owner), flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	free, err := probe.TryRLock()
	return !free && !errors.Is(err, fs.ErrNotExist)
}

// sweep removes the files of dead processes. A fresh file may just not be locked yet.
func (o *owners) sweep() {
	files, _ := os.ReadDir(o.dir) // what stays does no harm
	for _, f := range files {
		if o.silence(f.Name()) > live.Lapse && !o.exists(f.Name()) {
			_ = os.Remove(filepath.Join(o.dir, f.Name()))
		}
	}
}

// resign ends all of this process's leases at once.
func (o *owners) resign() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.lock != nil {
		_ = o.lock.Close()
		_ = os.Remove(o.lock.Path())
		_ = os.Remove(o.dir) // fails while others are in it
	}
}
