//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sqltime/sqltime/e2e/lab"
)

// sendFifty sends 30 statements as text, over several lines, and 20 with a parameter.
func sendFifty(t *testing.T, s *lab.Server, options ...string) {
	lookup := "SELECT c2 FROM jobs WHERE c1 = ?"
	if s.Flavor == lab.Postgres {
		options, lookup = []string{"default_query_exec_mode=cache_statement"}, "SELECT c2 FROM jobs WHERE c1 = $1"
	}
	c := connect(t, s, lab.TCP, options...)
	for range 30 {
		do(t, c, "SELECT c2\nFROM jobs\n\nWHERE c1 = 7")
	}
	for n := range 20 {
		must(c.Time(lookup, n))(t)
	}
}

func hasFifty(t *testing.T, input ...string) *report {
	t.Helper()
	r := parseReport(t, sqltime(t, append([]string{"report", "--format", "json", "--user", lab.User, "--database", lab.Database}, input...)...).stdout)
	if q := r.query(t, "select c2 from jobs where c1 = ?"); q.Calls != 50 {
		t.Errorf("%v has %d calls", input, q.Calls)
	}
	return r
}

func TestRealSlowLogs(t *testing.T) {
	t.Parallel()
	eachMySQL(t, func(t *testing.T, flavor lab.Flavor) {
		log, extra := filepath.Join(scratch(t), "slow.log"), "--log-slow-verbosity=query_plan,explain"
		if flavor == lab.MySQL {
			extra = "--log-slow-extra"
		}
		s := startWithJobs(t, flavor, "--slow-query-log", "--long-query-time=0", "--slow-query-log-file="+log, extra)
		check(t, s.Exec("FLUSH LOGS"))
		sendFifty(t, s)
		check(t, s.Shutdown())
		hasFifty(t, log)
	})
}

func TestRealPostgresLogs(t *testing.T) {
	for name, options := range map[string][]string{
		"together": {"log_min_duration_statement=0", "log_line_prefix=%m [%p] %q%u@%d ", "session_preload_libraries=auto_explain", "auto_explain.log_min_duration=0"},
		"apart":    {"log_statement=all", "log_duration=on", "log_error_verbosity=verbose", "log_line_prefix=%c %t db=%d,user=%u "},
	} {
		t.Run(name, func(t *testing.T) {
			dir := scratch(t)
			check(t, os.Chmod(dir, 0o777))
			s := startWithJobs(t, lab.Postgres, append(options, "logging_collector=on", "log_destination=stderr,csvlog,jsonlog",
				"log_directory="+dir, "log_filename=server.log")...)
			sendFifty(t, s)
			check(t, s.Shutdown())
			eventually(t, "the logger", func() bool {
				return exec.Command("grep", "-q", "database system is shut down", dir+"/server.json").Run() == nil
			})
			for _, format := range []string{"log", "csv", "json"} {
				hasFifty(t, dir+"/server."+format)
			}
		})
	}
}

func TestRealCaptures(t *testing.T) {
	eachServer(t, func(t *testing.T, flavor lab.Flavor) {
		s := startWithJobs(t, flavor)
		check(t, s.CreateDocuments())
		for _, snap := range []string{"0", "300"} {
			path := filepath.Join(scratch(t), "capture")
			var took time.Duration
			check(t, s.Capture(path, func() error {
				sendFifty(t, s, "compress=true")
				do(t, connect(t, s, lab.TLS), "SELECT 'hidden'")
				took = must(connect(t, s, lab.TCP).TimeSlowly(delay(), lab.BigResult))(t)
				return nil
			}, "-s", snap))
			r := hasFifty(t, path)
			r.counts(t, 51)
			q := r.query(t, "select body")
			near(t, "total", q.TotalSeconds, took)
			r.problem(t, "slow-client", q)
			contains(t, r.text, "1 connection with TLS", "cannot say why")
		}
	})
}

func TestRealStrace(t *testing.T) {
	loop, path := compile(t, "loop"), filepath.Join(scratch(t), "trace")
	for _, options := range [][]string{{}, {"-f", "-tt", "-T", "-y"}, {"-ttt"}, {"-f", "-r"}, {"-C", "-t"}} {
		strace := exec.Command("strace", append(options, "-o", path, loop, "localtime", "300")...)
		strace.Env = lab.WithoutTZ()
		must(lab.Output(strace))(t)
		r := reportOf(t, path)
		if got := r.zoneStats(); got != 299 || r.finding("tz-stat") == nil {
			t.Errorf("with %v: %d stats", options, got)
		}
	}
}

func TestALongReadShowsProgress(t *testing.T) {
	dir := scratch(t)
	entry := "# Query_time: 0.1\nSELECT 1;\n"
	check(t, os.WriteFile(dir+"/first.log", []byte(strings.Repeat(entry, 100_000)), 0o600))
	check(t, os.WriteFile(dir+"/last.log", []byte(strings.Repeat(entry, 100_000)), 0o600))
	// The terminal is the second input, and holds the read halfway for as long as we like.
	tmux := terminal(t, fmt.Sprintf("%s report %s/first.log - %[2]s/last.log", binary, dir))
	shows := func(text string) (screen string) {
		eventually(t, text, func() bool { screen = tmux("capture-pane", "-p"); return strings.Contains(screen, text) })
		return screen
	}
	shows("[####################                    ] 50% of 5.6 MB")
	tmux("send-keys", "# Query_time: 1", "Enter", "C-d")
	if screen := shows("status 0"); !strings.Contains(screen, "200,001 statements") {
		t.Error(screen)
	}
}
