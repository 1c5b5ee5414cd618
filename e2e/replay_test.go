//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sqltime/sqltime/e2e/lab"
)

// entry is a statement in a log that a test writes.
type entry struct {
	connection int
	at         time.Duration
	text       string
}

// writeLog writes a slow log or a PostgreSQL log, in which each statement took a millisecond.
func writeLog(t *testing.T, flavor lab.Flavor, entries ...entry) string {
	var log strings.Builder
	for _, e := range entries {
		at := time.Date(2026, 3, 1, 12, 0, 0, 1e6, time.UTC).Add(e.at)
		if flavor == lab.Postgres {
			fmt.Fprintf(&log, "%s [%d] app@shop LOG:  duration: 1.000 ms  statement: %s\n", at.Format("2006-01-02 15:04:05.000 MST"), 100+e.connection, e.text)
		} else {
			fmt.Fprintf(&log, "# Time: %s\n# User@Host: app[app] @ localhost []  Id: %d\n# Query_time: 0.001000  Lock_time: 0 Rows_sent: 1  Rows_examined: 1\nuse shop;\nSET timestamp=%d;\n%s;\n",
				at.Format("2006-01-02T15:04:05.000000Z"), 100+e.connection, at.Unix(), e.text)
		}
	}
	path := filepath.Join(scratch(t), "log")
	check(t, os.WriteFile(path, []byte(log.String()), 0o644))
	return path
}

func inOrder(texts ...string) (entries []entry) {
	for i, text := range texts {
		entries = append(entries, entry{0, time.Duration(i) * 2 * time.Millisecond, text})
	}
	return entries
}

type replayed struct {
	*report
	dir, stderr string
	Replay      struct{ Skipped map[string]int }
}

func replayOn(t *testing.T, s *lab.Server, input string, flags ...string) replayed {
	t.Helper()
	r := replayed{dir: filepath.Join(scratch(t), "replay")}
	got := sqltime(t, append([]string{"replay", input, "--dsn", s.URL(), "-o", r.dir, "--format", "json"}, flags...)...)
	if got.status != 0 {
		t.Fatal(got)
	}
	if again := sqltime(t, "report", r.dir, "--format", "json"); again.stdout != got.stdout {
		t.Errorf("report differs from what replay printed: %s\n%s\n%s", again.stderr, got.stdout, again.stdout)
	}
	r.report, r.stderr = parseReport(t, got.stdout), got.stderr
	check(t, json.Unmarshal([]byte(got.stdout), &struct{ Replay any }{&r.Replay}))
	return r
}

func (r replayed) skipped() (n int) {
	for _, count := range r.Replay.Skipped {
		n += count
	}
	return n
}

// The rows that come back show that each connection had its own settings, parameters and database.
func TestReplayFromEachInput(t *testing.T) {
	t.Parallel()
	eachServer(t, func(t *testing.T, flavor lab.Flavor) {
		dir := scratch(t)
		log, capture := dir+"/slow.log", dir+"/capture"
		options := []string{"--slow-query-log", "--long-query-time=0", "--slow-query-log-file=" + log}
		set, bySetting, byParam, mode := "SET @n = %d", "SELECT c1 FROM jobs WHERE c1 < @n", "SELECT c2 FROM jobs WHERE c1 < ? AND 'a' <> ?", ""
		if flavor == lab.Postgres {
			options, mode = []string{"log_min_duration_statement=0", "log_line_prefix=%m [%p] %q%u@%d "}, "default_query_exec_mode=cache_statement"
			set, bySetting, byParam = "SET app.n = %d", "SELECT c1 FROM jobs WHERE c1 < current_setting('app.n')::int", "SELECT c2 FROM jobs WHERE c1 < $1 AND 'a' <> $2"
		}
		s := startWithJobs(t, flavor, options...)
		r := record(t, s.PID, "--keep-literals")
		check(t, s.Capture(capture, func() error {
			a, b := connect(t, s, lab.TCP, mode), connect(t, s, lab.TCP, mode)
			do(t, a, fmt.Sprintf(set, 7))
			do(t, b, fmt.Sprintf(set, 30))
			for range 10 {
				do(t, a, bySetting, bySetting)
				do(t, b, bySetting)
				must(b.Time(byParam, 5, "it's"))(t)
			}
			return nil
		}))
		r.stop(t)
		if flavor == lab.Postgres {
			log = s.Dir + "/log"
		}
		check(t, lab.Run("cp", log, dir+"/log"))
		for name, input := range map[string]string{"log": dir + "/log", "capture": capture, "recording": r.dir} {
			t.Run(name, func(t *testing.T) {
				got := replayOn(t, s, input, "--speed", "max")
				got.query(t, "select c1 from jobs").has(t, 30, 0, 20*7+10*30)
				got.query(t, "select c2 from jobs").has(t, 10, 0, 10*5)
				contains(t, got.stderr, "reads only", s.Address(), "only a SELECT-only account")
				if stored := decoded(t, got.dir) + got.stderr; strings.Contains(stored, "it's") || strings.Contains(stored, lab.Password) {
					t.Error("a literal or the password was kept")
				}
			})
		}
	})
}

func TestReplayKeepsThePace(t *testing.T) {
	s := startWithJobs(t, lab.MariaDB)
	spread := func(r replayed) time.Duration {
		return must(time.ParseDuration(duckdb(t, r.dir, "select (max(monotonic_ns) - min(monotonic_ns))::varchar || 'ns' from 'statements/*.parquet'")))(t)
	}
	log := writeLog(t, s.Flavor, entry{0, 0, "DO SLEEP(1.5)"}, entry{1, time.Second / 2, lab.PoolVictim}, entry{2, 2 * time.Second, lab.PoolVictim})
	r := replayOn(t, s, log)
	near(t, "the pace", spread(r).Seconds(), 2*time.Second)
	if len(r.Warnings) > 0 {
		t.Errorf("one connection held up another: %v", r.Warnings)
	}
	near(t, "half the pace", spread(replayOn(t, s, log, "--speed", "0.5")).Seconds(), 4*time.Second)
	late := replayOn(t, s, writeLog(t, s.Flavor, inOrder("DO SLEEP(0.5)", lab.PoolVictim)...))
	contains(t, late.text, "could not keep up")
}

type comparison struct {
	Regressions, Improvements []struct {
		SQL  string
		Part *string
	}
}

func diffOf(t *testing.T, before, after string) (c comparison, text string) {
	got := sqltime(t, "diff", before, after, "--format", "json")
	check(t, json.Unmarshal([]byte(got.stdout), &c))
	return c, got.stdout
}

// shop makes a table with an index, and a log of 1,200 lookups, of which a sixth need that index.
func shop(t *testing.T, s *lab.Server) string {
	check(t, s.Exec("CREATE TABLE orders (id INT PRIMARY KEY, customer INT, total INT)",
		"INSERT INTO orders SELECT n, n % 5000, n % 97 FROM "+lab.Series(50_000), "CREATE INDEX by_customer ON orders (customer)"))
	if s.Flavor == lab.Postgres {
		check(t, s.Exec("VACUUM ANALYZE orders"))
	}
	var texts []string
	for n := range 200 {
		for _, text := range []string{
			"SELECT total FROM orders WHERE customer = %d", "SELECT total FROM orders WHERE id = %d", "SELECT customer FROM orders WHERE id > %d ORDER BY id LIMIT 20",
			"SELECT SUM(total) FROM orders WHERE id BETWEEN %d AND 300", "SELECT c2 FROM jobs WHERE c1 = %d", "SELECT MAX(c2) FROM jobs WHERE c1 < %d",
		} {
			texts = append(texts, fmt.Sprintf(text, n))
		}
	}
	return writeLog(t, s.Flavor, inOrder(texts...)...)
}

func TestADroppedIndexComesFirst(t *testing.T) {
	eachServer(t, func(t *testing.T, flavor lab.Flavor) {
		s := startWithJobs(t, flavor)
		log, drop := shop(t, s), "DROP INDEX by_customer"
		if flavor != lab.Postgres {
			drop += " ON orders"
		}
		run := func() (client, server string) {
			r := record(t, s.PID)
			client = replayOn(t, s, log, "--speed", "max").dir
			r.stop(t)
			return client, r.dir
		}
		clientBefore, serverBefore := run()
		check(t, s.Exec(drop))
		clientAfter, serverAfter := run()
		for part, inputs := range map[string][2]string{"remote": {clientBefore, clientAfter}, "cpu": {serverBefore, serverAfter}} {
			c, text := diffOf(t, inputs[0], inputs[1])
			if len(c.Regressions) == 0 || c.Regressions[0].SQL != "select total from orders where customer = ?" || *c.Regressions[0].Part != part {
				t.Errorf("want the lookup first, with %s: %s", part, text)
			}
		}
		if got := sqltime(t, "diff", clientBefore, clientAfter, "--fail-over", "5%"); got.status != 3 {
			t.Error(got)
		}
	})
}

func TestReplayRefusals(t *testing.T) {
	s := startWithJobs(t, lab.MariaDB)
	r := record(t, s.PID)
	do(t, connect(t, s, lab.TCP), lab.PoolVictim)
	r.stop(t)
	dir := scratch(t) + "/replay"
	refuses := func(input, url string, words ...string) {
		t.Helper()
		got := sqltime(t, "replay", input, "--dsn", url, "-o", dir)
		got.failsWith(t, 1, words...)
		if _, err := os.Stat(dir); err == nil || strings.Contains(got.stderr, lab.Password) {
			t.Errorf("a folder was left, or the password shown: %v", got)
		}
	}
	refuses(r.dir, s.URL(), "--keep-literals")
	refuses(writeLog(t, lab.Postgres, inOrder("SELECT 1")...), s.URL(), "for PostgreSQL", "is MariaDB")
	refuses("missing.log", s.URL(), "missing.log")
	refuses(r.dir, strings.Replace(s.URL(), "@", "wrong@", 1), "cannot log in")
}

func TestReplayNeverSendsACutText(t *testing.T) {
	s := startWithJobs(t, lab.MariaDB)
	r := record(t, s.PID, "--keep-literals")
	do(t, connect(t, s, lab.TCP), "DELETE FROM jobs"+strings.Repeat(" ", 4<<20)+"WHERE c1 < 0", lab.PoolVictim)
	r.stop(t)
	got := replayOn(t, s, r.dir, "--allow-writes")
	got.query(t, "select c2 from jobs").has(t, 1, 0, 1)
	contains(t, got.text, `"text or parameters cut": 1`)
}

func TestReplayGoesOnAfterAnErrorAndEndsWithItsServer(t *testing.T) {
	t.Parallel()
	eachServer(t, func(t *testing.T, flavor lab.Flavor) {
		s := startWithJobs(t, flavor)
		entries := inOrder("SELECT nothing FROM jobs")
		for n := range 600 {
			entries = append(entries, entry{0, time.Duration(n+1) * 100 * time.Millisecond, lab.PoolVictim})
		}
		dir := scratch(t)
		check(t, os.Chmod(dir, 0o777))
		command := asNobody(t, "replay", writeLog(t, flavor, entries...), "--dsn", s.URL(), "-o", dir+"/replay")
		command.Env = []string{}
		var killing sync.WaitGroup
		killing.Go(func() {
			for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
				if found, _ := filepath.Glob(dir + "/replay/statements/*.parquet"); len(found) > 1 {
					break
				}
			}
			s.Kill()
		})
		got := finish(t, command)
		if killing.Wait(); got.status != 1 {
			t.Error(got)
		}
		contains(t, got.stderr, "went away")
		r := reportOf(t, dir+"/replay")
		if failed, next := r.query(t, "select nothing"), r.query(t, "select c2"); failed.Errors != 1 || next.Calls-next.Errors < 1 {
			t.Error(r.text)
		}
	})
}
