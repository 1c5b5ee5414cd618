package finding

import (
	"cmp"
	"time"

	"github.com/sqltime/sqltime/internal/ledger"
	"github.com/sqltime/sqltime/internal/summary"
)

// diskWait reports statements that waited for reads, or for their commits to reach storage.
func diskWait(s *summary.Summary) []Finding {
	f, ok := weighWaits("disk-wait", s, summary.Storage)
	if !ok {
		return nil
	}
	var reads, syncs time.Duration
	var readPath, syncPath string
	waits := waitsOf(&f)
	for _, key := range heaviestFirst(waits) {
		switch key.Reason {
		case ledger.ForRead, ledger.ForIOThread:
			reads, readPath = reads+waits[key], cmp.Or(readPath, key.Path)
		case ledger.ForSync, ledger.ForLogThread:
			syncs, syncPath = syncs+waits[key], cmp.Or(syncPath, key.Path)
		}
	}
	const (
		readFix = "Give the server's cache room for the data in use (innodb_buffer_pool_size, shared_buffers), or read less with " +
			"an index. Just after a restart, it passes as the cache fills."
		syncFix = "Commit less often, with many rows in each transaction, or put the log on faster storage. " +
			"innodb_flush_log_at_trx_commit=2, or synchronous_commit=off in PostgreSQL, ends the wait, but can lose the last second of " +
			"commits if the host crashes."
	)
	f.Evidence = waited(&f, summary.Storage, "for storage")
	switch {
	case (reads+syncs)*4 < f.Cost:
		// Waits under a millisecond have no rows, so nothing says what they were for.
		f.Fix = "If the query reads: " + readFix + " If it writes: " + syncFix
	case reads > syncs:
		f.Evidence += " Most of it was for reads" + naming(" of ", readPath) + "."
		f.Fix = readFix
	default:
		f.Evidence += " Most of it was for writes to be synced" + naming(" to ", syncPath) + "."
		f.Fix = syncFix
	}
	if f.Queries[0].Side == ledger.EmbeddedSide {
		f.Fix = "Write many rows in each transaction, use PRAGMA journal_mode=WAL, or read less with an index."
	}
	return []Finding{f}
}

func naming(preposition, path string) string {
	if path == "" {
		return ""
	}
	return preposition + path
}
