package render

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/sqltime/sqltime/internal/finding"
	"github.com/sqltime/sqltime/internal/ledger"
)

func TestCheckGolden(t *testing.T) {
	sick := Check{
		Host: ledger.Host{
			Kernel: "6.12.0", Hypervisor: "Xen", Clocksource: "xen", Clocksources: []string{"xen", "tsc"},
			ClockUsesVDSO: new(false), ClockRead: 1200, Syscall: 640, PTI: new(true), PCID: new(false), INVPCID: new(false),
		},
		Process: &ledger.Process{PID: 812, Name: "mariadbd", Unit: "mariadb.service"}, NeedsRoot: true,
	}
	sick.Findings = append(finding.Host(sick.Host), finding.UnsetTZ(*sick.Process))
	unknown := Check{
		Process: &ledger.Process{PID: 1}, Zone: ledger.Zone{Unreadable: "permission denied"},
		Unsupported: errors.New("this kernel has no BTF"),
	}
	for name, c := range map[string]Check{"check-sick": sick, "check-unknown": unknown} {
		var text, json strings.Builder
		if err := errors.Join(CheckText(&text, c, false), CheckJSON(&json, c)); err != nil {
			t.Fatal(err)
		}
		for line := range strings.SplitSeq(text.String(), "\n") {
			if cells.StringWidth(line) > width {
				t.Errorf("too wide: %s", line)
			}
		}
		for path, got := range map[string]string{"testdata/" + name + ".txt": text.String(), "testdata/" + name + ".json": json.String()} {
			if *update {
				if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			if want, err := os.ReadFile(path); err != nil || got != string(want) {
				t.Errorf("%s differs (%v); -update rewrites it:\n%s", path, err, got)
			}
		}
	}
}
