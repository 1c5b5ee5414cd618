//go:build e2e

package e2e

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/sqltime/sqltime/e2e/lab"
)

// markedCalls is enough for the drivers that begin to prepare a query once it has run a few times.
const markedCalls = 300

// countDriver checks a driver that runs the marked query, and then returns its connection's cipher.
func countDriver(t *testing.T, run func(*testing.T, *lab.Server, lab.Transport) string) {
	eachServer(t, func(t *testing.T, flavor lab.Flavor) {
		s := start(t, flavor)
		check(t, s.CreateJobs())
		// MySQL's first login needs TLS or RSA, which not every driver does by itself.
		connect(t, s, lab.TLS)
		for _, over := range []lab.Transport{lab.TCP, lab.TLS} {
			t.Run(string(over), func(t *testing.T) {
				r := record(t, s.PID)
				if cipher := strings.TrimSpace(run(t, s, over)); (cipher != "") != (over == lab.TLS) {
					t.Errorf("the cipher is %q", cipher)
				}
				r.stop(t).query(t, "select c2 as marked from jobs where c1 = ?").has(t, markedCalls, 0, markedCalls)
			})
		}
	})
}

func TestGoDrivers(t *testing.T) {
	t.Parallel()
	countDriver(t, func(t *testing.T, s *lab.Server, over lab.Transport) (cipher string) {
		options, parameter := "", "?"
		if s.Flavor == lab.Postgres {
			options, parameter = "default_query_exec_mode=cache_statement", "$1" // pgx's own default
		}
		c := connect(t, s, over, options)
		for n := range markedCalls {
			must(c.Time("SELECT c2 AS marked FROM jobs WHERE c1 = "+parameter, n%100))(t)
		}
		check(t, c.QueryRowContext(t.Context(), askCipher(s.Flavor)).Scan(new(string), &cipher))
		return cipher
	})
}

func TestPythonDrivers(t *testing.T) {
	t.Parallel()
	script := must(bench.Script("marked.py"))(t)
	countDriver(t, func(t *testing.T, s *lab.Server, over lab.Transport) string {
		return must(lab.Output(exec.Command(filepath.Join(lab.ToolsDir(), "venv/bin/python"), script, string(s.Flavor), string(over),
			strconv.Itoa(s.Port), lab.User, lab.Password, lab.Database, strconv.Itoa(markedCalls), askCipher(s.Flavor))))(t)
	})
}
