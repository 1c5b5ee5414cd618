package finding

import (
	"fmt"
	"time"

	"github.com/sqltime/sqltime/internal/ledger"
	"github.com/sqltime/sqltime/internal/summary"
	"github.com/sqltime/sqltime/internal/unit"
)

// lockWait reports statements that waited for another connection's row, table or metadata lock.
func lockWait(s *summary.Summary) []Finding {
	f, ok := weighWaits("lock-wait", s, summary.Lock)
	if !ok {
		return nil
	}
	f.Evidence = waited(&f, summary.Lock, "for a lock")

	blamed, worst := map[summary.BlockerKey]time.Duration{}, map[summary.BlockerKey]*summary.Blocked{}
	var named, all time.Duration
	for _, q := range f.Queries {
		all += q.Waits[summary.WaitKey{Reason: ledger.ForLock}]
		for key, b := range q.Blockers {
			blamed[key] += b.Time
			named += b.Time
			if worst[key] == nil || b.Longest > worst[key].Longest {
				worst[key] = b
			}
		}
	}
	if named == 0 {
		f.Evidence += " The holder is unknown: no one connection can be named for certain."
		f.Fix = "While it happens, ask the server who holds the lock (sys.innodb_lock_waits, pg_blocking_pids), " +
			"and shorten that transaction."
		return []Finding{f}
	}
	keys := heaviestFirst(blamed)
	top := worst[keys[0]].Blocker
	f.Evidence += " " + holder(top)
	if len(keys) > 1 || named*20 < all*19 {
		f.Evidence += fmt.Sprintf(" Holders with that last statement caused %s of the waiting.", unit.Percent(blamed[keys[0]], max(all, named)))
	}
	if len(keys) > 1 && keys[1].SQL != "" {
		f.Evidence += fmt.Sprintf(" Next came %s.", quote(keys[1].SQL))
	}
	if named*20 < all*19 {
		f.Evidence += fmt.Sprintf(" For %s of it the holder is unknown.", unit.Percent(all-named, all))
	}
	f.Fix = "Shorten the holder's transaction: speed up its statements, take the lock last, or change fewer rows at a time."
	if top.Idle*2 > worst[keys[0]].Longest {
		f.Fix = "Make the holder commit before it does other work. As a guard, set idle_transaction_timeout (MariaDB), " +
			"wait_timeout (MySQL) or idle_in_transaction_session_timeout (PostgreSQL)."
	}
	return []Finding{f}
}

func holder(b *ledger.Blocker) string {
	c := b.Connection
	text := "The holder was a connection"
	if c.ServerID.Known {
		text = fmt.Sprintf("The holder was connection %d", c.ServerID.N)
	}
	text += " from " + c.Client
	if c.User != "" {
		text += ", user " + c.User
	} else {
		text += " (its login was not seen, so its user is unknown)"
	}
	if b.Line > 0 {
		text += ", at the head of a line with " + unit.Count(int64(b.Line), "other waiter", "other waiters") + " between"
	}
	if b.Query != nil {
		text += ". Its last statement before the wait was " + quote(b.Query.SQL)
	} else {
		text += ". Its last statement before the wait was not seen"
	}
	if b.Idle >= time.Millisecond {
		text += ", and it sat idle in its transaction for " + unit.Duration(b.Idle)
	}
	return text + "."
}
