package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/sqltime/sqltime/e2e/lab"
	"github.com/sqltime/sqltime/internal/unit"
)

// readStatements is enough to make start-up negligible, and few enough for the other tools.
const readStatements = 100_000

// best returns the least of several runs' times, and the most memory that any took.
func best(runs int, argv ...string) (least time.Duration, memory int64, err error) {
	for range runs {
		command, began := exec.Command(argv[0], argv[1:]...), time.Now()
		if err := command.Run(); err != nil {
			return 0, 0, fmt.Errorf("%s: %w", command, err)
		}
		if took := time.Since(began); least == 0 || took < least {
			least = took
		}
		memory = max(memory, command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss<<10)
	}
	return least, memory, nil
}

// readRounds is how many ratios a row has. The other tools take too long for more.
const readRounds = 3

// race gives how many times as fast as another tool report reads a file.
func (b *bench) race(path string, rival ...string) ([]row, error) {
	r := row{name: "speed: against " + rival[0]}
	for range readRounds {
		ours, memory, err := best(5, b.binary, "report", path)
		theirs, _, rivalErr := best(1, rival...)
		if err := errors.Join(err, rivalErr); err != nil {
			return nil, err
		}
		r.ratios = append(r.ratios, float64(theirs)/float64(ours))
		r.remark = fmt.Sprintf("%s and %s, against %s", unit.Duration(ours), unit.Bytes(memory), unit.Duration(theirs))
	}
	return []row{r}, nil
}

// raceLog is race, how the time grows with ten copies of the log, and what a diff of two of those takes.
func (b *bench) raceLog(path string, rival ...string) ([]row, error) {
	rows, err := b.race(path, rival...)
	tenfold := filepath.Join(b.Dir, "tenfold")
	err = errors.Join(err, lab.Run("sh", "-c", `for n in 0 1 2 3 4 5 6 7 8 9; do cat "$0"; done >"$1"`, path, tenfold))
	growth := row{name: "time: ten times the input"}
	diff := row{name: "time: diff, against two reports"}
	for range readRounds {
		once, _, onceErr := best(5, b.binary, "report", path)
		ten, memory, tenErr := best(5, b.binary, "report", tenfold)
		growth.ratios, growth.remark = append(growth.ratios, float64(ten)/float64(once)), unit.Duration(ten)+" and "+unit.Bytes(memory)
		both, memory, diffErr := best(3, b.binary, "diff", tenfold, tenfold)
		diff.ratios, diff.remark = append(diff.ratios, float64(both)/float64(2*ten)), unit.Duration(both)+" and "+unit.Bytes(memory)
		err = errors.Join(err, onceErr, tenErr, diffErr)
	}
	return append(rows, growth, diff), errors.Join(err, os.Remove(tenfold))
}

func readWrite(s *lab.Server) error {
	_, err := lab.Output(s.Sysbench("oltp_read_write", "--db-ps-mode=disable", "--threads=4", "--time=300", "--events="+strconv.Itoa(readStatements/20), "run"))
	return err
}

func (b *bench) startPrepared(options ...string) (*lab.Server, error) {
	s, err := b.Start(lab.Config{Flavor: lab.MariaDB, Options: options})
	if err != nil {
		return nil, err
	}
	if _, err := lab.Output(s.Sysbench("oltp_read_write", "prepare")); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func slowLogReading(b *bench) ([]row, error) {
	log := filepath.Join(b.Dir, "read.log")
	s, err := b.startPrepared("--long-query-time=0", "--slow-query-log-file="+log)
	if err != nil {
		return nil, err
	}
	err = errors.Join(s.Exec("SET GLOBAL slow_query_log=1"), readWrite(s))
	if s.Close(); err != nil {
		return nil, err
	}
	return b.raceLog(log, "pt-query-digest", "--no-version-check", log)
}

func captureReading(b *bench) ([]row, error) {
	s, err := b.startPrepared()
	if err != nil {
		return nil, err
	}
	path := filepath.Join(b.Dir, "read.pcap")
	err = s.Capture(path, func() error { return readWrite(s) })
	if s.Close(); err != nil {
		return nil, err
	}
	return b.race(path, "tshark", "-n", "-r", path, "-d", fmt.Sprintf("tcp.port==%d,mysql", s.Port), "-Y", "mysql.query", "-T", "fields", "-e", "mysql.query")
}

func postgresLogReading(b *bench) ([]row, error) {
	const prefix = "%m [%p] %q%u@%d "
	s, err := b.Start(lab.Config{Flavor: lab.Postgres, Options: []string{"log_min_duration_statement=0", "log_line_prefix=" + prefix, "synchronous_commit=off"}})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	_, err = lab.Output(s.Pgbench("--initialize"))
	_, runErr := lab.Output(s.Pgbench("--client=4", "--transactions="+strconv.Itoa(readStatements/7/4)))
	if err := errors.Join(err, runErr, s.Shutdown()); err != nil {
		return nil, err
	}
	log := filepath.Join(s.Dir, "log")
	return b.raceLog(log, "pgbadger", "--quiet", "--format", "stderr", "--prefix", prefix, "--outfile", filepath.Join(b.Dir, "pgbadger.txt"), log)
}
