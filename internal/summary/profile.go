package summary

import (
	"cmp"
	"slices"
	"time"

	"github.com/sqltime/sqltime/internal/ledger"
)

// mostSyscalls bounds a profile's rows. Past it, samples lose their path.
const mostSyscalls = 256

// Profile says where CPU samples fell. Its times are sampled, so they are estimates.
type Profile struct {
	Total, Kernel time.Duration
	VDSO          Busiest

	syscalls map[syscallKey]*Syscall
}

type syscallKey struct{ name, path string }

// Syscall is one syscall on one file.
type Syscall struct {
	Name, Path string
	Sampled    Busiest
}

func (p *Profile) add(s *ledger.Sample) {
	p.Total += s.Time
	switch s.Mode {
	case ledger.KernelMode:
		p.Kernel += s.Time
	case ledger.VDSOMode:
		p.VDSO.add(s.At, s.Time)
	}
	if s.Syscall != "" {
		p.syscall(s.Syscall, s.Path).Sampled.add(s.At, s.Time)
	}
}

func (p *Profile) syscall(name, path string) *Syscall {
	key := syscallKey{name, path}
	row := p.syscalls[key]
	if row != nil {
		return row
	}
	if len(p.syscalls) >= mostSyscalls && path != "" {
		return p.syscall(name, "")
	}
	if p.syscalls == nil {
		p.syscalls = map[syscallKey]*Syscall{}
	}
	row = &Syscall{Name: name, Path: path}
	p.syscalls[key] = row
	return row
}

// Syscalls lists the syscalls, the costliest first.
func (p *Profile) Syscalls() []*Syscall {
	rows := make([]*Syscall, 0, len(p.syscalls))
	for _, row := range p.syscalls {
		rows = append(rows, row)
	}
	slices.SortFunc(rows, func(a, b *Syscall) int {
		return cmp.Or(cmp.Compare(b.Sampled.Time, a.Sampled.Time), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Path, b.Path))
	})
	return rows
}
