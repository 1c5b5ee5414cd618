package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/sqltime/sqltime/e2e/lab"
	"github.com/sqltime/sqltime/internal/unit"
)

// replayRate sets a replay of sysbench's slow log against sysbench itself. Neither uses TLS.
func replayRate(b *bench) ([]row, error) {
	const statements = 100_000
	log, dir := filepath.Join(b.Dir, "replay.log"), filepath.Join(b.Dir, "replay")
	s, err := b.startPrepared("--long-query-time=0", "--slow-query-log-file="+log)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	sysbench := func() (time.Duration, error) {
		began := time.Now()
		_, err := lab.Output(s.Sysbench("oltp_point_select", "--db-ps-mode=disable", "--threads="+strconv.Itoa(clients), "--events="+strconv.Itoa(statements), "--time=600", "run"))
		return time.Since(began), err
	}
	err = s.Exec("SET GLOBAL slow_query_log=1")
	_, runErr := sysbench()
	if err := errors.Join(err, runErr, s.Exec("SET GLOBAL slow_query_log=0")); err != nil {
		return nil, err
	}
	r := row{name: "speed: replay, against sysbench"}
	before, err := sysbench()
	for range (b.rounds + 1) / 2 {
		began := time.Now()
		output, replayErr := exec.Command(b.binary, "replay", log, "--dsn", s.URL()+"?sslmode=disable", "--speed", "max", "-o", dir, "--format", "json").Output()
		took := time.Since(began)
		after, afterErr := sysbench()
		var got struct{ Queries []struct{ Calls, Errors int } }
		if err = errors.Join(err, replayErr, afterErr, json.Unmarshal(output, &got), os.RemoveAll(dir)); err != nil {
			return nil, err
		}
		if q := got.Queries[0]; q.Calls != statements || q.Errors > 0 {
			return nil, fmt.Errorf("the replay had %d calls and %d errors", q.Calls, q.Errors)
		}
		r.ratios, before = append(r.ratios, float64(before+after)/2/float64(took)), after
		r.remark = unit.Number(int64(statements/took.Seconds())) + " statements/s"
	}
	return []row{r}, nil
}
