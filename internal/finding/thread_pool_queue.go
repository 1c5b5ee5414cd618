package finding

import (
	"fmt"
	"time"

	"github.com/sqltime/sqltime/internal/ledger"
	"github.com/sqltime/sqltime/internal/summary"
	"github.com/sqltime/sqltime/internal/unit"
)

// mostly is how much of their time the holders must have waited for a CPU, or for storage, for that to be the cause.
// Two busy threads on one core reach a half by themselves.
const mostly = 0.6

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
	f.Evidence = waited(&f, summary.PoolQueue, "for a pool thread") + " The server's own timers leave that out. " + holders(s, held)

	switch state := holdersState(s, held); {
	case state[ledger.Runqueue] > mostly, len(held) == 0 && s.All.Cost(summary.NoCPU).Time > f.Cost:
		f.Severity = Note
		f.Evidence += " The threads were slow because they had no CPU, not because they were too few."
		f.Fix = "See cpu-starved. More threads would not help."
	case state[ledger.Disk] > mostly:
		// A query that only queues behind its own disk waits has one problem, not two.
		if q := f.Queries[0]; q.Cost(summary.Storage).Time > q.Cost(summary.PoolQueue).Time {
			f.Severity = Note
		}
		f.Evidence += " Those were waiting for storage."
		f.Fix = "Shorten those waits: see disk-wait. To let other statements pass them, raise thread_pool_size."
	case state[ledger.Runqueue]+state[ledger.CPU] > 0.5:
		f.Fix = "Speed up those queries or move them to a replica. To let others pass them, raise thread_pool_size " +
			"or lower thread_pool_stall_limit, with thread_pool_max_threads high enough to add a thread."
	default:
		f.Fix = "Raise thread_pool_max_threads, so that the pool can replace threads that wait. If it is not at " +
			"that limit, raise thread_pool_size or lower thread_pool_stall_limit. Or shorten what holds the threads."
	}
	return []Finding{f}
}

func holders(s *summary.Summary, held map[ledger.Query]time.Duration) string {
	if s.Grouped {
		return "Only the host's own recording says what held the threads."
	}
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

// holdersState returns how the held time divides among the parts, going by each holder's own ledger.
func holdersState(s *summary.Summary, held map[ledger.Query]time.Duration) (shares [ledger.NumParts]float64) {
	var known float64
	for _, q := range s.Queries {
		weight, working := float64(held[q.Query]), float64(q.Total-q.Parts[ledger.Queue])
		if weight > 0 && working > 0 {
			known += weight
			for part, d := range q.Parts {
				shares[part] += weight * float64(d) / working
			}
		}
	}
	for part := range shares {
		shares[part] /= max(known, 1)
	}
	return shares
}
