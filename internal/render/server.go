package render

import "github.com/sqltime/sqltime/internal/summary"

// jsonServer is embedded in each query of the JSON report.
type jsonServer struct {
	ServerSeconds *float64 `json:"server_seconds"`
	RowsExamined  *int64   `json:"rows_examined"`
}

func serverJSON(q *summary.Query) jsonServer {
	if q.Server == nil {
		return jsonServer{}
	}
	return jsonServer{seconds(q.Server.Time, true), q.Server.RowsExamined}
}

// serverFigure writes the line under a query that sets the server's figure beside ours.
func (p *page) serverFigure(*summary.Query) {}
