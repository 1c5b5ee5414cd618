package render

import (
	"github.com/sqltime/sqltime/internal/summary"
	"github.com/sqltime/sqltime/internal/unit"
)

// jsonServer is embedded in each query of the JSON report.
type jsonServer struct {
	ServerSeconds  *float64         `json:"server_seconds"`
	RowsExamined   *int64           `json:"rows_examined"`
	ServerCalls    int64            `json:"server_calls,omitempty"`
	ServerCoverage summary.Coverage `json:"server_coverage,omitempty"`
	ServerNote     string           `json:"server_note,omitempty"`
}

func serverJSON(q *summary.Query) jsonServer {
	f := q.Server
	if f == nil {
		return jsonServer{RowsExamined: known(q.RowsExamined.Get())}
	}
	return jsonServer{seconds(f.Time, f.Known()), f.RowsExamined, f.Calls, f.Coverage, f.Note}
}

// serverFigure writes the line under a query that sets the server's figure beside ours, in the column of totals.
func (p *page) serverFigure(q *summary.Query) {
	f := q.Server
	if f == nil {
		return
	}
	figure, text := "-", f.Note
	if f.Known() {
		figure = unit.Duration(f.Time)
	}
	if f.RowsExamined != nil && *f.RowsExamined > 0 {
		text += "; " + unit.Count(*f.RowsExamined, "row", "rows") + " examined"
	}
	const column = 8
	prefix := cells.FillLeft(figure, column)
	for _, line := range wrap(Printable(text), width-column-2) {
		p.line("%s  %s", prefix, p.paint(faint, line))
		prefix = cells.FillLeft("", column)
	}
}
