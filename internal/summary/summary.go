// Package summary adds statements up by query, in memory that does not grow with their number.
package summary

import (
	"cmp"
	"slices"
	"time"

	"github.com/sqltime/sqltime/internal/ledger"
)

// MostQueries is how many queries get a row of their own. Later ones share one, so that totals stay right.
const MostQueries = 25_000

// mostSQLBytes does the same where queries are very long.
const mostSQLBytes = 24 << 20

// Summary is all that findings and reports are computed from.
type Summary struct {
	Facts      ledger.Facts
	Executions *Query   // all statements together, without logins, prepares and pings
	All        *Query   // all statements together, with them
	Queries    []*Query // by total time
	Profile    Profile  // of the traced processes, inside statements or not
	Requests   Requests
	Outside    Profile  // of the traced processes, outside any statement
	Grouped    bool     // its statements came added up, and so without their waits and samples
	Timeline   Timeline // only from a detailed Builder
}

// Duration is how long the input lasted, or 0 if that is unknown.
func (s *Summary) Duration() time.Duration {
	return max(s.Facts.Ended.Round(0).Sub(s.Facts.Started)-s.Facts.Stepped, 0)
}

// TotalTime is that of all statements, or for strace's output, of all syscalls. It is unknown if strace gave none.
func (s *Summary) TotalTime() (time.Duration, bool) {
	total := s.Executions.Total
	if s.Facts.Strace == nil || s.Executions.Calls > 0 {
		return total, true
	}
	for _, call := range s.Profile.Syscalls() {
		total += call.Counted.Time
	}
	return total, s.Facts.Strace.Timed
}

// HasServer reports whether any statement was seen on a server.
func (s *Summary) HasServer() bool {
	return slices.ContainsFunc(s.Queries, func(q *Query) bool { return q.Side == ledger.ServerSide || q.Side == ledger.BothSides })
}

// Builder is a ledger.Sink that makes a Summary.
type Builder struct {
	summary  Summary
	queries  map[queryKey]*Query
	folded   bool
	sqlBytes int
	detailed bool
	seen     int64

	// The row of the latest statement, which the next one often shares.
	lastKey *ledger.Query
	last    *Query
}

type queryKey struct {
	id     string
	client bool // a client's statements that were not joined to a server's have other parts, and may be the same ones
}

// NewBuilder returns an empty Builder.
func NewBuilder() *Builder {
	return &Builder{summary: Summary{Executions: &Query{}, All: &Query{}}, queries: map[queryKey]*Query{}}
}

// NewDetailedBuilder returns a Builder that also keeps a timeline, and each query's Detail.
func NewDetailedBuilder() *Builder {
	b := NewBuilder()
	b.detailed = true
	return b
}

// Statement implements ledger.Sink.
func (b *Builder) Statement(s *ledger.Statement) {
	q := b.row(s.Query, s.Side == ledger.ClientSide)
	if q == nil {
		q = b.newRow(s)
	}
	q.addTotals(s)
	if q.Latency.add(s.Total, s.Calls()); s.Group != nil {
		q.Latency.Max, b.summary.Grouped = max(q.Latency.Max, s.Group.Longest), true
	}
	if b.detailed {
		q.Detail.add(s)
		b.summary.Timeline.add(s)
		b.seen += s.Calls()
	}
	b.summary.Requests.add(s, q)
	if s.Side == ledger.BothSides {
		q.Side = s.Side
	}
	if s.Total >= countsFrom {
		q.addCosts(s)
		b.summary.All.addCosts(s)
	}
}

func (b *Builder) row(query *ledger.Query, client bool) *Query {
	if query != b.lastKey || b.last == nil || client != (b.last.Side == ledger.ClientSide) {
		b.lastKey, b.last = query, b.queries[queryKey{id: query.ID, client: client}]
	}
	return b.last
}

func (b *Builder) newRow(s *ledger.Statement) *Query {
	key, query := queryKey{id: s.Query.ID, client: s.Side == ledger.ClientSide}, s.Query
	if len(b.queries) >= MostQueries || b.sqlBytes >= mostSQLBytes {
		b.folded = true
		query = ledger.OtherQueries(s.Kind)
		key = queryKey{id: query.ID}
		if q := b.queries[key]; q != nil {
			return q
		}
	}
	q := &Query{Query: *query, Kind: s.Kind, Side: s.Side}
	if b.detailed {
		q.Detail = &Detail{FirstAt: b.seen}
	}
	b.queries[key], b.sqlBytes = q, b.sqlBytes+len(q.SQL)
	return q
}

// Wait implements ledger.Sink.
func (b *Builder) Wait(w *ledger.Wait) {
	if q := b.row(w.Query, false); q != nil {
		q.addWait(w)
	}
}

// Sample implements ledger.Sink.
func (b *Builder) Sample(s *ledger.Sample) {
	b.summary.Profile.add(s)
	if p := b.profileOf(s.Query); p != nil {
		p.add(s)
	}
}

// Syscalls implements ledger.Sink.
func (b *Builder) Syscalls(s *ledger.Syscalls) {
	b.summary.Profile.count(s)
	if p := b.profileOf(s.Query); p != nil {
		p.count(s)
	}
}

func (b *Builder) profileOf(query *ledger.Query) *Profile {
	if query == nil {
		return &b.summary.Outside
	}
	if q := b.row(query, false); q != nil {
		return &q.Profile
	}
	return nil
}

// Connection implements ledger.Sink.
func (b *Builder) Connection(*ledger.Connection) {}

// Statements is how many have been added so far.
func (b *Builder) Statements() int64 {
	var n int64
	for _, q := range b.queries {
		if q.Kind == ledger.Execution {
			n += q.Calls
		}
	}
	return n
}

// Finish returns the summary. The Builder must not be used afterwards.
func (b *Builder) Finish(facts ledger.Facts) *Summary {
	s := &b.summary
	s.Facts = facts
	for _, q := range b.queries {
		s.Queries = append(s.Queries, q)
		s.All.merge(&q.Totals)
		if q.Kind == ledger.Execution {
			s.Executions.merge(&q.Totals)
		}
	}
	slices.SortFunc(s.Queries, func(a, b *Query) int {
		return cmp.Or(cmp.Compare(b.Total, a.Total), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Side, b.Side))
	})
	s.Requests.finish()
	s.matchServerFigures()
	if b.folded {
		s.Facts.Warnings = append(slices.Clip(facts.Warnings),
			"there were more than 25,000 different queries, or 24 MB of their text; those that came later share one row")
	}
	return s
}
