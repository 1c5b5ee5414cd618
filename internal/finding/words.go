package finding

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sqltime/sqltime/internal/summary"
	"github.com/sqltime/sqltime/internal/unit"
)

const longestQuote = 120

// quote sets a query's text off from the sentence around it.
func quote(sql string) string {
	if runes := []rune(sql); len(runes) > longestQuote {
		sql = strings.TrimSpace(string(runes[:longestQuote])) + " ..."
	}
	return "`" + sql + "`"
}

// waited says how a cause hit a finding's worst query, where what is as in "for a CPU".
func waited(f *Finding, cause summary.Cause, what string) string {
	q := f.Queries[0]
	c := q.Cost(cause)
	var text string
	switch {
	case q.Calls == 1 && q.Unfinished == 1:
		text = fmt.Sprintf("%s was unfinished after %s, and had waited %s %s.",
			quote(q.SQL), unit.Duration(c.WorstTotal), unit.Duration(c.Worst), what)
	case q.Calls == 1:
		text = fmt.Sprintf("%s took %s, and waited %s of that %s.",
			quote(q.SQL), unit.Duration(c.WorstTotal), unit.Duration(c.Worst), what)
	default:
		text = fmt.Sprintf("%s waited %s %s in %s of its %s calls; at worst, %s out of %s.",
			quote(q.SQL), unit.Duration(c.Time), what, unit.Number(c.Statements), unit.Number(q.Calls),
			unit.Duration(c.Worst), unit.Duration(c.WorstTotal))
	}
	return text + alsoHit(f)
}

func alsoHit(f *Finding) string {
	if len(f.Queries) < 2 {
		return ""
	}
	return fmt.Sprintf(" It hit %s too.", unit.Count(int64(len(f.Queries)-1), "other query", "other queries"))
}

// list joins items as a sentence does.
func list(items []string) string {
	if n := len(items); n > 1 {
		return strings.Join(items[:n-1], ", ") + " and " + items[n-1]
	}
	return strings.Join(items, "")
}

// heaviestFirst returns a map's keys by falling weight. Ties go by name, so that a report never varies.
func heaviestFirst[K comparable](weights map[K]time.Duration) []K {
	return slices.SortedFunc(maps.Keys(weights), func(a, b K) int {
		if order := cmp.Compare(weights[b], weights[a]); order != 0 {
			return order
		}
		return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b))
	})
}

// waitsOf adds up the long waits of a finding's queries.
func waitsOf(f *Finding) map[summary.WaitKey]time.Duration {
	waits := map[summary.WaitKey]time.Duration{}
	for _, q := range f.Queries {
		for key, d := range q.Waits {
			waits[key] += d
		}
	}
	return waits
}
