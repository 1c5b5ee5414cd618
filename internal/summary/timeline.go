package summary

import (
	"time"

	"github.com/sqltime/sqltime/internal/ledger"
)

const mostSteps = 240

// Timeline is where the time went, by when it was spent. Its steps double in length as the input grows.
type Timeline struct {
	Step  time.Duration
	Steps []ledger.Parts

	first int64 // the number of Steps[0], counted from 1970
}

// Start is when the first step begins.
func (t *Timeline) Start() time.Time { return time.Unix(0, t.first*int64(t.Step)).UTC() }

// add spreads a statement's parts evenly over its length, since their order within it is not known.
func (t *Timeline) add(s *ledger.Statement) {
	from := s.Start.UnixNano()
	if s.Start.IsZero() || from < 0 {
		return
	}
	length := max(int64(s.Total)/s.Calls(), 1)
	if s.Group != nil {
		length = max(length, int64(s.Group.Span))
	}
	t.cover(from, from+length-1)
	step := int64(t.Step)
	if (from+length-1)/step == from/step {
		t.Steps[from/step-t.first].Add(&s.Parts)
		return
	}
	for at := from; at < from+length; {
		next := min((at/step+1)*step, from+length)
		for part, d := range s.Parts {
			t.Steps[at/step-t.first][part] += time.Duration(float64(d) * float64(next-at) / float64(length))
		}
		at = next
	}
}

func (t *Timeline) cover(from, to int64) {
	if t.Steps == nil {
		t.Step = time.Second / 64
		t.first, t.Steps = from/int64(t.Step), make([]ledger.Parts, 1)
	}
	step := int64(t.Step)
	known, knownEnd := t.first*step, (t.first+int64(len(t.Steps)))*step-1
	if known <= from && to <= knownEnd {
		return
	}
	from, to = min(from, known), max(to, knownEnd)
	for to/step-from/step >= mostSteps {
		step *= 2
	}
	steps := make([]ledger.Parts, to/step-from/step+1)
	for i := range t.Steps {
		steps[(known+int64(i)*int64(t.Step))/step-from/step].Add(&t.Steps[i])
	}
	t.Step, t.Steps, t.first = time.Duration(step), steps, from/step
}
