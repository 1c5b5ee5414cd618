// Package live turns the probe's events into statements.
package live

import (
	"time"

	"github.com/sqltime/sqltime/internal/fingerprint"
	"github.com/sqltime/sqltime/internal/ledger"
	"github.com/sqltime/sqltime/internal/probe"
	"github.com/sqltime/sqltime/internal/wire"
)

// tracker follows every connection and thread of the traced processes. It is a probe.Handler and does no I/O.
type tracker struct {
	sink         ledger.Sink
	options      Options
	samplePeriod time.Duration
	processes    *processes
	queries      *fingerprint.Table

	began    time.Duration // when recording did
	wallZero time.Time     // the wall-clock time at which the monotonic clock read zero
	stopping bool
	noLoss   bool     // no event has been lost since the poll before the latest
	toMute   []uint64 // sockets, for the session to pass to the probe
	sides    []ledger.Side

	conns    map[uint64]*conn
	threads  map[uint32]*thread
	releases history[release]
	pool     pool
	embedded map[uint64]*embedded

	// What fell outside any statement since the last flush.
	outsideSamples  map[place]*ledger.Sample
	outsideSyscalls map[place]*ledger.Syscalls

	lastConnection, lastStatement uint64
	unsplit                       int // statements that shared a send with other queries
	encrypted                     int // statements whose text TLS hid
	unfollowed                    int // connections on which the decoder never found a request

	// Reused, so that a statement allocates nothing.
	chunk     wire.Chunk
	statement ledger.Statement
	batch     []batched
}

// thread is a traced thread as of its last read or send.
type thread struct {
	id     uint32
	seq    uint32
	last   reading
	conn   *conn          // the connection that it is working for, if any
	polled probe.WaitKind // what the last poll found it waiting for
	parked reading        // when it went idle with conn unanswered; zero if it has not
}

// reading is a thread's clocks at one instant.
type reading struct {
	at     time.Duration
	clocks probe.Clocks
}

func newTracker(sink ledger.Sink, options Options, processes *processes, now time.Duration) *tracker {
	return &tracker{
		sink: sink, options: options, processes: processes, queries: fingerprint.NewTable(), began: now,
		lastStatement: options.LastStatement, lastConnection: options.LastConnection,
		conns: map[uint64]*conn{}, threads: map[uint32]*thread{}, embedded: map[uint64]*embedded{},
		outsideSamples: map[place]*ledger.Sample{}, outsideSyscalls: map[place]*ledger.Syscalls{},
	}
}

func (t *tracker) thread(id uint32) *thread {
	th := t.threads[id]
	if th == nil {
		th = &thread{id: id}
		t.threads[id] = th
	}
	return th
}

// IO implements probe.Handler.
func (t *tracker) IO(e *probe.IOEvent, data, tail []byte) {
	th := t.thread(e.Header.Tid)
	c := th.conn
	if c == nil || c.socket != e.Socket {
		c = t.conns[e.Socket]
	}
	chunk := &t.chunk
	chunk.Len, chunk.Data, chunk.Tail = int(e.Len)+int(e.Held), data, tail
	chunk.TCPSeq = ledger.Count{N: int64(e.TcpSeq), Known: true}
	follows := c != nil && !c.frozen && !c.muted
	if c == nil || !c.client {
		if e.ThreadSeq != th.seq+1 || !follows {
			// Its clocks have run through work that we did not see.
			th.leave(false)
		}
		th.seq = e.ThreadSeq
	}
	if !follows {
		return
	}
	t.checkSeq(c, e.SocketSeq-1)
	c.seq = e.SocketSeq
	if c.client {
		t.clientIO(c, e, chunk)
		return
	}
	t.setGroup(c, e.Group)
	t.account(c, th, e, chunk)
	t.feed(c, e, chunk, probe.Read)
}

// feed gives a connection's decoder its bytes. requests is the kind of event that carries the client's.
func (t *tracker) feed(c *conn, e *probe.IOEvent, chunk *wire.Chunk, requests probe.Kind) {
	c.stalled = e.Header.Kind == probe.Stall
	switch {
	case e.Header.Kind == probe.Close:
		t.close(c)
		return
	case c.stalled, (e.Decrypted || c.decrypted) && !t.takesAsPlaintext(c, e.Decrypted, chunk):
		return
	case e.Header.Kind == requests:
		c.lastSend, c.requested = 0, true
		if !c.tcp {
			chunk.TCPSeq = c.standInSeq(chunk.Len)
		}
		c.decoder.Request(chunk)
	default:
		c.lastSend = chunk.Len
		if !c.requested && !c.fresh {
			t.noteEarlierStatement(c)
		}
		c.decoder.Reply(chunk)
	}
	t.sendBatch(c)
	if c.decoder.Session().Foreign {
		t.mute(c)
	}
}

// takesAsPlaintext switches a connection to the TLS library's bytes, and then keeps ciphertext from its decoder.
func (t *tracker) takesAsPlaintext(c *conn, decrypted bool, chunk *wire.Chunk) bool {
	const longestAlert = 31
	switch {
	case !c.decrypted:
		c.decrypted = true
		c.decoder.Plaintext()
	case !decrypted && chunk.Len > longestAlert:
		// The uprobes missed this, so the plaintext has a hole.
		t.lose(c)
	}
	return decrypted
}

func (t *tracker) lose(c *conn) {
	c.decoder.Lose()
	t.forgetStatement(c)
	c.connected, c.nextSeq, c.hold = 0, 0, hold{}
}

// showsLoss judges the sequence number in a poll. A poll races with the thread that it looks at, and can come just
// before or after an event that it has or has not counted.
func (t *tracker) showsLoss(polled, seen uint32) bool { return int32(polled-seen) > 0 && !t.noLoss }

// checkSeq drops what is open on a connection if any of its events were lost.
func (t *tracker) checkSeq(c *conn, seq uint32) {
	if seq == c.seq || c.muted {
		return
	}
	c.seq = seq
	t.lose(c)
	if c.thread != nil {
		c.thread.leave(false)
	}
}

// Thread implements probe.Handler.
func (t *tracker) Thread(e *probe.ThreadEvent) {
	th := t.threads[e.Header.Tid]
	if th == nil {
		return
	}
	if e.ThreadSeq != th.seq && (e.Header.Kind != probe.Polled || t.stopping || t.showsLoss(e.ThreadSeq, th.seq)) {
		th.leave(false)
	}
	now := reading{time.Duration(e.Header.At), e.Clocks}
	switch e.Header.Kind {
	case probe.Park:
		// A thread that is woken only to go back to sleep has been idle since it first parked.
		if th.parked.at == 0 || !e.Unparked || cpuBetween(&th.parked, &now) > dispatchTime {
			th.parked = now
		}
	case probe.Exit:
		t.finishWork(th, e, &now)
		delete(t.threads, th.id)
		if p := t.processes.byPID[int(th.id)]; p != nil && !p.target {
			delete(t.processes.byPID, p.PID)
		}
	case probe.Polled:
		th.polled = e.Wait
		if t.stopping {
			t.finishWork(th, e, &now)
		}
	}
}

// finishWork closes the statement that a thread is in, if any, as unfinished.
func (t *tracker) finishWork(th *thread, e *probe.ThreadEvent, now *reading) {
	c := th.conn
	if c == nil {
		return
	}
	t.settle(c)
	if !c.busy() {
		th.leave(false)
		return
	}
	advance(&c.mark, &th.last, now)
	if start := time.Duration(e.WaitStart); e.Wait != probe.Running && e.Wait != probe.WaitCPU {
		c.addWait(unendedWait(e.Wait, start, now.at))
		if c.isLockShaped(e.Wait, e.Futex) {
			c.mayBeLock(span{start, now.at})
		}
	}
	if !t.stopping {
		t.close(c)
		return
	}
	// It ends once every thread has been seen, since another's transaction may be what it waits for.
	c.frozen = true
}

// flush passes on what would otherwise wait for another event that may never come.
func (t *tracker) flush(now time.Duration) {
	for _, c := range t.conns {
		// A client may come back for the rest of a reply at any time.
		if c.lastSend > 0 && now-c.mark.At > settleAfter && !c.client {
			t.settle(c)
		}
	}
	t.flushOutside()
}

// sweep closes the connections that a poll begun at the given time did not find.
func (t *tracker) sweep(pollBegan time.Duration) {
	for _, c := range t.conns {
		if max(c.polled, c.mark.At) < pollBegan {
			t.close(c)
		}
	}
}

// stop ends every statement that is still open.
func (t *tracker) stop(now time.Duration) {
	for _, c := range t.conns {
		t.settle(c)
		if c.busy() && c.thread == nil && !c.frozen && !c.client {
			t.fillGap(c, now)
		}
		if x := c.decoder.Current(); x != nil {
			t.claimUnendedLock(c, &ledger.Statement{Query: t.runningQuery(c, x), Unfinished: true})
		}
	}
	for _, c := range t.conns {
		t.end(c)
	}
	for _, open := range t.embedded {
		t.disown(&open.work)
	}
	t.flushOutside()
}
