package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/sqltime/sqltime/e2e/lab"
)

// clients is enough to keep a small machine's CPUs busy.
const clients = 16

// pointSelects saturates a server with its cheapest statements, where a fixed cost for each shows most.
type pointSelects struct {
	flavor  lab.Flavor
	slowLog bool
	tls     bool
	digests bool // performance_schema is on, in every slice
}

func (p pointSelects) measure(b *bench) ([]row, error) {
	// The slow log must be on when the load connects, or switching it later does nothing.
	log := filepath.Join(b.Dir, "slow.log")
	options := []string{"--slow-query-log", "--long-query-time=0", "--slow-query-log-file=" + log}
	if p.tls {
		// The server then refuses a load that is not encrypted.
		options = append(options, "--require-secure-transport=ON")
	}
	if p.digests {
		options = append(options, "--performance-schema=ON")
	}
	s, err := b.Start(lab.Config{Flavor: p.flavor, Options: options})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	sysbench := s.Sysbench
	if p.tls {
		sysbench = s.SysbenchOverTLS
	}
	if _, err := lab.Output(sysbench("oltp_point_select", "prepare")); err != nil {
		return nil, err
	}
	load, err := lab.Spawn(sysbench("oltp_point_select", "--db-ps-mode=disable", "--threads="+strconv.Itoa(clients), "--time=3600", "run"))
	if err != nil {
		return nil, err
	}
	defer load.Kill()
	admin, err := s.Connect(lab.Unix, "")
	if err != nil {
		return nil, err
	}
	defer func() { _ = admin.Close() }()
	stopLog := func(int64) error {
		_, err := admin.Time("SET GLOBAL slow_query_log=0")
		return errors.Join(err, os.Remove(log))
	}
	time.Sleep(2 * time.Second)
	if err := stopLog(0); err != nil {
		return nil, err
	}

	treatments := []treatment{b.recording("sqltime record", s.PID), control}
	if p.digests {
		treatments = append(treatments, b.recording("with --dsn", s.PID, "--dsn", s.URL()))
	}
	if p.slowLog {
		// Here the load is a stranger's, which pays only for the hooks' first checks and the sampler.
		idle, err := lab.Spawn(exec.Command("sleep", "3600"))
		if err != nil {
			return nil, err
		}
		defer idle.Kill()
		treatments = append(treatments, treatment{name: "untraced, beside a recording", on: func() (func(int64) error, error) {
			dir := filepath.Join(b.Dir, "idle")
			r, err := lab.Record(exec.Command(b.binary, "record", "-p", strconv.Itoa(idle.Command.Process.Pid), "-o", dir))
			return func(int64) error { return errors.Join(r.Interrupt(), os.RemoveAll(dir)) }, err
		}})
		treatments = append(treatments, treatment{name: "slow log", on: func() (func(int64) error, error) {
			_, err := admin.Time("SET GLOBAL slow_query_log=1")
			return func(ran int64) error {
				if info, err := os.Stat(log); err != nil || info.Size() < 100*ran {
					return errors.Join(err, errors.New("the slow log missed statements"))
				}
				return stopLog(ran)
			}, err
		}})
	}
	return b.paired(func() (n int64, err error) {
		err = admin.QueryRowContext(context.Background(), "SHOW GLOBAL STATUS LIKE 'Questions'").Scan(new(string), &n)
		return n, err
	}, treatments...)
}
