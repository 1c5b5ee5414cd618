package ledger

import "time"

// ServerView is what a server said of itself, through --dsn.
type ServerView struct {
	// Figures are by query id. A query that has none is unknown.
	Figures  map[string]ServerFigure `json:"figures,omitempty"`
	Settings map[string]string       `json:"settings,omitempty"`
}

// ServerFigure is the server's own account of a query, over the recording.
type ServerFigure struct {
	Calls        int64         `json:"calls"`
	Time         time.Duration `json:"time_ns"`
	RowsExamined *int64        `json:"rows_examined,omitempty"`
}
