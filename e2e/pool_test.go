//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/sqltime/sqltime/e2e/lab"
)

func sleepFor(d time.Duration) string { return fmt.Sprintf("DO SLEEP(%.3f)", d.Seconds()) }

// burnFor returns a statement that keeps a CPU of this machine busy for about so long.
func burnFor(t *testing.T, c *lab.Client, d time.Duration) string {
	const rounds = 200_000
	burn := func(n int) string { return fmt.Sprintf("SELECT BENCHMARK(%d, SHA2('x', 256))", n) }
	took := min(do(t, c, burn(rounds)), do(t, c, burn(rounds)))
	return burn(int(rounds * d / took))
}

type poolScene struct {
	server  *lab.Server
	victim  *lab.Client
	holders []*lab.Client
}

func newPoolScene(t *testing.T, over lab.Transport, options ...string) poolScene {
	s := start(t, lab.MariaDB, slices.Concat(lab.SmallPool, options)...)
	check(t, s.CreateJobs())
	return poolScene{s, connect(t, s, over), []*lab.Client{connect(t, s, over), connect(t, s, over), connect(t, s, over)}}
}

func TestPoolQueue(t *testing.T) {
	for _, c := range []struct {
		name     string
		over     lab.Transport
		listener string
		burn     bool
	}{
		{"tcp", lab.TCP, "OFF", false},
		{"unix", lab.Unix, "OFF", false},
		{"tcp with a listener", lab.TCP, "ON", false},
		{"unix with a listener", lab.Unix, "ON", false},
		{"cpu-bound", lab.TCP6, "OFF", true},
		{"cpu-bound with a listener", lab.Unix, "ON", true},
	} {
		t.Run(c.name, func(t *testing.T) {
			scene := newPoolScene(t, c.over, "--thread-pool-dedicated-listener="+c.listener)
			hold, holder := sleepFor(delay()), "`do sleep(?)`"
			if c.burn {
				hold, holder = burnFor(t, scene.victim, delay()), "`select benchmark(?, sha2(?, ?))`"
			}
			r := record(t, scene.server.PID)
			wait := lab.Occupy(scene.holders, hold)
			took := do(t, scene.victim, lab.PoolVictim)
			check(t, wait())

			report := r.stop(t)
			report.counts(t, 4)
			q := report.query(t, "select c2 from jobs")
			near(t, "total", q.TotalSeconds, took)
			near(t, "queue", q.Parts["queue"], took)
			q.explained(t)
			contains(t, report.problem(t, "thread-pool-queue", q).Evidence, "held by "+holder)
		})
	}
}

// The fixes that the finding offers are its controls.
func TestPoolFixes(t *testing.T) {
	for name, c := range map[string]struct {
		options []string
		burn    bool
	}{
		"more threads": {[]string{"--thread-pool-max-threads=1000"}, false},
		"more groups":  {[]string{"--thread-pool-max-threads=1000", "--thread-pool-size=8"}, true},
		"stall limit":  {[]string{"--thread-pool-max-threads=1000", "--thread-pool-stall-limit=10"}, true},
	} {
		t.Run(name, func(t *testing.T) {
			scene := newPoolScene(t, lab.TCP, c.options...)
			hold, holders := sleepFor(delay()), scene.holders
			if c.burn {
				hold, holders = burnFor(t, scene.victim, delay()), holders[:1]
			} else {
				// The pool pauses before it adds each thread, so let it grow first.
				check(t, lab.Occupy(append(holders, scene.victim), sleepFor(time.Second))())
			}
			r := record(t, scene.server.PID)
			wait := lab.Occupy(holders, hold)
			do(t, scene.victim, lab.PoolVictim)
			check(t, wait())
			r.stop(t).noProblem(t)
		})
	}
}

func TestLoginMeetsThePoolsQueue(t *testing.T) {
	for _, over := range []lab.Transport{lab.TCP, lab.Unix} {
		t.Run(string(over), func(t *testing.T) {
			scene := newPoolScene(t, over)
			r := record(t, scene.server.PID)
			wait := lab.Occupy(scene.holders, sleepFor(delay()))
			began := time.Now()
			connect(t, scene.server, over)
			took := time.Since(began)
			check(t, wait())

			report := r.stop(t)
			report.counts(t, 3)
			q := report.query(t, "(login)")
			near(t, "queue", q.Parts["queue"], took)
			contains(t, report.problem(t, "thread-pool-queue", q).Evidence, "do sleep(?)")
		})
	}
}

func TestStoppingInTheMiddleOfAStall(t *testing.T) {
	scene := newPoolScene(t, lab.TCP)
	r := record(t, scene.server.PID)
	wait := lab.Occupy(scene.holders, "DO SLEEP(60)")
	waitForVictim := lab.Occupy([]*lab.Client{scene.victim}, lab.PoolVictim)
	time.Sleep(delay())

	report := r.stop(t)
	scene.server.Kill()
	_, _ = wait(), waitForVictim()
	report.counts(t, 4)
	running, queued := report.query(t, "do sleep(?)"), report.query(t, "(a request that the server had not read yet)")
	if running.Unfinished != running.Calls || queued.Unfinished != queued.Calls {
		t.Error("the statements are not marked as unfinished")
	}
	near(t, "blocked", running.Parts["blocked"], time.Duration(running.TotalSeconds*1e9))
	contains(t, report.problem(t, "thread-pool-queue", queued).Evidence, "do sleep(?)")
}

func TestAttachingInTheMiddleOfAStall(t *testing.T) {
	scene := newPoolScene(t, lab.TCP)
	wait := lab.Occupy(scene.holders, "DO SLEEP(2.5)")
	took := make(chan time.Duration)
	go func() {
		d, _ := scene.victim.Time(lab.PoolVictim)
		took <- d
	}()
	time.Sleep(delay())
	r := record(t, scene.server.PID)
	want := <-took
	check(t, wait())

	report := r.stop(t)
	q := report.query(t, "select c2 from jobs")
	near(t, "queue", q.Parts["queue"], want)
	contains(t, report.problem(t, "thread-pool-queue", q).Evidence, "before")
}
