// Package replay runs an input's statements on another server, and times them as its client.
package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sqltime/sqltime/internal/ledger"
	"github.com/sqltime/sqltime/internal/replay/guard"
	"github.com/sqltime/sqltime/internal/unit"
)

const (
	// The lanes' queues hold so much between them. Reading then waits until they are half empty.
	mostQueued      = 8192
	mostQueuedBytes = 32 << 20
	// A statement that is sent this long after it was due is late.
	lateAfter    = 200 * time.Millisecond
	mostWarnings = 10
)

// Options say how to replay.
type Options struct {
	Speed float64 // a factor on the input's pace; 0 for no pauses
	// Read passes the input to a sink, with its literals.
	Read func(ledger.Sink) (ledger.Facts, error)
	// Sink gets each statement as it ran, with its text. Calls to it and to Tick never overlap.
	Sink ledger.Sink
	// Begin is called once the input has proved fit, before anything is sent.
	Begin func()
	// Tick is called once a second. An error ends the replay.
	Tick func(ledger.Facts) error
}

// Replay is one that is under way.
type Replay struct {
	target *Target
	speed  float64
	ctx    context.Context // ends when no more is to be sent
	fail   context.CancelCauseFunc
	began  time.Time

	mu                  sync.Mutex
	sink                ledger.Sink
	lanes               []*lane // only the feed adds to it
	working             sync.WaitGroup
	room                sync.Cond
	queued, queuedBytes int
	fed                 bool

	statement           ledger.Statement
	sent, late, crowded int64
	connections         uint64
	facts               ledger.Replay
	warnings            []string
}

var errDone = errors.New("the replay is done")

// Run replays an input until it ends, the context ends or the server goes away. The facts hold in each case.
func Run(ctx context.Context, target *Target, o Options) (ledger.Facts, error) {
	r := &Replay{target: target, speed: o.Speed, sink: o.Sink, began: time.Now(), facts: ledger.Replay{Speed: o.Speed, Skipped: map[string]int64{}}}
	r.room.L = &r.mu
	r.ctx, r.fail = context.WithCancelCause(ctx)
	// A reader cannot be stopped, so after a failure this one is left to the end of the process.
	go r.feed(o)
	ticks := time.NewTicker(time.Second)
	defer ticks.Stop()
	for r.ctx.Err() == nil {
		select {
		case <-r.ctx.Done():
		case <-ticks.C:
			r.mu.Lock()
			if err := o.Tick(r.factsSoFar()); err != nil {
				r.fail(err)
			}
			r.mu.Unlock()
		}
	}
	r.stop()
	r.mu.Lock()
	defer r.mu.Unlock()
	err := context.Cause(r.ctx)
	if !errors.Is(err, errDone) {
		r.warnings = append(r.warnings, "the replay ended before its input did")
	}
	if errors.Is(err, errDone) || ctx.Err() != nil {
		err = nil
	}
	return r.factsSoFar(), err
}

func (r *Replay) feed(o Options) {
	f := &feed{Replay: r, begin: sync.OnceFunc(o.Begin), sessions: map[sessionKey]*session{}}
	f.order.next = f.dispatch
	facts, err := o.Read(f)
	if err == nil && f.usable == 0 {
		err = f.refusal()
	}
	if err != nil {
		r.fail(err)
		return
	}
	f.order.flush()
	for _, warning := range facts.Caveats() {
		r.warn(warning)
	}
	if f.first == 0 && r.speed > 0 {
		r.warn("the input has no times, so it was replayed without pauses")
	}
	r.wakeAll()
	r.working.Wait()
	r.fail(errDone)
}

func (r *Replay) wakeAll() (running []link) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fed = true
	r.room.Broadcast()
	for _, l := range r.lanes {
		if l.ready.Signal(); l.running != nil {
			running = append(running, l.running)
		}
	}
	return running
}

// stop gives running statements a moment to end, and then interrupts them.
func (r *Replay) stop() {
	r.wakeAll()
	impatience := time.AfterFunc(time.Second, func() {
		for _, l := range r.wakeAll() {
			r.working.Go(l.interrupt)
		}
	})
	r.working.Wait()
	impatience.Stop()
}

func (r *Replay) newLane() *lane {
	r.mu.Lock()
	defer r.mu.Unlock()
	l := &lane{Replay: r}
	l.ready.L = &r.mu
	if r.lanes = append(r.lanes, l); !r.fed {
		r.working.Go(l.work)
	}
	return l
}

// handOver ends the time of a lane's session on it. forced says that the session was not over.
func (r *Replay) handOver(l *lane, forced bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := l.owner
	s.lane, s.left = nil, make(chan struct{})
	if l.queue = append(l.queue, step{left: s.left}); forced {
		r.crowded++
	}
}

// enqueue gives a lane a job, which ends so far into the input.
func (r *Replay) enqueue(l *lane, j *job, covers time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.fed {
		return
	}
	l.queue, j.session.left = append(l.queue, step{job: j, after: j.session.left}), nil
	r.queued, r.queuedBytes, r.facts.Covers = r.queued+1, r.queuedBytes+j.size(), max(r.facts.Covers, covers)
	l.ready.Signal()
	if r.queued >= mostQueued || r.queuedBytes >= mostQueuedBytes {
		r.room.Wait()
	}
}

// take returns the lane's next step. It has none at the end, or at once if it is not to wait.
func (l *lane) take(wait bool) (step, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for wait && len(l.queue) == 0 && !l.fed {
		l.ready.Wait()
	}
	if len(l.queue) == 0 || l.ctx.Err() != nil {
		return step{}, false
	}
	next := l.queue[0]
	l.queue[0], l.queue = step{}, l.queue[1:]
	if next.job != nil {
		l.queued, l.queuedBytes = l.queued-1, l.queuedBytes-next.job.size()
	}
	// A lane that runs dry may hold a lock that the others wait for, and needs its next statement read.
	if l.queued <= mostQueued/2 && l.queuedBytes <= mostQueuedBytes/2 || len(l.queue) == 0 && l.queued < mostQueued {
		l.room.Signal()
	}
	return next, true
}

func (l *lane) isOver() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.ctx.Err() != nil || l.fed && len(l.queue) == 0
}

func (r *Replay) opened(l *lane, link link, database string) *ledger.Connection {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.connections++
	l.running = link
	t := r.target
	return &ledger.Connection{ID: r.connections, Protocol: t.dialect.Protocol(), Server: t.Address, User: t.User, Database: database, Opened: time.Now()}
}

func (r *Replay) closed(l *lane, c *ledger.Connection) {
	r.mu.Lock()
	defer r.mu.Unlock()
	info := *c
	l.running, info.Closed = nil, time.Now()
	r.sink.Connection(&info)
}

func (r *Replay) record(j *job, c *ledger.Connection, began time.Time, took time.Duration, rows ledger.Count, errorCode string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sent++; !j.due.IsZero() {
		behind := began.Sub(j.due)
		if r.facts.Behind = max(r.facts.Behind, behind); behind > lateAfter {
			r.late++
		}
	}
	s := &r.statement
	*s = ledger.Statement{
		ID: uint64(r.sent), Kind: ledger.Execution, Side: ledger.ClientSide, Query: j.query, Connection: c,
		Start: began, Monotonic: began.Sub(r.began), Total: took, Parts: ledger.Parts{ledger.Remote: took}, Measured: 1 << ledger.Remote,
		RowsSent: rows, ErrorCode: errorCode, Tags: j.tags, Text: j.text, Params: j.params,
	}
	if errorCode != "" && r.ctx.Err() != nil { // we interrupted it
		s.ErrorCode, s.Unfinished = "", true
	}
	r.sink.Statement(s)
}

func (r *Replay) skip(reason guard.Reason) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.facts.Skipped[string(reason)]++
}

func (r *Replay) warn(warning string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.warnings) < mostWarnings && !slices.Contains(r.warnings, warning) {
		r.warnings = append(r.warnings, warning)
	}
}

func (r *Replay) factsSoFar() ledger.Facts {
	about := r.facts
	about.Skipped = maps.Clone(about.Skipped)
	f := ledger.Facts{Started: r.began, Ended: time.Now(), Sides: []ledger.Side{ledger.ClientSide}, Replay: &about, Warnings: slices.Clone(r.warnings)}
	var reasons []string
	var skipped int64
	for _, reason := range slices.SortedFunc(maps.Keys(about.Skipped), func(a, b string) int {
		return cmp.Or(cmp.Compare(about.Skipped[b], about.Skipped[a]), cmp.Compare(a, b))
	}) {
		reasons, skipped = append(reasons, reason+": "+unit.Number(about.Skipped[reason])), skipped+about.Skipped[reason]
	}
	if skipped > 0 {
		f.Warnings = append(f.Warnings, fmt.Sprintf("%s skipped (%s)", unit.Count(skipped, "statement was", "statements were"), strings.Join(reasons, "; ")))
	}
	if r.late*100 > r.sent || about.Behind > 10*lateAfter {
		f.Warnings = append(f.Warnings, fmt.Sprintf("the replay could not keep up: %s of its statements were late, by up to %s; "+
			"the server is slower than the original, or --speed is too high", unit.Percent(r.late, r.sent), unit.Duration(about.Behind)))
	}
	if r.crowded > 0 {
		f.Warnings = append(f.Warnings, fmt.Sprintf("the input had more than %d connections at once, so %s times one was closed early; "+
			"raise the server's max_connections", r.target.lanes, unit.Number(r.crowded)))
	}
	return f
}
