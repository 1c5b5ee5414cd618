// Package host reads what the machine and its processes say of themselves. It changes nothing.
package host

import (
	"os"
	"runtime"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/sqltime/sqltime/internal/ledger"
)

// Describe returns the facts of this machine.
func Describe() ledger.Host {
	h := ledger.Host{CPUs: onlineCPUs()}
	var name unix.Utsname
	if unix.Uname(&name) == nil {
		h.Name, h.Kernel = unix.ByteSliceToString(name.Nodename[:]), unix.ByteSliceToString(name.Release[:])
	}
	return h
}

// onlineCPUs counts the machine's CPUs, whatever our own affinity is.
func onlineCPUs() int {
	if fs, err := procfs.NewDefaultFS(); err == nil {
		if stat, err := fs.Stat(); err == nil && len(stat.CPU) > 0 {
			return len(stat.CPU)
		}
	}
	return runtime.NumCPU()
}

// CountsReads reports whether the kernel counts each task's read syscalls.
func CountsReads() bool {
	_, err := os.Stat("/proc/self/io")
	return err == nil
}
