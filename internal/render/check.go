package render

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/sqltime/sqltime/internal/finding"
	"github.com/sqltime/sqltime/internal/ledger"
	"github.com/sqltime/sqltime/internal/unit"
)

// Check is the audit of a host.
type Check struct {
	Host        ledger.Host
	Process     *ledger.Process // nil unless one was asked about
	Zone        ledger.Zone     // of Process
	Unsupported error           // why not even root can record here
	NeedsRoot   bool
	Findings    []finding.Finding // problems first
}

// CheckText writes an audit for people, in 80 columns, with the answer first.
func CheckText(w io.Writer, c Check, color bool) error {
	p := &page{color: color}
	p.paragraph(bold, "", c.headline())
	for _, f := range c.Findings {
		p.line("")
		if f.Severity == finding.Problem {
			p.line("%s", p.paint(red, f.ID))
		} else {
			p.line("%s", p.paint(bold, "note: "+f.ID))
		}
		p.paragraph(plain, "  ", f.Evidence)
		p.paragraph(bold, "  Fix: ", f.Fix)
	}
	p.line("")
	h := c.Host
	row := func(name, value string) { p.paragraph(plain, fmt.Sprintf("%-22s", name), cmp.Or(value, "-")) }
	row("kernel", h.Kernel)
	row("hypervisor", h.Hypervisor)
	row("clocksource", h.Clocksource)
	row("  on offer", strings.Join(h.Clocksources, ", ")+either(h.TSCUnstable, " (the TSC is marked unstable)", ""))
	row("clock read", measured(h.ClockRead)+either(h.ClockUsesVDSO, ", without entering the kernel", ", and enters the kernel"))
	row("syscall", measured(h.Syscall))
	row("page-table isolation", either(h.PTI, "on", "off"))
	row("PCID", either(h.PCID, "yes", "no"))
	row("INVPCID", either(h.INVPCID, "yes", "no"))
	if c.Process != nil {
		row(fmt.Sprintf("TZ of pid %d", c.Process.PID), c.zone())
	}
	row("recording", cmp.Or(c.obstacle(), "will work"))
	_, err := io.WriteString(w, p.String())
	return err
}

func (c Check) headline() string {
	text := problemsText(countProblems(c.Findings))
	switch text += " on this host. Recording will "; {
	case c.Unsupported != nil:
		return text + "not work here."
	case c.NeedsRoot:
		return text + "work with sudo."
	}
	return text + "work."
}

func (c Check) obstacle() string {
	switch {
	case c.Unsupported != nil:
		return c.Unsupported.Error()
	case c.NeedsRoot:
		return "root is all that is missing; run it with sudo"
	}
	return ""
}

func (c Check) zone() string {
	switch {
	case c.Zone.Set:
		return fmt.Sprintf("set to %q", c.Zone.Value)
	case c.Zone.Unset():
		return "unset"
	}
	return "unreadable: " + c.Zone.Unreadable
}

// either is empty for what is unknown.
func either(fact *bool, yes, no string) string {
	switch {
	case fact == nil:
		return ""
	case *fact:
		return yes
	}
	return no
}

func measured(d time.Duration) string {
	if d == 0 {
		return "-"
	}
	return unit.Duration(d)
}

// Fields may be added to these. None may be renamed or change its meaning.
type (
	jsonCheck struct {
		Version          int               `json:"version"`
		Kernel           *string           `json:"kernel"`
		Hypervisor       *string           `json:"hypervisor"`
		Clocksource      *string           `json:"clocksource"`
		Clocksources     []string          `json:"clocksources"`
		TSCUnstable      *bool             `json:"tsc_unstable"`
		ClockUsesVDSO    *bool             `json:"clock_uses_vdso"`
		ClockReadSeconds *float64          `json:"clock_read_seconds"`
		SyscallSeconds   *float64          `json:"syscall_seconds"`
		PTI              *bool             `json:"pti"`
		PCID             *bool             `json:"pcid"`
		INVPCID          *bool             `json:"invpcid"`
		Process          *jsonCheckProcess `json:"process"`
		Recording        jsonReadiness     `json:"recording"`
		Findings         []jsonFinding     `json:"findings"`
	}
	jsonCheckProcess struct {
		ledger.Process
		TZSet        *bool   `json:"tz_set"`
		TZ           *string `json:"tz"`
		TZUnreadable *string `json:"tz_unreadable"`
	}
	jsonReadiness struct {
		Supported bool    `json:"supported"`
		Permitted bool    `json:"permitted"`
		Obstacle  *string `json:"obstacle"`
	}
)

// CheckJSON writes an audit for programs. What is unknown is null.
func CheckJSON(w io.Writer, c Check) error {
	text := func(s string) *string { return known(s, s != "") }
	seconds := func(d time.Duration) *float64 { return known(d.Seconds(), d > 0) }
	h := c.Host
	check := jsonCheck{
		Version: 1, Kernel: text(h.Kernel), Hypervisor: text(h.Hypervisor),
		Clocksource: text(h.Clocksource), Clocksources: append([]string(nil), h.Clocksources...), TSCUnstable: h.TSCUnstable,
		ClockUsesVDSO: h.ClockUsesVDSO, ClockReadSeconds: seconds(h.ClockRead), SyscallSeconds: seconds(h.Syscall),
		PTI: h.PTI, PCID: h.PCID, INVPCID: h.INVPCID,
		Recording: jsonReadiness{c.Unsupported == nil, !c.NeedsRoot, text(c.obstacle())},
		Findings:  each(c.Findings, findingJSON),
	}
	if z := c.Zone; c.Process != nil {
		check.Process = &jsonCheckProcess{*c.Process, known(z.Set, z.Unreadable == ""), known(z.Value, z.Set), text(z.Unreadable)}
	}
	return writeJSON(w, check)
}
