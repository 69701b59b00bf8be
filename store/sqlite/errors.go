package sqlite

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"github.com/ncruces/go-sqlite3"
)

var (
	errNotSQLite = misnamed("the file is not a SQLite database, and was left as it is; name another file for the store")
	errForeign   = misnamed("the file is a SQLite database but not an Estribo store, and was left as it is; name another file for the store")
)

// misnamed says that a path names something other than a store. It matches [fs.ErrInvalid].
type misnamed string

func (m misnamed) Error() string      { return string(m) }
func (misnamed) Is(target error) bool { return target == fs.ErrInvalid }

func diskFull(err error) bool { return isAny(err, sqlite3.FULL, syscall.ENOSPC, syscall.EDQUOT) }

// writeRefused covers the failures for which the driver may have lost the system's reason.
func writeRefused(err error) bool {
	return isAny(err, sqlite3.IOERR_WRITE, sqlite3.IOERR_SHMSIZE, sqlite3.IOERR_TRUNCATE)
}

func readOnly(err error) bool { return isAny(err, sqlite3.READONLY, fs.ErrPermission, syscall.EROFS) }

func unwritable(err error) bool { return diskFull(err) || writeRefused(err) || readOnly(err) }

func isAny(err error, targets ...error) bool {
	for _, target := range targets {
		if errors.Is(err, target) {
			return true
		}
	}
	return false
}

// explain puts the cause and the way out before a failure of SQLite or the system.
func explain(err error) error {
	switch {
	case diskFull(err):
		return fmt.Errorf("the disk is full, or a quota is reached; free some space and try again: %w", err)
	case writeRefused(err):
		return fmt.Errorf("the disk is full, a quota or file size limit is reached, or the device is failing; check them and try again: %w", err)
	case readOnly(err):
		return fmt.Errorf("it is read-only or closed to this user; give access to the file and its folder, or name another store: %w", err)
	case errors.Is(err, sqlite3.BUSY):
		return fmt.Errorf("another process keeps it locked; if that process is stopped, continue or end it: %w", err)
	case errors.Is(err, sqlite3.NOTADB):
		return errNotSQLite
	case errors.Is(err, sqlite3.CORRUPT):
		return fmt.Errorf("the file is damaged; restore it from a backup: %w", err)
	}
	return err
}
