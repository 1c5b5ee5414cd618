package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/sqltime/sqltime/e2e/lab"
)

// incident can be provoked again and again.
type incident struct {
	name, part string
	config     lab.Config
	spinners   int
	// provoke runs one statement that ends in the tag. It returns its time by the client's clock, and the delay in it.
	provoke func(s *lab.Server, clients []*lab.Client, delay time.Duration, tag string) (took, delayed time.Duration, _ error)
}

var incidents = []incident{
	{name: "full pool", part: "queue", config: lab.Config{Options: lab.SmallPool},
		provoke: func(_ *lab.Server, clients []*lab.Client, delay time.Duration, tag string) (_, _ time.Duration, _ error) {
			wait := lab.Occupy(clients[1:], fmt.Sprintf("DO SLEEP(%f)", delay.Seconds()+0.08))
			took, err := clients[0].Time(lab.PoolVictim + tag)
			return took, took, errors.Join(err, wait())
		}},
	{name: "slow client", part: "client",
		provoke: func(_ *lab.Server, clients []*lab.Client, delay time.Duration, tag string) (_, _ time.Duration, _ error) {
			took, err := clients[0].TimeSlowly(delay, lab.BigResult+tag)
			return took, delay, err
		}},
	{name: "starvation", part: "runqueue", config: lab.Config{Wrapper: []string{"taskset", "-c", "0"}}, spinners: 3,
		provoke: func(s *lab.Server, clients []*lab.Client, delay time.Duration, tag string) (_, _ time.Duration, _ error) {
			return clients[0].TimeOffCPU(s.PID, fmt.Sprintf("SELECT BENCHMARK(%d, SHA2('x', 256))%s", delay/(2*time.Microsecond), tag))
		}},
}

// ledgerAccuracy sets the ledger against the client's clock, over many random delays.
func ledgerAccuracy(b *bench) (rows []row, _ error) {
	for _, in := range incidents {
		more, err := b.measureIncident(in)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", in.name, err)
		}
		rows = append(rows, more...)
	}
	return rows, nil
}

func (b *bench) measureIncident(in incident) ([]row, error) {
	in.config.Flavor = lab.MariaDB
	s, err := b.Start(in.config)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	err = errors.Join(s.CreateJobs(), s.CreateDocuments())
	connections := make([]*lab.Client, 3)
	for i := 0; i < len(connections) && err == nil; i++ {
		connections[i], err = s.Connect(lab.TCP, "")
	}
	if err != nil {
		return nil, err
	}
	stop, err := lab.Spin("0", in.spinners)
	if err != nil {
		return nil, err
	}
	defer stop()
	dir := filepath.Join(b.Dir, "ledger")
	r, err := lab.Record(exec.Command(b.binary, "record", "-p", strconv.Itoa(s.PID), "-o", dir, "--format", "json"))
	if err != nil {
		return nil, err
	}
	defer r.Kill()
	took, delayed := make([]time.Duration, b.delays), make([]time.Duration, b.delays)
	for n := 0; n < b.delays && err == nil; n++ {
		took[n], delayed[n], err = in.provoke(s, connections, 200*time.Millisecond+rand.N(600*time.Millisecond), fmt.Sprintf(" /*request_id='%d'*/", n))
	}
	var report struct {
		Requests []struct {
			ID    int     `json:",string"`
			Total float64 `json:"total_seconds"`
			Parts map[string]float64
		}
	}
	if err := errors.Join(err, r.Interrupt(), json.Unmarshal(r.Stdout.Bytes(), &report), os.RemoveAll(dir)); err != nil {
		return nil, err
	}
	if len(report.Requests) != b.delays {
		return nil, fmt.Errorf("recorded %d of %d statements", len(report.Requests), b.delays)
	}
	total, part := row{name: in.name + ": total, against the client's"}, row{name: in.name + ": " + in.part + ", against the delay"}
	var unexplained float64
	for _, got := range report.Requests {
		total.ratios, part.ratios = append(total.ratios, got.Total/took[got.ID].Seconds()), append(part.ratios, got.Parts[in.part]/delayed[got.ID].Seconds())
		unexplained = max(unexplained, got.Parts["unexplained"]/got.Total)
	}
	total.remark, part.remark = errorsOf(total.ratios), errorsOf(part.ratios)+fmt.Sprintf("; unexplained at most %.2f%%", 100*unexplained)
	return []row{total, part}, nil
}

func errorsOf(ratios []float64) string {
	var off []float64
	for _, ratio := range ratios {
		off = append(off, 100*math.Abs(ratio-1))
	}
	slices.Sort(off)
	return fmt.Sprintf("95%% within %.2f%%, all within %.2f%%", off[(len(off)*95+99)/100-1], off[len(off)-1])
}
