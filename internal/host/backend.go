package host

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/sqltime/sqltime/internal/ledger"
)

// A backend's title is "postgres: [cluster: ]user database host(port) activity".
var backendTitle = regexp.MustCompile(`^postgres: (?:\S+: )?(\S+) (\S+) (?:\[local\]|\S+\(\d+\))`)

// Backend returns what a PostgreSQL backend shows of its session. Its id is its pid as its own namespace has it.
func Backend(pid int) (user, database string, id ledger.Count) {
	p, err := procfs.NewProc(pid)
	if err != nil {
		return "", "", id
	}
	if status, err := p.NewStatus(); err == nil && len(status.NSpids) > 0 {
		id = ledger.Counted(int64(status.NSpids[len(status.NSpids)-1]))
	}
	title, _ := p.CmdLine() // without it, they are unknown
	if match := backendTitle.FindStringSubmatch(strings.Join(title, " ")); match != nil {
		user, database = match[1], match[2]
	}
	return user, database, id
}

// BackendState returns what a PostgreSQL backend's title says that it is doing.
func BackendState(pid int) ledger.State {
	title, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)) // one that has gone is doing nothing
	activity := strings.Trim(backendTitle.ReplaceAllString(string(title), ""), " \x00")
	switch {
	case strings.HasPrefix(activity, "idle in transaction"):
		return ledger.StateIdleInTransaction
	case activity == "idle", activity == "":
		return ledger.StateIdle
	case strings.HasSuffix(activity, " waiting"):
		return ledger.StateBlocked
	}
	return ledger.StateRunning
}
