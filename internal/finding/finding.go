// Package finding names causes. Each rule is a pure function of a summary, in a file of its own.
package finding

import (
	"cmp"
	"slices"
	"time"

	"github.com/sqltime/sqltime/internal/summary"
)

// Severity says whether a finding needs acting on.
type Severity string

// The severities.
const (
	Problem Severity = "problem"
	Note    Severity = "note"
)

// Finding is one cause of lost time.
type Finding struct {
	ID       string
	Severity Severity
	Queries  []*summary.Query // the worst hit first; none if it is the whole process's
	Cost     time.Duration
	Evidence string
	Fix      string
}

var rules = []func(*summary.Summary) []Finding{
	threadPoolQueue,
	slowClient,
	perRowReads,
	cpuStarved,
	diskWait,
	lockWait,
	nPlusOne,
	storms,
	slowClocksource,
	costlySyscalls,
}

// All applies every rule. Problems come first, the costliest first.
func All(s *summary.Summary) []Finding {
	var findings []Finding
	for _, rule := range rules {
		findings = append(findings, rule(s)...)
	}
	for i := range findings {
		citeServer(s, &findings[i])
	}
	slices.SortStableFunc(findings, func(a, b Finding) int {
		// "problem" sorts after "note".
		return cmp.Or(cmp.Compare(b.Severity, a.Severity), cmp.Compare(b.Cost, a.Cost))
	})
	return findings
}
