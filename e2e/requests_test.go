//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sqltime/sqltime/e2e/lab"
)

type requestsReport struct {
	Requests []struct {
		ID, Route  string
		Statements int
	}
	Routes []struct {
		Route      string
		Requests   int
		MaxSeconds float64 `json:"max_seconds"`
		Slowest    struct {
			Query string
			Parts map[string]float64
		}
	}
}

func (r *report) requests(t *testing.T) (parsed requestsReport) {
	t.Helper()
	check(t, json.Unmarshal([]byte(r.text), &parsed))
	return parsed
}

func (r *report) nPlusOne() finding {
	if i := slices.IndexFunc(r.Findings, func(f *finding) bool { return f.ID == "n-plus-one" }); i >= 0 {
		return *r.Findings[i]
	}
	return finding{}
}

func lookUpEach(t *testing.T, c *lab.Client, n int, comment string) {
	for i := range n {
		do(t, c, fmt.Sprintf("SELECT c2 FROM jobs WHERE c1 = %d %s", i, comment))
	}
}

func TestNPlusOne(t *testing.T) {
	const n, comment = 40, "/*request_id='r1',route='%2Forders',user='private'*/"
	eachServer(t, func(t *testing.T, flavor lab.Flavor) {
		s := start(t, flavor)
		check(t, s.CreateJobs())
		c := connect(t, s, lab.TCP)

		r := record(t, s.PID)
		lookUpEach(t, c, n, comment)
		report := r.stop(t)
		if got := fmt.Sprint(report.requests(t).Requests); got != "[{r1 /orders 40}]" {
			t.Errorf("the requests are %s", got)
		}
		contains(t, report.nPlusOne().Evidence, "`r1`", "/orders", "40 times")
		if strings.Contains(decoded(t, r.dir), "private") {
			t.Error("an unknown tag was stored")
		}

		r = record(t, s.PID)
		do(t, c, "SELECT c2 FROM jobs WHERE c1 IN (0"+strings.Repeat(", 1", n-1)+") "+comment)
		if f := r.stop(t).nPlusOne(); f.ID != "" {
			t.Errorf("one IN list gave %+v", f)
		}

		r = record(t, s.PID)
		do(t, c, "SELECT 1")
		lookUpEach(t, c, 200, "")
		do(t, c, "SELECT 1")
		contains(t, r.stop(t).nPlusOne().Evidence, "tight loop")
	})
}

func TestRoutes(t *testing.T) {
	s := start(t, lab.MariaDB)
	c := connect(t, s, lab.TCP)
	r := record(t, s.PID)
	var took time.Duration
	for i := range 50 {
		comment := fmt.Sprintf("/*controller:orders\x1b[2J,action:show,traceparent:00-%032x-%016x-01*/ ", i+1, i+1)
		spent := do(t, c, comment+"SELECT 1")
		if i == 7 {
			took = spent + do(t, c, comment+sleepFor(delay()))
		}
	}
	report := r.stop(t)
	got := report.requests(t)
	if len(got.Routes) != 1 || got.Routes[0].Requests != 50 || got.Requests[0].ID != fmt.Sprintf("%032x", 8) {
		t.Fatalf("got %+v", got)
	}
	route := got.Routes[0]
	near(t, "max", route.MaxSeconds, took)
	near(t, "blocked in the slowest", route.Slowest.Parts["blocked"], took)
	if route.Slowest.Query != report.query(t, "do sleep").ID {
		t.Error("the slowest request's top query is not the sleep")
	}
	text := sqltime(t, "report", r.dir).stdout
	t.Log(text)
	contains(t, text, "orders\ufffd[2J#show", "in do sleep(?)")
	if strings.Contains(text+report.text, "\x1b") {
		t.Error("an escape sequence got through")
	}
}

func TestBenchmarksAreNoNPlusOne(t *testing.T) {
	run := func(t *testing.T, s *lab.Server, loads ...*exec.Cmd) {
		r := record(t, s.PID)
		for _, load := range loads {
			must(lab.Output(load))(t)
		}
		if f := r.stop(t).nPlusOne(); f.Severity == "problem" {
			t.Errorf("got %+v", f)
		}
	}
	t.Run("sysbench", func(t *testing.T) {
		s := start(t, lab.MariaDB)
		run(t, s, s.Sysbench("oltp_read_only", "prepare"),
			s.Sysbench("--time=1", "oltp_point_select", "run"), s.Sysbench("--time=1", "oltp_read_only", "run"))
	})
	t.Run("pgbench", func(t *testing.T) {
		s := start(t, lab.Postgres)
		run(t, s, s.Pgbench("-i"), s.Pgbench("-T1", "-S"), s.Pgbench("-T1"))
	})
}
