// Package export sends a rolling recording's statements elsewhere. It reads them back from disk, so a destination
// that is down or slow holds up nothing, and gets what it missed later.
package export

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/sqltime/sqltime/internal/ledger"
	"github.com/sqltime/sqltime/internal/recording"
	"github.com/sqltime/sqltime/internal/unit"
)

const (
	every = 2 * time.Second
	// While a destination fails, it is tried with only so many statements.
	trialSize = 256
	// While catching up, we rest so many times as long as we worked, since the CPUs are the database's.
	restFactor = 3
	logEvery   = time.Minute
)

// ErrRefused is what Send wraps when the same batch would never be accepted.
var ErrRefused = errors.New("refused")

// Destination takes statements in batches. It may be given one twice, and must make that harmless.
type Destination interface {
	// Name is for labels and a file. String is for the log, and has no credentials.
	Name() string
	String() string
	// Add takes a statement, if it wants it, and reports whether the batch is now full.
	Add(*ledger.Statement) (full bool)
	// Send sends the batch, if there is one, and empties it in any case. It returns how many statements that had.
	Send(context.Context) (int, error)
}

// Pump feeds one destination. Its counters may be read from any goroutine.
type Pump struct {
	Destination
	Sent, Dropped, Failures atomic.Int64
	Position                atomic.Uint64 // the id of the last statement that is dealt with

	tail    *recording.Tail
	log     func(format string, args ...any)
	failing bool
	missed  uint64

	loggedFailure, loggedDrops time.Time
	dropsLogged                int64
}

// NewPump returns one that goes on from where the recording says that this destination got to.
func NewPump(w *recording.Writer, to Destination, log func(string, ...any)) (*Pump, error) {
	tail, err := w.Tail(to.Name())
	if err != nil {
		return nil, err
	}
	p := &Pump{Destination: to, tail: tail, log: log}
	p.Position.Store(tail.Position())
	return p, nil
}

// Run exports until finish is closed, and once more then. The context cuts it short.
func (p *Pump) Run(ctx context.Context, finish <-chan struct{}) {
	for last := false; !last; {
		select {
		case <-time.After(every):
		case <-finish:
			last = true
		}
		p.note(p.pass(ctx), last)
	}
}

func (p *Pump) pass(ctx context.Context) error {
	added, began := 0, time.Now()
	err := p.tail.Read(func(s *ledger.Statement) error {
		if added++; !p.Add(s) && (!p.failing || added%trialSize != 0) {
			return nil
		}
		rest := restFactor * time.Since(began)
		err := p.send(ctx)
		if err == nil && time.Since(s.Start) > 3*every {
			select {
			case <-time.After(rest):
			case <-ctx.Done():
			}
		}
		began = time.Now()
		return err
	})
	if _, failed := errors.AsType[sendError](err); failed {
		return err
	}
	return errors.Join(err, p.send(ctx))
}

type sendError struct{ error }

func (p *Pump) send(ctx context.Context) error {
	n, err := p.Send(ctx)
	switch {
	case errors.Is(err, ErrRefused):
		p.Dropped.Add(int64(n))
		p.logFailure("%s %v; those statements are not sent again", err)
	case err != nil:
		return sendError{err}
	case n > 0:
		if p.Sent.Add(int64(n)); p.failing {
			p.failing, p.loggedFailure = false, time.Time{}
			p.log("%s works again", p)
		}
	}
	return p.tail.Done()
}

func (p *Pump) logFailure(format string, err error) {
	if p.Failures.Add(1); time.Since(p.loggedFailure) >= logEvery {
		p.loggedFailure = time.Now()
		p.log(format, p, err)
	}
}

func (p *Pump) note(err error, last bool) {
	if err != nil {
		p.failing = true
		p.logFailure("cannot export to %s: %v; recording goes on, and export will resume from disk", err)
	}
	p.Position.Store(p.tail.Position())
	p.Dropped.Add(int64(p.tail.Missed() - p.missed))
	if p.missed = p.tail.Missed(); int64(p.missed) > p.dropsLogged && (last || time.Since(p.loggedDrops) >= logEvery) {
		p.log("%s deleted before reaching %s; raise --max-size or --retention to outlast such an outage",
			unit.Count(int64(p.missed)-p.dropsLogged, "statement was", "statements were"), p)
		p.dropsLogged, p.loggedDrops = int64(p.missed), time.Now()
	}
}
