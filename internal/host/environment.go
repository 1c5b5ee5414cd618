package host

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
)

// Zone is the TZ that a process was started with. Nothing else of its environment leaves this file.
type Zone struct {
	Set        bool
	Value      string
	Unreadable string // why it is not known, if it is not
}

// Unset reports whether the process is known to have no TZ.
func (z Zone) Unset() bool { return !z.Set && z.Unreadable == "" }

// ReadZone returns a process's TZ. It fails only if there is no such process.
func ReadZone(pid int) (Zone, error) {
	const kernelThread = 0x00200000 // PF_KTHREAD
	// This comes first, so that an exit during the read is not taken for an empty environment.
	environment, unreadable := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	var stat procfs.ProcStat
	p, err := procfs.NewProc(pid)
	if err == nil {
		stat, err = p.Stat()
	}
	switch {
	case errors.Is(err, fs.ErrPermission):
		return Zone{Unreadable: "/proc hides it from this user; run this with sudo"}, nil
	case err != nil, stat.State == "Z":
		return Zone{}, fmt.Errorf("cannot check pid %d: no such process; check the pid, or leave out -p", pid)
	case stat.Flags&kernelThread != 0:
		return Zone{Unreadable: "a kernel thread has no environment"}, nil
	case errors.Is(unreadable, fs.ErrPermission):
		return Zone{Unreadable: "permission denied; run this with sudo"}, nil
	case unreadable != nil:
		return Zone{Unreadable: unreadable.Error()}, nil
	}
	return zoneIn(string(environment)), nil
}

func zoneIn(environment string) Zone {
	if environment == "" {
		return Zone{}
	}
	variables := strings.Split(strings.TrimSuffix(environment, "\x00"), "\x00")
	for _, variable := range variables {
		if value, found := strings.CutPrefix(variable, "TZ="); found {
			return Zone{Set: true, Value: value}
		}
	}
	// PostgreSQL, nginx and others move their environment, and write their title where it was.
	if slices.ContainsFunc(variables, func(v string) bool { return !strings.Contains(v, "=") }) {
		return Zone{Unreadable: "the process has overwritten its environment, as those that set their title do"}
	}
	return Zone{}
}

// serviceIn returns the systemd service named by the text of /proc/PID/cgroup. The innermost unit decides: a
// scope inside user@1000.service, such as a terminal's, is not a service.
func serviceIn(cgroups string) string {
	for line := range strings.Lines(cgroups) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 || fields[1] != "" && fields[1] != "name=systemd" {
			continue
		}
		for _, name := range slices.Backward(strings.Split(fields[2], "/")) {
			if strings.HasSuffix(name, ".scope") {
				return ""
			}
			if strings.HasSuffix(name, ".service") {
				return name
			}
		}
	}
	return ""
}
