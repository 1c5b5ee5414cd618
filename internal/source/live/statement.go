package live

import (
	"time"

	"github.com/sqltime/sqltime/internal/fingerprint"
	"github.com/sqltime/sqltime/internal/ledger"
	"github.com/sqltime/sqltime/internal/wire"
)

const (
	labelEarlier = "(a statement that began before the recording)"
	labelUnread  = "(a request that the server had not read yet)"
)

// emit turns a finished exchange into a statement.
func (t *tracker) emit(c *conn, x *wire.Exchange) {
	end := &x.End
	if x.Unfinished {
		end = &c.mark
	}
	s := &t.statement
	*s = ledger.Statement{
		Kind: x.Kind, Side: ledger.ServerSide, TCPSeq: x.TCPSeq, Measured: ledger.ServerParts,
		Monotonic: x.Arrived.At, Total: end.At - x.Arrived.At, Parts: end.Parts,
		RowsSent: x.Rows, BytesSent: ledger.Counted(x.ReplyBytes), ErrorCode: x.ErrorCode,
		Unfinished: x.Unfinished, Cut: x.Cut || x.ParamsCut,
	}

	// A pipelined statement's own work starts where the one before it ended.
	from := &x.Arrived
	if c.lastEnd.At > x.Read.At {
		from = &c.lastEnd
	}
	s.Parts.Sub(&from.Parts)
	s.Parts[ledger.Queue] += from.At - x.Arrived.At
	s.OwnQueue = min(max(c.lastEnd.At-x.Arrived.At, 0), s.Parts[ledger.Queue])
	s.Throttled = min(max(end.Throttled-from.Throttled, 0), s.Parts[ledger.Runqueue])
	if t.processes.countsReads {
		s.ReadCalls = ledger.Counted(end.Reads - from.Reads)
		s.ReadBytes = ledger.Counted(end.ReadBytes - from.ReadBytes)
	}
	working := span{max(x.Read.At, c.lastEnd.At), end.At}
	c.lastEnd = *end

	// A health check or a port scan connects and leaves. A client that gave up waiting for its login is news.
	if x.Kind == ledger.Login && x.Unfinished && s.Parts[ledger.Queue] < stall {
		c.forgetStatement()
		return
	}
	s.Query = t.queryOf(x)
	if t.keepLiterals && !fingerprint.HoldsPassword(x.Text, len(x.Params) > 0) {
		s.Text, s.Params = string(x.Text), x.Params
	}
	if c.process.pooled {
		t.pool.noteBusy(busyTime{working, s.Query, c.group})
	}
	t.send(c, s)
}

// send passes on a statement with its waits and samples.
func (t *tracker) send(c *conn, s *ledger.Statement) {
	t.lastStatement++
	s.ID, s.Start, s.Connection = t.lastStatement, t.wallZero.Add(s.Monotonic), c.describe()
	c.answered = true
	t.sink.Statement(s)
	for i := range c.waits {
		if w := &c.waits[i]; w.Start >= s.Monotonic && w.Start < s.End() {
			w.Statement, w.Query = s.ID, s.Query
			t.sink.Wait(w)
		}
	}
	for i := range c.samples {
		sample := &c.samples[i]
		sample.Statement, sample.Query = s.ID, s.Query
		t.sink.Sample(sample)
	}
	c.forgetStatement()
}

func (t *tracker) queryOf(x *wire.Exchange) *ledger.Query {
	return x.Query(t.queries, fingerprint.MySQL)
}

// reportUnread keeps a request or a login that is still waiting for a thread when recording stops.
func (t *tracker) reportUnread(c *conn, arrived, now time.Duration) {
	kind, query := ledger.Execution, t.queries.Label(labelUnread)
	if c.connected != 0 {
		arrived, kind = c.connected, ledger.Login
		query = t.queryOf(&wire.Exchange{Kind: kind})
	}
	c.settle()
	// Every busy server has requests that came a moment ago.
	if arrived == 0 || now-arrived < stall || c.busy() || c.decoder.Session().Foreign || !c.process.servesSQLOn(c.info.Server) {
		return
	}
	c.forgetStatement()
	if c.process.pooled {
		t.notePoolWait(c, arrived, now-arrived)
	}
	s := ledger.Statement{
		Kind: kind, Side: ledger.ServerSide, Query: query, Monotonic: arrived, Total: now - arrived,
		Measured: ledger.ServerParts, Unfinished: true,
	}
	s.Parts[ledger.Queue] = s.Total
	t.send(c, &s)
	t.end(c)
}
