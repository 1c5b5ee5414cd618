package finding

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sqltime/sqltime/internal/ledger"
	"github.com/sqltime/sqltime/internal/summary"
	"github.com/sqltime/sqltime/internal/unit"
)

// cpuStarved reports statements that were ready to run and had no CPU.
func cpuStarved(s *summary.Summary) []Finding {
	f, ok := weighWaits("cpu-starved", s, summary.NoCPU)
	if !ok {
		return nil
	}
	f.Evidence = waited(&f, summary.NoCPU, "for a CPU")

	var throttled, runqueue time.Duration
	for _, q := range f.Queries {
		throttled += q.Throttled
		runqueue += q.Parts[ledger.Runqueue]
	}
	if throttled*2 > runqueue {
		f.Evidence += fmt.Sprintf(" For %s of the wait, %s.", unit.Percent(throttled, runqueue), quotaUsedUp(s.Facts.Processes))
		f.Fix = "Raise or remove the CPU limit of the container or service (CPUQuota= in systemd)."
		return []Finding{f}
	}

	cpus, pinned := s.Facts.Host.CPUs, ""
	if ps := s.Facts.Processes; len(ps) == 1 && ps[0].CPUs != "" {
		cpus, pinned = strings.Count(ps[0].CPUs, ",")+1, ps[0].CPUs
	}
	f.Evidence += " That is contention for the CPUs."
	if pinned != "" {
		f.Evidence += fmt.Sprintf(" The process is pinned to CPU %s, of %d.", pinned, s.Facts.Host.CPUs)
	}
	available := s.Duration() * time.Duration(cpus)
	if available > 0 {
		f.Evidence += fmt.Sprintf(" Over the recording it used %s of its %s.",
			unit.Percent(min(s.Profile.Total, available), available), unit.Count(int64(cpus), "CPU", "CPUs"))
	}
	if s.Profile.Total*2 > available {
		f.Fix = "The load itself fills the CPUs: speed up the queries with the most cpu time, run fewer at once, or add CPUs."
	} else {
		f.Fix = "Find what else runs on those CPUs (top, pidstat) and move it, or lower its priority with renice. " +
			"If nothing does, either a hypervisor takes them (st in top), or the load comes in bursts: run fewer statements at once."
	}
	if pinned != "" {
		f.Fix += " Or give the process more CPUs with taskset -a or AllowedCPUs=."
	}
	return []Finding{f}
}

// limitedCgroups returns one process for each cgroup with a quota.
func limitedCgroups(processes []ledger.Process) (limited []ledger.Process) {
	for _, p := range processes {
		if p.CPUQuota > 0 && !slices.ContainsFunc(limited, func(other ledger.Process) bool { return other.Cgroup == p.Cgroup }) {
			limited = append(limited, p)
		}
	}
	return limited
}

func quotaUsedUp(processes []ledger.Process) string {
	limited := limitedCgroups(processes)
	if len(limited) == 1 {
		return fmt.Sprintf("its cgroup %s had used up its quota of %s", limited[0].Cgroup, quota(limited[0]))
	}
	text := "its cgroup had used up its CPU quota"
	for _, p := range limited {
		text += fmt.Sprintf("; %s has %s", p.Cgroup, quota(p))
	}
	return text
}

// quota writes a limit: "0.25 CPUs (25 ms in every 100 ms)".
func quota(p ledger.Process) string {
	noun, period := "CPUs", 1000*p.CPUPeriodSeconds
	if p.CPUQuota == 1 {
		noun = "CPU"
	}
	return fmt.Sprintf("%.4g %s (%.6g ms in every %.6g ms)", p.CPUQuota, noun, p.CPUQuota*period, period)
}
