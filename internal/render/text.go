package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/sqltime/sqltime/internal/finding"
	"github.com/sqltime/sqltime/internal/ledger"
	"github.com/sqltime/sqltime/internal/summary"
	"github.com/sqltime/sqltime/internal/unit"
)

// TextOptions shape the text report.
type TextOptions struct {
	Color bool
	Top   int // how many queries to list; 0 for all
}

// Text writes the report for people, in 80 columns, with the answer first.
func Text(w io.Writer, s *summary.Summary, findings []finding.Finding, o TextOptions) error {
	p := &page{color: o.Color}
	problems := countProblems(findings) // they come first
	p.paragraph(bold, "", headline(s, problems))
	for _, sentence := range s.Facts.Blind {
		p.paragraph(faint, "", sentence)
	}
	for _, warning := range warnings(s) {
		p.paragraph(yellow, "Warning: ", warning+".")
	}
	for _, f := range findings[:problems] {
		p.finding(s, f)
	}
	p.queries(s, o.Top)
	p.requests(s, o.Top)
	p.process(s)
	for _, f := range findings[problems:] {
		p.finding(s, f)
	}
	_, err := io.WriteString(w, p.String())
	return err
}

func problemsText(problems int) string {
	if problems == 0 {
		return "No problems"
	}
	return unit.Count(int64(problems), "problem", "problems")
}

func headline(s *summary.Summary, problems int) string {
	text := problemsText(problems)
	if d := s.Duration(); d > 0 {
		text += " in " + unit.Duration(d)
	}
	text += ", " + unit.Count(s.Executions.Calls, "statement", "statements")
	names := each(s.Facts.Processes, func(p ledger.Process) string {
		version, _, _ := strings.Cut(strings.ReplaceAll(p.Version, " ", "-"), "-") // without the packager's additions
		return fmt.Sprintf("%s (pid %d)", strings.TrimSpace(p.Name+" "+version), p.PID)
	})
	switch {
	case len(names) > 3:
		text += fmt.Sprintf(" on %d processes", len(names))
	case len(names) > 0:
		text += " on " + strings.Join(names, ", ")
	}
	return text
}

func warnings(s *summary.Summary) []string {
	all := s.Facts.Caveats()
	if len(s.Queries) == 0 && len(all) == 0 && s.Facts.Strace == nil {
		all = append(all, "no SQL statement began during the recording; if you expected some, check that this is "+
			"the right process, and record while its load runs")
		if len(s.Facts.Blind) > 0 {
			all[0] = "the log has no entries; check that it is switched on, and that its threshold is low enough"
		}
	}
	if i := slices.IndexFunc(s.Queries, isSlowedByProbes); i >= 0 {
		q := s.Queries[i]
		all = append(all, fmt.Sprintf("sqltime's own probes, two for each row, took about %s of `%s`, %s of its time; "+
			"without them it is that much faster", unit.Duration(q.ProbeCost), clip(q.SQL, 120), unit.Percent(q.ProbeCost, q.Total)))
	}
	return all
}

// isSlowedByProbes leaves out queries that are too brief for anyone to care.
func isSlowedByProbes(q *summary.Query) bool {
	return q.ProbeCost*20 > q.Total && q.ProbeCost >= time.Millisecond
}

func findingCost(s *summary.Summary, f finding.Finding) string {
	switch {
	case f.Cost <= 0:
		return ""
	case len(f.Queries) > 0 && f.Cost <= s.All.Total:
		return unit.Duration(f.Cost) + " lost, " + unit.Percent(f.Cost, s.All.Total) + " of all statement time"
	}
	return unit.Duration(f.Cost) + " lost"
}

func (p *page) finding(s *summary.Summary, f finding.Finding) {
	cost := findingCost(s, f)
	p.line("")
	if f.Severity == finding.Note {
		p.line("%s  %s", p.paint(bold, "note: "+f.ID), cost)
		p.paragraph(plain, "  ", f.Evidence)
		if len(f.Queries) == 0 || f.Cost*20 >= f.Queries[0].Total {
			p.paragraph(plain, "  Fix: ", f.Fix)
		}
		return
	}
	p.line("%s  %s", p.paint(red, f.ID), cost)
	p.paragraph(plain, "  ", f.Evidence)
	p.paragraph(bold, "  Fix: ", f.Fix)
}

const queryRow = "%8s %10s %7s %7s %7s %7s  %s"

func (p *page) queries(s *summary.Summary, top int) {
	if len(s.Queries) == 0 {
		return
	}
	shown := s.Queries
	if top > 0 {
		shown = shown[:min(top, len(shown))]
	}
	p.line("")
	p.line("%s", p.paint(faint, fmt.Sprintf(queryRow, "total", "calls", "p50", "p95", "p99", "max", "where the time went")))
	for _, q := range shown {
		remark := remarks(q)
		p.line("%s%s", p.paint(bold, clip(q.SQL, width-len(remark))), p.paint(yellow, remark))
		p50, p95, p99 := q.Latency.Percentiles()
		p.line(queryRow, unit.Duration(q.Total), calls(q.Calls), unit.Duration(p50), unit.Duration(p95),
			unit.Duration(p99), unit.Duration(q.Latency.Max), p.parts(&q.Totals, width-53))
		p.serverFigure(q)
	}
	if hidden := len(s.Queries) - len(shown); hidden > 0 {
		p.line("%s", p.paint(faint, "and "+unit.Count(int64(hidden), "more query", "more queries")+"; --top 0 lists all"))
	}
}

func calls(n int64) string {
	if n >= 100e6 {
		return unit.Number(n/1e6) + " M"
	}
	return unit.Number(n)
}

func remarks(q *summary.Query) string {
	var all []string
	if q.Side == ledger.ClientSide {
		all = append(all, "client side")
	}
	if q.Unfinished > 0 {
		all = append(all, unit.Number(q.Unfinished)+" unfinished")
	}
	if q.Errors > 0 {
		all = append(all, unit.Number(q.Errors)+" failed")
	}
	if isSlowedByProbes(q) {
		all = append(all, unit.Percent(q.ProbeCost, q.Total)+" probe cost")
	}
	if len(all) == 0 {
		return ""
	}
	return "  [" + strings.Join(all, ", ") + "]"
}

var partStyles = [ledger.NumParts]style{
	ledger.Queue: "35", ledger.CPU: "32", ledger.Runqueue: "33", ledger.Disk: "34", ledger.Blocked: "31",
	ledger.Client: "36", ledger.Network: "94", ledger.Remote: "95", ledger.Unexplained: faint,
}

// parts names the largest parts, as many as fit.
func (p *page) parts(t *summary.Totals, room int) string {
	var order []ledger.Part
	for part := range ledger.NumParts {
		if t.Parts[part] > 0 && t.Parts[part]*100 >= t.Total {
			order = append(order, part)
		}
	}
	slices.SortStableFunc(order, func(a, b ledger.Part) int { return cmp.Compare(t.Parts[b], t.Parts[a]) })
	var named []string
	for _, part := range order {
		text := part.String() + " " + unit.Percent(t.Parts[part], t.Total)
		if room -= len(text) + 1; room < -1 {
			break
		}
		named = append(named, p.paint(partStyles[part], text))
	}
	return cmp.Or(strings.Join(named, " "), "-")
}
