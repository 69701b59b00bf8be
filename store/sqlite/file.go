package sqlite

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/estribo-go/estribo/store/internal/rows"
)

// file is a store's place on disk.
type file struct {
	// path is absolute and free of links, so that every process finds the same files beside it.
	path string
	// mode is passed on to those files: 0600, unless someone has chosen to share the store.
	mode fs.FileMode
}

// findFile creates the file if it is missing.
func findFile(path string) (file, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = touch(path, 0o600); errors.Is(err, fs.ErrNotExist) {
			return file{}, fmt.Errorf("its folder does not exist; create it first: %w", err)
		} else if err == nil {
			info, err = os.Stat(path)
		}
	}
	if err != nil {
		return file{}, err
	}
	if !info.Mode().IsRegular() {
		return file{}, misnamed("it is a folder or a device; name a file, such as estribo.db")
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return file{}, err
	}
	path, err = filepath.Abs(path)
	return file{path, info.Mode().Perm() | 0o600}, err
}

// touch makes sure that a file exists and can be written.
func touch(path string, mode fs.FileMode) error {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, mode)
	if err != nil {
		return err
	}
	return f.Close()
}

// inspect refuses a file by its header alone. SQLite itself changes a database that it merely opens: it
// rolls back journals and folds logs in.
func (f file) inspect() (usesLog bool, err error) {
	r, err := os.Open(f.path)
	if err != nil {
		return false, err
	}
	defer r.Close()
	var header [100]byte // https://sqlite.org/fileformat.html#the_database_header
	if _, err := r.ReadAt(header[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return false, err
	}
	switch {
	case header == [100]byte{}: // new, or being created by another process
		return false, nil
	case !bytes.HasPrefix(header[:], []byte("SQLite format 3\x00")):
		return false, errNotSQLite
	case binary.BigEndian.Uint32(header[68:]) != applicationID:
		return false, errForeign
	}
	return header[18] == 2, rows.CheckFormat(int64(binary.BigEndian.Uint32(header[60:])))
}

func (f file) logs() [2]string { return [2]string{f.path + "-wal", f.path + "-shm"} }

// createLogs gets ahead of the driver, which would create them readable by all.
func (f file) createLogs() error {
	for _, path := range f.logs() {
		if err := touch(path, f.mode); err != nil {
			return err
		}
	}
	return nil
}

// guardLogs covers the case that a closing process removed the logs just after createLogs.
func (f file) guardLogs() {
	for _, path := range f.logs() {
		_ = os.Chmod(path, f.mode) // fails only for another user's files, or where there are no modes
	}
}

// hasLog reports whether some of the content may be in the write-ahead log.
func (f file) hasLog() bool {
	info, err := os.Stat(f.logs()[0])
	return err == nil && info.Size() > 0
}

func (f file) uri(query string) string {
	path := filepath.ToSlash(f.path)
	if !strings.HasPrefix(path, "/") {
		path = "/" + path // a Windows drive
	}
	return (&url.URL{Scheme: "file", Path: path, RawQuery: query}).String()
}
