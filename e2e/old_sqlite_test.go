//go:build e2e && full

package e2e

import (
	"testing"

	"github.com/sqltime/sqltime/e2e/lab"
)

func TestStrftimeOnOldSQLite(t *testing.T) {
	_, database := cacheOf(t, 2_000_000) // for enough samples: the reads are a few percent of the time
	program := compile(t, "cache", lab.ToolsDir()+"/sqlite-3.7.17/sqlite3.o")
	report, _ := run(t, program, database, perRowStrftime)
	report.counts(t, 1)
	if f := report.finding("clock-storm"); f == nil || f.Queries[0] != report.query(t, "select id from entries").ID {
		t.Errorf("%+v", f)
	}
	if report, _ := run(t, program, database, lab.ClockBound); report.finding("clock-storm") != nil {
		t.Error("the fixed query has a clock storm")
	}
}
