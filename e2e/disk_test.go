//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sqltime/sqltime/e2e/lab"
)

// cgroup is a control group of one controller, in whichever version the host mounts that.
type cgroup struct {
	dir string
	v1  bool
}

func newCgroup(t *testing.T, v1Controller string, pid int) cgroup {
	g, root := cgroup{}, "/sys/fs/cgroup"
	if _, err := os.Stat(root + "/cgroup.controllers"); err != nil {
		g.v1, root = true, root+"/"+v1Controller
	}
	g.dir = must(os.MkdirTemp(root, "sqltime-test-"))(t)
	t.Cleanup(func() {
		members, _ := os.ReadFile(g.dir + "/cgroup.procs")
		for member := range strings.FieldsSeq(string(members)) {
			_ = os.WriteFile(root+"/cgroup.procs", []byte(member), 0) // it may have exited since
		}
		check(t, os.Remove(g.dir))
	})
	g.set(t, "cgroup.procs", strconv.Itoa(pid))
	return g
}

func (g cgroup) set(t *testing.T, file, value string) {
	t.Helper()
	check(t, os.WriteFile(g.dir+"/"+file, []byte(value), 0))
}

// slowDisk limits the reads or writes a second of one server.
func slowDisk(t *testing.T, s *lab.Server, direction string, perSecond int) {
	var stat unix.Stat_t
	check(t, unix.Stat(s.Dir, &stat))
	device := fmt.Sprintf("%d:%d", unix.Major(stat.Dev), unix.Minor(stat.Dev))
	if whole, err := os.ReadFile("/sys/dev/block/" + device + "/../dev"); err == nil { // of a partition
		device = strings.TrimSpace(string(whole))
	}
	if g := newCgroup(t, "blkio", s.PID); g.v1 {
		g.set(t, "blkio.throttle."+direction+"_iops_device", fmt.Sprint(device, " ", perSecond))
	} else {
		g.set(t, "io.max", fmt.Sprintf("%s %ciops=%d", device, direction[0], perSecond))
	}
}

func TestColdScan(t *testing.T) {
	eachMySQL(t, func(t *testing.T, flavor lab.Flavor) {
		config := lab.Config{Flavor: flavor, Options: []string{"--innodb-flush-method=O_DIRECT", "--innodb-buffer-pool-load-at-startup=OFF"}}
		s := startWith(t, config)
		check(t, s.CreateDocuments())
		check(t, errors.Join(s.Shutdown(), s.Launch(config)))
		c := connect(t, s, lab.TCP)
		slowDisk(t, s, "read", 200)

		const scan = "SELECT SUM(LENGTH(body)) FROM documents"
		r := record(t, s.PID)
		cold := do(t, c, scan)
		report := r.stop(t)

		// The fix: the data is in the cache.
		r = record(t, s.PID)
		warm := do(t, c, scan)
		r.stop(t).noProblem(t)

		q := report.query(t, "select sum")
		near(t, "disk", q.Parts["disk"], cold-warm)
		contains(t, report.problem(t, "disk-wait", q).Evidence, "for reads")
		report.noProblem(t, "lock-wait")
	})
}

func TestSlowCommits(t *testing.T) {
	eachMySQL(t, func(t *testing.T, flavor lab.Flavor) {
		slowCommits(t, start(t, flavor, "--innodb-flush-method=O_DIRECT"))
	})
	t.Run("pool", func(t *testing.T) { slowCommits(t, start(t, lab.MariaDB, "--thread-handling=pool-of-threads")) })
}

func slowCommits(t *testing.T, s *lab.Server) {
	check(t, s.CreateJobs())
	clients := []*lab.Client{connect(t, s, lab.TCP), connect(t, s, lab.TCP), connect(t, s, lab.TCP), connect(t, s, lab.TCP)}
	write := func() (total time.Duration) {
		var mu sync.Mutex
		var writers sync.WaitGroup
		for row, c := range clients {
			writers.Go(func() {
				for range 20 {
					took, err := c.Time(fmt.Sprintf("UPDATE jobs SET c2 = c2 + 1 WHERE c1 = %d", row))
					if err != nil {
						t.Error(err)
					}
					mu.Lock()
					total += took
					mu.Unlock()
				}
			})
		}
		writers.Wait()
		return total
	}
	write()
	slowDisk(t, s, "write", 40)

	r := record(t, s.PID)
	took := write()
	report := r.stop(t)
	q := report.query(t, "update jobs")
	near(t, "total", q.TotalSeconds, took)
	// Under a pool, a request also queues behind a thread that is syncing.
	near(t, "disk", q.Parts["disk"], took-time.Duration(min(q.Parts["queue"], 0.4*q.TotalSeconds)*1e9))
	q.explained(t)
	contains(t, report.problem(t, "disk-wait", q).Evidence, "synced")
	report.noProblem(t, "lock-wait", "thread-pool-queue")

	do(t, clients[0], "SET GLOBAL innodb_flush_log_at_trx_commit=0")
	r = record(t, s.PID)
	write()
	r.stop(t).noProblem(t)
}
