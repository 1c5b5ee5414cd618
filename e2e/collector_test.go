//go:build e2e && full

package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/sqltime/sqltime/e2e/lab"
)

func TestACollectorGetsSpansWithTheirParent(t *testing.T) {
	s := startWithJobs(t, lab.MariaDB)
	for _, scheme := range []string{"http", "grpc"} {
		collector := must(bench.StartCollector())(t)
		t.Cleanup(collector.Kill)
		a := startAgent(t, s.PID, "--otlp", scheme+"://"+map[string]string{"http": collector.HTTP, "grpc": collector.Other}[scheme])
		sendTraced(t, s)
		check(t, a.Interrupt())
		child := regexp.MustCompile(`Trace ID +: ` + traceID + `\s+Parent ID +: ` + parentID + `\s+ID +: \w{16}\s+Name +: SELECT jobs`)
		eventually(t, "the spans", func() bool {
			return child.MatchString(collector.Log()) && strings.Contains(collector.Log(), "do sleep(?)")
		})
	}
}
