//go:build e2e

package e2e

import (
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/sqltime/sqltime/e2e/lab"
)

const traceID, parentID = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"

// sendTraced sends four statements, of which the sampled one and the slow one should get spans.
func sendTraced(t *testing.T, s *lab.Server) {
	tag := " /*traceparent='00-" + traceID + "-" + parentID
	do(t, connect(t, s, lab.TCP), lab.PoolVictim+tag+"-01',route='%FF%0A'*/", lab.PoolVictim+tag+"-00'*/", lab.PoolVictim, "DO SLEEP(0.6)")
}

func TestSpansOutlastAStalledReceiver(t *testing.T) {
	var mu sync.Mutex
	var spans []*tracepb.Span
	var about string
	stall := make(chan struct{})
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		select {
		case <-stall:
		case <-r.Context().Done():
			return
		}
		var request collectorpb.ExportTraceServiceRequest
		if _, password, _ := r.BasicAuth(); password != "hunter2" || r.URL.Path != "/v1/traces" || r.Header.Get("X-Team") != "dba" || proto.Unmarshal(body, &request) != nil {
			t.Errorf("a bad request: %v", r)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		spans, about = append(spans, request.ResourceSpans[0].ScopeSpans[0].Spans...), request.ResourceSpans[0].Resource.String()
	}))
	t.Cleanup(receiver.Close)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", strings.Replace(receiver.URL, "//", "//u:hunter2@", 1))
	t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-team=dba")
	t.Setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "1000")
	t.Setenv("OTEL_SERVICE_NAME", "orders-db")
	s := startWithJobs(t, lab.MariaDB)
	a := startAgent(t, s.PID, "--otlp-slow", "500ms")
	sendTraced(t, s)
	eventually(t, "a failure", func() bool { return a.metric(t, "sqltime_export_failures_total.*") > 0 })
	a.awaitStatements(t, 4)
	a.Kill()
	close(stall)
	again := startAgentIn(t, a.dir, s.PID, "--otlp-slow", "500ms")
	eventually(t, "the spans", func() bool { return again.metric(t, "sqltime_export_sent_total.*") >= 1 })
	check(t, again.Interrupt())

	mu.Lock()
	defer mu.Unlock()
	if len(spans) != 2 || hex.EncodeToString(spans[0].TraceId) != traceID || hex.EncodeToString(spans[0].ParentSpanId) != parentID ||
		len(spans[1].ParentSpanId) > 0 || strings.Contains(a.Stderr(), "hunter2") {
		t.Fatal(spans, a.Stderr())
	}
	contains(t, spans[0].String()+about, "SELECT jobs", "mariadb", "select c2 from jobs where c1 = ?", "db.namespace", "sqltime.part.queue", "orders-db")
}
