package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/sqltime/sqltime/e2e/lab"
)

// bothEnds times a report that joins a million statements, against one of the server's recording alone.
func bothEnds(b *bench) ([]row, error) {
	const statements = 1_000_000
	s, err := b.startPrepared()
	if err != nil {
		return nil, err
	}
	defer s.Close()
	client, server := filepath.Join(b.Dir, "client"), filepath.Join(b.Dir, "server")
	recorder, err := lab.Record(exec.Command(b.binary, "record", "-p", strconv.Itoa(s.PID), "-o", server))
	if err != nil {
		return nil, err
	}
	load := s.Sysbench("oltp_point_select", "--threads="+strconv.Itoa(clients), "--events="+strconv.Itoa(statements), "--time=600", "run")
	_, err = lab.Output(exec.Command(b.binary, append([]string{"run", "-o", client, "--"}, load.Args...)...))
	if err := errors.Join(err, recorder.Interrupt()); err != nil {
		return nil, err
	}
	report := func(inputs ...string) func() (time.Duration, error) {
		return func() (time.Duration, error) {
			began := time.Now()
			output, err := exec.Command(b.binary, append([]string{"report", "--format", "json"}, inputs...)...).Output()
			took := time.Since(began)
			var got struct{ Statements int }
			if err = errors.Join(err, json.Unmarshal(output, &got)); err == nil && got.Statements != statements {
				err = fmt.Errorf("%v has %d statements", inputs, got.Statements)
			}
			return took, err
		}
	}
	return slowdowns(report(server), tracer{"report of both ends", 5, report(client, server)})
}
