package summary

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/sqltime/sqltime/internal/ledger"
)

const (
	// A pause of loopPause ends a loop. It was tight if its pauses average no more than tightPause.
	loopPause  = 50 * time.Millisecond
	tightPause = 2 * time.Millisecond
	// With no rows to explain it, a loop must be longer than the ten lookups of a benchmark's transaction, and
	// shorter than a steady load.
	manyUnexplainedCalls = 20
	steadyLoad           = 2 * time.Second
	mostLoops            = 20_000
)

// loops follows each connection's run of one query, among the statements that name no request.
type loops struct {
	byConnection map[loopKey]*loop
}

type loopKey struct {
	connection uint64
	onClient   bool
}

type loop struct {
	queryShare
	start, end    time.Duration
	lastStart     time.Time
	route, client string
	rows          int64 // of its latest statement

	after     *Query // the statement before the loop, and its rows
	afterRows int64
}

func (ls *loops) add(s *ledger.Statement, q *Query, repeats *Repeats) {
	key, client := loopKey{onClient: s.Side == ledger.ClientSide}, ""
	switch {
	case s.Connection != nil:
		key.connection, client = s.Connection.ID, s.Connection.Client
	case s.Side != ledger.EmbeddedSide:
		return
	}
	l := ls.byConnection[key]
	if l == nil {
		if ls.byConnection == nil || len(ls.byConnection) >= mostLoops {
			ls.endAll(repeats)
		}
		l = &loop{}
		ls.byConnection[key] = l
	}
	if l.query != q || (s.Monotonic-l.end).Abs() > loopPause {
		l.finish(repeats)
		l.after, l.afterRows = l.query, l.rows
		l.queryShare, l.start, l.route, l.client = queryShare{query: q}, s.Monotonic, s.Tags.Route, client
	}
	l.calls++
	l.total += s.Total
	l.end, l.lastStart, l.rows = s.End(), s.Start, s.RowsSent.N
}

func (ls *loops) endAll(repeats *Repeats) {
	// In order of time, which Busiest needs and which keeps a report from varying.
	for _, l := range slices.SortedFunc(maps.Values(ls.byConnection), func(a, b *loop) int {
		return cmp.Or(cmp.Compare(a.end, b.end), cmp.Compare(a.client, b.client))
	}) {
		l.finish(repeats)
	}
	ls.byConnection = map[loopKey]*loop{}
}

// endBefore ends the loops whose connections have been silent since a time.
func (ls *loops) endBefore(since time.Time, repeats *Repeats) {
	for _, l := range ls.byConnection {
		if l.calls >= manyCalls && l.lastStart.Before(since) {
			l.finish(repeats)
			*l = loop{}
		}
	}
}

func (l *loop) finish(repeats *Repeats) {
	lasted := max(l.end-l.start, l.total) // pipelined statements overlap
	if l.calls < manyCalls || lasted-l.total > tightPause*time.Duration(l.calls) || !l.query.findsRows() {
		return
	}
	key, burst := RepeatKey{l.query, TightLoop}, Burst{Calls: l.calls, Total: l.total, Route: l.route, Client: l.client}
	switch {
	case l.calls == l.afterRows && l.after != l.query:
		key.Proof, burst.After = OnePerRow, l.after
	case l.calls < manyUnexplainedCalls || lasted > steadyLoad:
		return
	}
	repeat := repeats.note(key, burst)
	repeat.Times++
	repeat.add(l.end, l.beyondOne())
}
