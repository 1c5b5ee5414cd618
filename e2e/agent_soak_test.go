//go:build e2e && full

package e2e

import (
	"flag"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/sqltime/sqltime/e2e/lab"
)

var soakFor = flag.Duration("soak", 30*time.Minute, "how long the agent's soak lasts")

// The soak runs alone, with its data in memory: another test's load, or a shared disk, would be a true problem.
func TestASoakOfTheAgent(t *testing.T) {
	memory := must(lab.NewIn("/dev/shm"))(t)
	t.Cleanup(func() { check(t, memory.Close()) })
	s := must(memory.Start(lab.Config{Flavor: lab.MariaDB}))(t)
	t.Cleanup(s.Close)
	must(lab.Output(s.Sysbench("oltp_read_write", "prepare")))(t)
	clickhouse := must(memory.StartClickHouse())(t)
	t.Cleanup(clickhouse.Kill)
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(receiver.Close)
	address := "clickhouse://" + account + clickhouse.Other + "/soak"
	a := startAgent(t, s.PID, "--max-size", "10M", "--clickhouse", address, "--otlp", receiver.URL, "--otlp-slow", "1ms")

	var ran int
	var scrapes []string
	// Each round has new connections and prepared statements.
	for began := time.Now(); time.Since(began) < *soakFor; {
		ran += sysbench(t, s, "oltp_read_write", "--rate=20", "--time=20")
		scrapes = append(scrapes, a.metrics(t))
	}

	time.Sleep(3 * time.Second)
	counted, lost := a.metric(t, "sqltime_statements_total"), a.metric(t, "sqltime_(?:lost_events|export_dropped)_total.*")
	check(t, a.Interrupt())
	if stored := reportOf(t, address).Statements; int(counted) != ran || stored != ran || lost > 0 {
		t.Errorf("of %d statements, it counted %v and stored %d, and lost %v", ran, counted, stored, lost)
	}
	reportOf(t, a.dir).noProblem(t)
	for _, scrape := range scrapes {
		if problem := regexp.MustCompile(`.*severity="problem".*`).FindString(scrape); problem != "" {
			t.Error(problem)
		}
	}
	for metric, slack := range map[string]float64{"process_resident_memory_bytes": 8e6, "process_open_fds": 3} {
		median := func(scrapes []string) float64 {
			var values []float64
			for _, scrape := range scrapes {
				values = append(values, sumOf(t, scrape, metric))
			}
			slices.Sort(values)
			return values[len(values)/2]
		}
		quarter := len(scrapes) / 4
		early, late := median(scrapes[quarter:2*quarter]), median(scrapes[3*quarter:])
		if t.Logf("%s: %.0f in the second quarter, %.0f in the last, of %d statements", metric, early, late, ran); late > early+slack {
			t.Fail()
		}
	}
}
