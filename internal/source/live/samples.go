package live

import (
	"time"

	"github.com/sqltime/sqltime/internal/ledger"
	"github.com/sqltime/sqltime/internal/probe"
)

// mostPlaces bounds a statement's sample rows. Past it, samples lose their path.
const mostPlaces = 64

type sampleKey struct {
	pid           int
	mode          ledger.Mode
	syscall, path string
}

// Sample implements probe.Handler.
func (t *tracker) Sample(e *probe.SampleEvent, syscall, path string) {
	key := sampleKey{int(e.Pid), ledger.UserMode, syscall, path}
	switch e.Mode {
	case probe.KernelMode:
		key.mode = ledger.KernelMode
	case probe.VDSOMode:
		key.mode = ledger.VDSOMode
	}
	var s *ledger.Sample
	if th := t.threads[e.Header.Tid]; th != nil && th.conn != nil && th.conn.busy() {
		s = th.conn.sampleAt(key)
	} else if s = t.outside[key]; s == nil {
		s = new(key.sample())
		t.outside[key] = s
	}
	s.At = time.Duration(e.Header.At)
	s.Count++
	s.Time += probe.SamplePeriod
}

func (k sampleKey) sample() ledger.Sample {
	return ledger.Sample{PID: k.pid, Mode: k.mode, Syscall: k.syscall, Path: k.path}
}

func (c *conn) sampleAt(key sampleKey) *ledger.Sample {
	for i := range c.samples {
		if s := &c.samples[i]; s.Mode == key.mode && s.Syscall == key.syscall && s.Path == key.path {
			return s
		}
	}
	if len(c.samples) >= mostPlaces && key.path != "" {
		key.path = ""
		return c.sampleAt(key)
	}
	c.samples = append(c.samples, key.sample())
	return &c.samples[len(c.samples)-1]
}

func (t *tracker) flushSamples() {
	for _, s := range t.outside {
		t.sink.Sample(s)
	}
	clear(t.outside)
}
