package render

import (
	"cmp"
	"fmt"

	"github.com/sqltime/sqltime/internal/ledger"
	"github.com/sqltime/sqltime/internal/summary"
	"github.com/sqltime/sqltime/internal/unit"
)

type (
	// jsonRequests is embedded in the JSON report.
	jsonRequests struct {
		Requests        []jsonRequest `json:"requests"`
		RequestsOmitted int64         `json:"requests_omitted"`
		Routes          []jsonRoute   `json:"routes"`
	}
	jsonRequest struct {
		ID           string    `json:"id"`
		Route        *string   `json:"route"`
		ClientOnly   bool      `json:"client_only"`
		Statements   int64     `json:"statements"`
		TotalSeconds float64   `json:"total_seconds"`
		Parts        jsonParts `json:"parts"`
	}
	jsonRoute struct {
		Route        *string      `json:"route"`
		ClientOnly   bool         `json:"client_only"`
		Requests     int64        `json:"requests"`
		Statements   int64        `json:"statements"`
		TotalSeconds float64      `json:"total_seconds"`
		P50Seconds   *float64     `json:"p50_seconds"`
		P95Seconds   *float64     `json:"p95_seconds"`
		P99Seconds   *float64     `json:"p99_seconds"`
		MaxSeconds   *float64     `json:"max_seconds"`
		Slowest      *jsonSlowest `json:"slowest"`
	}
	jsonSlowest struct {
		Requests     int64     `json:"requests"`
		TotalSeconds float64   `json:"total_seconds"`
		Parts        jsonParts `json:"parts"`
		Query        string    `json:"query"`
		QuerySeconds float64   `json:"query_seconds"`
	}
)

func requestsJSON(s *summary.Summary) jsonRequests {
	r := &s.Requests
	return jsonRequests{each(r.Costliest, requestJSON), r.Count - int64(len(r.Costliest)), each(r.Routes, routeJSON)}
}

func requestJSON(r summary.Request) jsonRequest {
	return jsonRequest{r.ID, known(r.Route, r.Route != ""), r.OnClient, r.Statements, r.Total.Seconds(), partsJSON(&r.Parts, r.Measured)}
}

func routeJSON(r *summary.Route) jsonRoute {
	p50, p95, p99 := r.Latency.Percentiles()
	some := r.Requests > 0
	route := jsonRoute{
		Route: known(r.Name, r.Name != ""), ClientOnly: r.OnClient, Requests: r.Requests, Statements: r.Statements,
		TotalSeconds: r.Total.Seconds(), P50Seconds: seconds(p50, some), P95Seconds: seconds(p95, some),
		P99Seconds: seconds(p99, some), MaxSeconds: seconds(r.Latency.Max, some),
	}
	if some {
		s := r.Slowest()
		route.Slowest = &jsonSlowest{s.Requests, s.Total.Seconds(), partsJSON(&s.Parts, s.Measured), s.Query.ID, s.InQuery.Seconds()}
	}
	return route
}

func partsJSON(parts *ledger.Parts, measured ledger.PartSet) jsonParts {
	part := func(p ledger.Part) *float64 { return seconds(parts[p], measured.Has(p)) }
	return jsonParts{
		part(ledger.Queue), part(ledger.CPU), part(ledger.Runqueue), part(ledger.Disk), part(ledger.Blocked),
		part(ledger.Client), part(ledger.Network), part(ledger.Remote), part(ledger.Unexplained),
	}
}

func (p *page) requests(s *summary.Summary, top int) {
	r := &s.Requests
	shown := r.Routes
	if len(shown) == 0 {
		return
	}
	if top > 0 {
		shown = shown[:min(top, len(shown))]
	}
	p.line("")
	p.line("Database time per request, by route")
	p.line("%s", p.paint(faint, fmt.Sprintf(queryRow, "total", "requests", "p50", "p95", "p99", "max", "the slowest 1%")))
	for _, route := range shown {
		p.route(route)
	}
	if hidden := len(r.Routes) - len(shown); hidden > 0 {
		p.line("%s", p.paint(faint, "and "+unit.Count(int64(hidden), "more route", "more routes")+"; --top 0 lists all"))
	}
	if r.Count == 0 {
		return
	}
	worst := r.Costliest[0]
	text := fmt.Sprintf("The costliest request, `%s`, took %s in %s.",
		worst.ID, unit.Duration(worst.Total), unit.Count(worst.Statements, "statement", "statements"))
	if listed := int64(len(r.Costliest)); listed < r.Count {
		text += fmt.Sprintf(" The JSON report lists the costliest %s of %s.", unit.Number(listed), unit.Number(r.Count))
	}
	p.paragraph(plain, "", text)
}

func (p *page) route(r *summary.Route) {
	remark := "  [" + unit.Count(r.Statements, "statement", "statements") + "]"
	if r.OnClient {
		remark += " [client]"
	}
	p.line("%s%s", p.paint(bold, clip(cmp.Or(r.Name, "(no route)"), width-len(remark))), p.paint(faint, remark))
	if r.Requests == 0 {
		p.line(queryRow, unit.Duration(r.Total), "-", "-", "-", "-", "-", "no request ids")
		return
	}
	p50, p95, p99 := r.Latency.Percentiles()
	slowest := r.Slowest()
	p.line(queryRow, unit.Duration(r.Total), calls(r.Requests), unit.Duration(p50), unit.Duration(p95),
		unit.Duration(p99), unit.Duration(r.Latency.Max), p.parts(&slowest.Totals, width-53))
	p.line("%s", clip("  the slowest spent "+unit.Percent(slowest.InQuery, slowest.Total)+" in "+slowest.Query.SQL, width))
}
