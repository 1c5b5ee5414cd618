package probe

import (
	"errors"
	"fmt"
	"os"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// SamplePeriod is the CPU time that one sample stands for. An odd rate keeps it out of step with timers. In a
// virtual machine a sample costs tens of microseconds, so a server gets fewer than a command, which may be brief.
func (o Options) SamplePeriod() time.Duration {
	if o.OwnChildren {
		return time.Second / 701
	}
	return time.Second / 251
}

func (p *Probe) attachSampler(period time.Duration) error {
	cpus, err := ebpf.PossibleCPU()
	if err != nil {
		return err
	}
	attr := unix.PerfEventAttr{
		Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_CPU_CLOCK,
		Size: uint32(unsafe.Sizeof(unix.PerfEventAttr{})), Sample: uint64(period), Bits: unix.PerfBitExcludeIdle,
	}
	for cpu := range cpus {
		fd, err := unix.PerfEventOpen(&attr, -1, cpu, -1, unix.PERF_FLAG_FD_CLOEXEC)
		if errors.Is(err, unix.ENODEV) { // offline
			continue
		}
		if err != nil {
			return fmt.Errorf("opening the CPU sampler: %w", err)
		}
		p.hooks = append(p.hooks, os.NewFile(uintptr(fd), "sampler"))
		if err := unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_SET_BPF, p.programs[bpfProgOnSample].FD()); err != nil {
			return fmt.Errorf("attaching the CPU sampler: %w", err)
		}
	}
	return nil
}
