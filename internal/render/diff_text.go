package render

import (
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/sqltime/sqltime/internal/diff"
	"github.com/sqltime/sqltime/internal/finding"
	"github.com/sqltime/sqltime/internal/summary"
	"github.com/sqltime/sqltime/internal/unit"
)

// DiffText writes a comparison for people, in 80 columns, with the answer first.
func DiffText(w io.Writer, d *diff.Diff, o TextOptions) error {
	p := &page{color: o.Color}
	p.paragraph(bold, "", diffHeadline(d))
	for _, sentence := range diffBasis(d) {
		p.paragraph(plain, "", sentence)
	}
	change := func(c *diff.Change) { p.change(d, c) }
	columns := p.paint(faint, fmt.Sprintf(changeRow, "load", "calls", "before", "after", "change", "part"))
	list(p, o.Top, p.paint(red, "Slower")+", by the load added\n"+columns, d.Regressions, change)
	list(p, o.Top, p.paint(red, "New errors"), d.NewErrors, func(c *diff.Change) {
		p.line("%s", p.paint(bold, clip(c.After.SQL, width)))
		p.paragraph(plain, "  ", fmt.Sprintf("%s of %s failed, with %s; before, %s", unit.Number(c.After.Errors),
			unit.Count(c.After.Calls, "call", "calls"), strings.Join(c.After.Detail.ErrorCodes, ", "), unit.Number(c.Before.Errors)))
	})
	list(p, 0, p.paint(red, "Problems that came"), d.Came, func(f finding.Finding) { p.finding(d.After, f) })
	list(p, 0, p.paint(bold, "Problems that went"), d.Went, func(f finding.Finding) {
		p.line("%s  had cost %s", f.ID, unit.Duration(f.Cost))
	})
	list(p, o.Top, p.paint(bold, "Faster")+", by the load saved\n"+columns, d.Improvements, change)
	list(p, o.Top, p.paint(bold, "Calls per request"), d.PerRequest, func(c diff.PerRequest) {
		p.line("%8.1f to %-8.1f %s", c.Before, c.After, clip(perRequestName(c), width-24))
	})
	oneSided := func(q *summary.Query) {
		p.line("%9s %10s  %s", unit.Duration(q.Total), calls(q.Calls), clip(q.SQL, width-22))
	}
	list(p, o.Top, p.paint(bold, "Only after")+", with total and calls", d.OnlyAfter, oneSided)
	list(p, o.Top, p.paint(bold, "Only before")+", with total and calls", d.OnlyBefore, oneSided)
	if len(d.Warnings) > 0 {
		p.line("")
	}
	for _, warning := range d.Warnings {
		p.paragraph(yellow, "Warning: ", warning+".")
	}
	_, err := io.WriteString(w, p.String())
	return err
}

func perRequestName(c diff.PerRequest) string {
	if c.Query == nil {
		return "all statements of " + c.Route
	}
	return c.Query.SQL
}

func diffHeadline(d *diff.Diff) string {
	switch {
	case d.Judged == 0:
		return "No query could be judged"
	case len(d.Regressions) == 0 && !hasShifted(d):
		return "No regressions, " + unit.Count(int64(len(d.Improvements)), "improvement", "improvements")
	}
	return fmt.Sprintf("%s, %s; %s of load added, %.1f%% of the earlier total", unit.Count(int64(len(d.Regressions)), "regression", "regressions"),
		unit.Count(int64(len(d.Improvements)), "improvement", "improvements"), unit.Duration(d.Added), 100*d.AddedShare())
}

func hasShifted(d *diff.Diff) bool { return d.Judged > 0 && math.Abs(d.CommonShift-1) >= 0.01 }

// diffBasis says what was compared.
func diffBasis(d *diff.Diff) (sentences []string) {
	if hasShifted(d) {
		sentences = append(sentences, fmt.Sprintf("All queries moved together by %+.0f%%, as on another machine. Only changes beyond that are listed.",
			100*(d.CommonShift-1)))
	}
	side := func(s *summary.Summary) string {
		return unit.Count(s.Executions.Calls, "statement", "statements") + " took " + unit.Duration(s.Executions.Total)
	}
	return append(sentences, fmt.Sprintf("Before, %s; after, %s. Judged %s; %s had too few calls to judge.",
		side(d.Before), side(d.After), unit.Count(int64(d.Judged), "query", "queries"), unit.Number(int64(d.TooFew))))
}

// list writes a section, unless it is empty. top is how many items to show, or 0 for all.
func list[T any](p *page, top int, title string, items []T, show func(T)) {
	if len(items) == 0 {
		return
	}
	p.line("\n%s", title)
	for i, item := range items {
		if i == top && top > 0 {
			p.line("%s", p.paint(faint, "and "+unit.Number(int64(len(items)-top))+" more; --top 0 lists all"))
			return
		}
		show(item)
	}
}

const changeRow = "%9s %10s %8s %8s %8s  %s"

func (p *page) change(d *diff.Diff, c *diff.Change) {
	before, after := c.Means()
	ratio := float64(after) / float64(max(before, 1))
	moved, load, part := fmt.Sprintf("%+.0f%%", 100*(ratio-1)), unit.Duration(c.Added()), "-"
	if ratio >= 10 {
		moved = fmt.Sprintf("%.0fx", ratio)
	}
	if after > before {
		load = "+" + load
	}
	if most, ok := c.Part(); ok {
		part = p.paint(partStyles[most], most.String())
	}
	p.line("%s", p.paint(bold, clip(c.Before.SQL, width)))
	p.line(changeRow, load, calls(c.Calls()), unit.Duration(before), unit.Duration(after), moved, part)
	if burst, ok := d.Burst(c); ok && after > before && (burst.Bursty || burst.Cores >= 0.1) {
		p.paragraph(yellow, "  ", fmt.Sprintf("Its busiest minute has %s, where this adds %.3g cores of load.", unit.Count(burst.Calls, "call", "calls"), burst.Cores))
	}
}
