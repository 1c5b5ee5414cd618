package finding

import (
	"fmt"
	"time"

	"github.com/sqltime/sqltime/internal/ledger"
	"github.com/sqltime/sqltime/internal/summary"
	"github.com/sqltime/sqltime/internal/unit"
)

// starvedShare is how much of their time the holders must have spent without a CPU for that to be the cause.
// Two busy threads on one core reach a half by themselves.
const starvedShare = 0.6

// threadPoolQueue reports requests that lay in their sockets while the pool's threads were taken.
// The server's timers start when a thread reads the request, so they show none of this.
func threadPoolQueue(s *summary.Summary) []Finding {
	f, ok := weighWaits("thread-pool-queue", s, summary.PoolQueue)
	if !ok {
		return nil
	}
	held := map[ledger.Query]time.Duration{}
	for _, q := range f.Queries {
		for holder, d := range q.Holders {
			held[holder] += d
		}
	}
	f.Evidence = waited(&f, summary.PoolQueue, "for a pool thread") + " The server's own timers leave that out. " + holders(held)

	switch noCPU, onCPU := holdersState(s, held); {
	case noCPU > starvedShare, len(held) == 0 && s.All.Cost(summary.NoCPU).Time > f.Cost:
		f.Severity = Note
		f.Evidence += " The threads were slow because they had no CPU, not because they were too few."
		f.Fix = "See cpu-starved. More threads would not help."
	case noCPU+onCPU > 0.5:
		f.Fix = "Speed up those queries or move them to a replica. To let others pass them, raise thread_pool_size " +
			"or lower thread_pool_stall_limit, with thread_pool_max_threads high enough to add a thread."
	default:
		f.Fix = "Raise thread_pool_max_threads, so that the pool can replace threads that wait. If it is not at " +
			"that limit, raise thread_pool_size or lower thread_pool_stall_limit. Or shorten what holds the threads."
	}
	return []Finding{f}
}

func holders(held map[ledger.Query]time.Duration) string {
	if len(held) == 0 {
		return "No statement in this recording held the threads, so what did began before it."
	}
	var all time.Duration
	for _, d := range held {
		all += d
	}
	var named []string
	for i, q := range heaviestFirst(held) {
		if i == 4 || i > 0 && held[q]*20 < all {
			break
		}
		named = append(named, fmt.Sprintf("%s (%s)", quote(q.SQL), unit.Percent(held[q], all)))
	}
	return "Meanwhile the threads were held by " + list(named) + "."
}

// holdersState returns the shares of the held time that the holders spent waiting for a CPU, and on one.
func holdersState(s *summary.Summary, held map[ledger.Query]time.Duration) (noCPU, onCPU float64) {
	var known float64
	for _, q := range s.Queries {
		weight, working := float64(held[q.Query]), float64(q.Total-q.Parts[ledger.Queue])
		if weight > 0 && working > 0 {
			known += weight
			noCPU += weight * float64(q.Parts[ledger.Runqueue]) / working
			onCPU += weight * float64(q.Parts[ledger.CPU]) / working
		}
	}
	if known == 0 {
		return 0, 0
	}
	return noCPU / known, onCPU / known
}
