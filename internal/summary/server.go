package summary

import "time"

// ServerFigure is the server's own account of a query, where that can be set beside ours.
type ServerFigure struct {
	Time         time.Duration
	RowsExamined *int64
}

// matchServerFigures gives each query its figure.
func (s *Summary) matchServerFigures() {
	if s.Facts.Server == nil {
		return
	}
	for _, q := range s.Queries {
		if figure, ok := s.Facts.Server.Figures[q.ID]; ok && figure.Calls == q.Calls {
			q.Server = &ServerFigure{figure.Time, figure.RowsExamined}
		}
	}
}
