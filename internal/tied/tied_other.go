//go:build unix && !linux

package tied

import "syscall"

// dieWithParent reports that only the watchdog can end the child here.
func dieWithParent(*syscall.SysProcAttr) bool { return false }
