package lab

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// TimeOffCPU runs a statement. It returns its time by the client's clock, and how much of that the process was on no
// CPU. It goes by perf's task clock, because a process's CPU time leaves out what a hypervisor steals while it runs.
func (c *Client) TimeOffCPU(pid int, statement string) (took, off time.Duration, _ error) {
	threads, err := procfs.AllThreads(pid)
	if err != nil {
		return 0, 0, err
	}
	var clocks []*os.File
	for _, thread := range threads {
		attr := unix.PerfEventAttr{Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_TASK_CLOCK}
		fd, err := unix.PerfEventOpen(&attr, thread.PID, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
		if errors.Is(err, unix.ESRCH) {
			continue
		} else if err != nil {
			return 0, 0, fmt.Errorf("opening the task clock of thread %d: %w", thread.PID, err)
		}
		clock := os.NewFile(uintptr(fd), "task clock")
		defer func() { _ = clock.Close() }()
		clocks = append(clocks, clock)
	}
	took, err = c.Time(statement)
	off = took
	for _, clock := range clocks {
		var on time.Duration
		err = errors.Join(err, binary.Read(clock, binary.NativeEndian, &on))
		off -= on
	}
	return took, off, err
}

// Stolen is how long a hypervisor has kept this machine's CPUs waiting, over all of them and since boot.
func Stolen() (time.Duration, error) {
	fs, err := procfs.NewDefaultFS()
	if err != nil {
		return 0, err
	}
	stat, err := fs.Stat()
	return time.Duration(stat.CPUTotal.Steal * float64(time.Second)), err
}
