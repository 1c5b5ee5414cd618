package summary

import (
	"time"

	"github.com/sqltime/sqltime/internal/ledger"
)

// Snapshot returns the summary so far, without requests and routes. It shares memory with the Builder, and is
// valid only until the next call to that.
func (b *Builder) Snapshot(facts ledger.Facts) *Summary {
	requests := &b.summary.Requests
	requests.loops.endBefore(facts.Ended.Add(-time.Second/2), &requests.Repeats)
	all, finished := *b.summary.All, *b
	finished.summary.All, finished.summary.Executions = &all, &Query{}
	finished.summary.Requests = Requests{Repeats: requests.Repeats}
	return finished.Finish(facts)
}
