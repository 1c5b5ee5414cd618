package live

import (
	"time"

	"github.com/sqltime/sqltime/internal/ledger"
	"github.com/sqltime/sqltime/internal/probe"
)

const (
	// longWait is the shortest wait that gets a row of its own.
	longWait = time.Millisecond
	// mostWaits bounds a statement's rows. Past it, a wait is added to the last one of its kind.
	mostWaits = 64
)

// Wait implements probe.Handler.
func (t *tracker) Wait(e *probe.WaitEvent, path string) {
	start, end := time.Duration(e.Start), time.Duration(e.Header.At)
	if e.Wait == probe.WaitSync {
		t.pool.syncs.add(span{start, end})
	}
	th := t.threads[e.Header.Tid]
	if th == nil || th.conn == nil || end-start < longWait || !th.conn.busy() {
		return
	}
	if idle := th.parked.at >= start && e.WakerTid != 0; idle {
		return
	}
	w := unendedWait(e.Wait, start, end)
	w.Path, w.Waker = path, int(e.WakerTid)
	switch through := time.Duration(e.ThroughOthers); {
	case through > w.Length/2:
		w.Start, w.Length, w.Part, w.Reason = end-through, through, ledger.Disk, ledger.ForIOThread
		if e.ThroughSync {
			w.Reason = ledger.ForLogThread
		}
		th.conn.dropWait(start)
	case e.WakerTid != 0:
		w.Length, w.Reason = w.Length-through, ledger.ForThread
	case e.Wait == probe.WaitFutex || e.Wait == probe.WaitPoll:
		w.Reason = ledger.ForTimer
	}
	th.conn.addWait(w)
}

// unendedWait describes a wait by what its start showed.
func unendedWait(kind probe.WaitKind, start, end time.Duration) ledger.Wait {
	w := ledger.Wait{Start: start, Length: end - start, Part: ledger.Blocked, Reason: ledger.ForOther}
	switch kind {
	case probe.WaitClientRead:
		w.Part, w.Reason = ledger.Client, ledger.ForClientRead
	case probe.WaitClientWrite:
		w.Part, w.Reason = ledger.Client, ledger.ForClientWrite
	case probe.WaitRead:
		w.Part, w.Reason = ledger.Disk, ledger.ForRead
	case probe.WaitSync:
		w.Part, w.Reason = ledger.Disk, ledger.ForSync
	case probe.WaitSleep:
		w.Reason = ledger.ForTimer
	}
	return w
}

// dropWait removes the last wait if it began at start. A wait that time-outs break up is reported again, from
// its start, after each of them.
func (c *conn) dropWait(start time.Duration) {
	if n := len(c.waits); n > 0 && c.waits[n-1].Start == start {
		c.waits = c.waits[:n-1]
	}
}

func (c *conn) addWait(w ledger.Wait) {
	c.dropWait(w.Start)
	if len(c.waits) < mostWaits {
		c.waits = append(c.waits, w)
		return
	}
	for i := len(c.waits) - 1; i >= 0; i-- {
		if old := &c.waits[i]; old.Reason == w.Reason && old.Path == w.Path {
			old.Length += w.Length
			return
		}
	}
	if len(c.waits) < 2*mostWaits {
		c.waits = append(c.waits, w)
	}
}
