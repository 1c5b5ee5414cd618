package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/sqltime/sqltime/e2e/lab"
	"github.com/sqltime/sqltime/internal/unit"
)

// agentCost runs the agent, with all three exports, beside record on the same statements.
func agentCost(b *bench) ([]row, error) {
	const slice, warmUp = 4 * time.Second, 3
	s, err := b.startPrepared()
	if err != nil {
		return nil, err
	}
	defer s.Close()
	clickhouse, err := b.StartClickHouse()
	if err != nil {
		return nil, err
	}
	defer clickhouse.Kill()
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
	defer receiver.Close()
	dirs := []string{filepath.Join(b.Dir, "agent"), filepath.Join(b.Dir, "beside")}
	agent, err := lab.Record(exec.Command(b.binary, "agent", "-p", strconv.Itoa(s.PID), "-o", dirs[0], "--listen", "0", "--otlp", receiver.URL, "--otlp-slow", "10ms",
		"--clickhouse", fmt.Sprintf("clickhouse://%s:%s@%s/bench", lab.User, lab.Password, clickhouse.Other)))
	if err != nil {
		return nil, err
	}
	defer agent.Kill()
	record, err := lab.Record(exec.Command(b.binary, "record", "-p", strconv.Itoa(s.PID), "-o", dirs[1]))
	if err != nil {
		return nil, err
	}
	defer record.Kill()
	load, err := lab.Spawn(s.Sysbench("oltp_point_select", "--db-ps-mode=disable", "--threads="+strconv.Itoa(clients), "--time=3600", "run"))
	if err != nil {
		return nil, err
	}
	defer load.Kill()

	cpu := row{name: "CPU: agent, against record"}
	var resident []float64
	var metrics string
	for round := range warmUp + b.rounds {
		ours, theirs := agent.CPUTime(), record.CPUTime()
		time.Sleep(slice)
		if metrics, err = lab.Fetch(regexp.MustCompile(`http://\S+`).FindString(agent.Stderr()), ""); err != nil {
			return nil, err
		}
		if now, _ := agent.Memory(); round >= warmUp {
			cpu.ratios, resident = append(cpu.ratios, float64(agent.CPUTime()-ours)/float64(record.CPUTime()-theirs)), append(resident, float64(now))
		}
	}
	value := func(series string) float64 {
		_, rest, _ := strings.Cut(metrics, "\nsqltime_"+series+" ")
		n, _ := strconv.ParseFloat(rest[:max(strings.IndexByte(rest, '\n'), 0)], 64) // 0 fails the check below
		return n
	}
	ran := value("statements_total")
	if value(`export_sent_total{exporter="clickhouse"}`) < 0.8*ran || value(`export_sent_total{exporter="otlp"}`) == 0 || value("lost_events_total") > 0 {
		return nil, fmt.Errorf("the agent did not keep up:\n%s\n%s", agent.Stderr(), metrics)
	}
	cpu.remark = fmt.Sprintf("%s a statement, start-up included; %s spans", unit.Duration(agent.CPUTime()/time.Duration(ran)), unit.Number(int64(value(`export_sent_total{exporter="otlp"}`))))
	_, peak := agent.Memory()
	memory := row{name: "memory: second half, against first", remark: "at most " + unit.Bytes(peak)}
	for i, late := range resident[(len(resident)+1)/2:] {
		memory.ratios = append(memory.ratios, late/resident[i])
	}
	return []row{cpu, memory}, errors.Join(agent.Interrupt(), record.Interrupt(), os.RemoveAll(dirs[0]), os.RemoveAll(dirs[1]))
}
