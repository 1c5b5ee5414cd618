//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sqltime/sqltime/e2e/lab"
)

// watchMemory fails the test if a process ever has more than 200 MB.
func watchMemory(t *testing.T, p *lab.Process) {
	var peak int64
	var watching sync.WaitGroup
	watching.Go(func() {
		for ; t.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
			_, most := p.Memory()
			peak = max(peak, most)
		}
	})
	t.Cleanup(func() {
		watching.Wait()
		if t.Logf("%s had at most %d MB", p.Command.Args[1], peak/1e6); peak == 0 || peak > 200e6 {
			t.Fail()
		}
	})
}

// withBoth runs a load under record and the agent, which must both count it exactly, in bounded memory.
func withBoth(t *testing.T, s *lab.Server, statements int, load func()) *report {
	r, a := record(t, s.PID), startAgent(t, s.PID)
	watchMemory(t, r.Process)
	watchMemory(t, a.Process)
	load()
	a.awaitStatements(t, statements)
	check(t, a.Interrupt())
	reportOf(t, a.dir).counts(t, statements)
	report := r.stop(t)
	report.counts(t, statements)
	return report
}

func TestFiveThousandConnections(t *testing.T) {
	t.Parallel()
	s := startWithJobs(t, lab.MariaDB, "--max-connections=6000")
	var clients []*lab.Client
	open := func() {
		for range 2500 {
			clients = append(clients, connect(t, s, lab.TCP))
		}
	}
	open()
	withBoth(t, s, 10_000, func() {
		open()
		for range 2 {
			for _, c := range clients {
				do(t, c, lab.PoolVictim)
			}
		}
	}).query(t, "select c2").has(t, 10_000, 0, 10_000)
}

func TestAMillionDistinctQueries(t *testing.T) {
	const clients = 4
	s, queries := start(t, lab.MariaDB), map[bool]int{false: 100_000, true: 1_000_000}[full]
	report := withBoth(t, s, queries, func() {
		var sending sync.WaitGroup
		for first := range clients {
			c := connect(t, s, lab.TCP)
			sending.Go(func() {
				for n := first; n < queries; n += clients {
					if _, err := c.Time(fmt.Sprintf("SELECT 1 AS name%dx", n)); err != nil {
						t.Error(err)
						return
					}
				}
			})
		}
		sending.Wait()
	})
	contains(t, strings.Join(report.Warnings, " "), "more than 25,000")
}

func TestA64MBStatement(t *testing.T) {
	t.Parallel()
	s := startWithJobs(t, lab.MariaDB)
	c, text := connect(t, s, lab.TCP), "SELECT LENGTH('"+strings.Repeat("x", 64<<20)+"')"
	report := withBoth(t, s, 2, func() { do(t, c, text, lab.PoolVictim) })
	report.query(t, "select length").has(t, 1, 0, 1)
	report.query(t, "select c2").has(t, 1, 0, 1)
}
