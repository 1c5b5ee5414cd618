package lab

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// Process is a child that cannot outlive us.
type Process struct {
	Command *exec.Cmd

	done chan struct{}
	err  error
}

// Spawn starts a command in a process group of its own.
func Spawn(command *exec.Cmd) (*Process, error) {
	if command.SysProcAttr == nil {
		command.SysProcAttr = &syscall.SysProcAttr{}
	}
	command.SysProcAttr.Pdeathsig, command.SysProcAttr.Setpgid = syscall.SIGKILL, !command.SysProcAttr.Setsid
	p := &Process{Command: command, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The signal comes when the thread that forked ends, so that thread must last.
		runtime.LockOSThread()
		err := command.Start()
		started <- err
		if err == nil {
			p.err = command.Wait()
		}
		close(p.done)
	}()
	return p, <-started
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Wait waits for the process to end, and kills it if that takes minutes.
func (p *Process) Wait() error {
	select {
	case <-p.done:
		return p.err
	case <-time.After(5 * time.Minute):
		p.Kill()
		return fmt.Errorf("%s did not end", p.Command)
	}
}

// CPUTime is what the process has used so far, or 0 if it has gone.
func (p *Process) CPUTime() time.Duration {
	const schedulerClock = 2 // as clock_getcpuclockid(3) builds it
	var used unix.Timespec
	_ = unix.ClockGettime(int32(^p.Command.Process.Pid<<3|schedulerClock), &used)
	return time.Duration(used.Nano())
}

// Memory is the process's resident bytes, now and at most, or 0 if it has gone. The peak that wait reports would
// include this process's own, from before the exec.
func (p *Process) Memory() (now, peak int64) {
	if proc, err := procfs.NewProc(p.Command.Process.Pid); err == nil && !p.Exited() {
		status, _ := proc.NewStatus()
		return int64(status.VmRSS), int64(status.VmHWM)
	}
	return 0, 0
}

// Signal signals the process, if it is still there.
func (p *Process) Signal(signal syscall.Signal) { _ = p.Command.Process.Signal(signal) }

// Stop signals the process and waits for it.
func (p *Process) Stop(signal syscall.Signal) error {
	p.Signal(signal)
	return p.Wait()
}

// Kill ends the process and its group.
func (p *Process) Kill() {
	if !p.Exited() {
		_ = syscall.Kill(-p.Command.Process.Pid, syscall.SIGKILL)
	}
	<-p.done
}

// Run runs a command to its end. The error holds its output.
func Run(name string, args ...string) error {
	_, err := Output(exec.Command(name, args...))
	return err
}

// Output runs a command to its end and returns all that it printed.
func Output(command *exec.Cmd) (string, error) {
	output, err := command.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", command, err, output)
	}
	return string(output), err
}

// Strace attaches strace to all of a process's threads, and waits until it has.
func Strace(pid int, args ...string) (*Process, error) {
	strace, err := Spawn(exec.Command("strace", append(args, "-f", "-p", strconv.Itoa(pid))...))
	for err == nil {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", pid)) // the pattern is valid
		if !slices.ContainsFunc(threads, isUntraced) {
			break
		}
		if time.Sleep(10 * time.Millisecond); strace.Exited() {
			err = fmt.Errorf("strace could not attach to %d", pid)
		}
	}
	return strace, err
}

func isUntraced(statusFile string) bool {
	status, _ := os.ReadFile(statusFile) // a thread that has ended needs no tracer
	return bytes.Contains(status, []byte("TracerPid:\t0\n"))
}
