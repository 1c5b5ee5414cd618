//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/sqltime/sqltime/e2e/lab"
)

// withCapabilities is a command prefix for an ordinary user who has those that recording needs, and any more.
func withCapabilities(more ...string) []string {
	list := strings.Join(append(more, "+bpf,+perfmon,+sys_ptrace,+dac_read_search"), ",")
	return []string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--inh-caps=" + list, "--ambient-caps=" + list}
}

func TestCapabilitiesDoInPlaceOfRoot(t *testing.T) {
	t.Parallel()
	eachServer(t, func(t *testing.T, flavor lab.Flavor) {
		s := startWithJobs(t, flavor)
		run := func(prefix []string) *report {
			dir := scratch(t)
			check(t, os.Chmod(dir, 0o777))
			argv := append(prefix, asNobody(t).Path, "agent", "-p", strconv.Itoa(s.PID), "-o", dir+"/agent")
			r := must(lab.Record(exec.Command(argv[0], argv[1:]...)))(t)
			t.Cleanup(r.Kill)
			do(t, connect(t, s, lab.TCP), lab.PoolVictim)
			do(t, connect(t, s, lab.TLS), "SELECT c1 FROM jobs")
			check(t, r.Interrupt())
			report := reportOf(t, dir+"/agent")
			report.counts(t, 2)
			report.query(t, "select c2").has(t, 1, 0, 1)
			return report
		}
		// Some kernels keep uprobes for CAP_SYS_ADMIN. The report must then say so.
		if least := run(withCapabilities()); !strings.Contains(least.text, "select c1") {
			contains(t, least.text, "CAP_SYS_ADMIN")
		}
		run(withCapabilities("+sys_admin")).query(t, "select c1").has(t, 1, 0, 100)
	})
}
