package render

import "github.com/sqltime/sqltime/internal/summary"

// jsonRequests is embedded in the JSON report.
type jsonRequests struct {
	Requests []struct{} `json:"requests"`
}

func requestsJSON(*summary.Summary) jsonRequests { return jsonRequests{[]struct{}{}} }

func (p *page) requests(*summary.Summary, int) {}
