package summary

import (
	"fmt"
	"time"

	"github.com/sqltime/sqltime/internal/ledger"
	"github.com/sqltime/sqltime/internal/unit"
)

// serverGap says in a sentence why the server's figure differs from ours, or hides what it is made of.
func serverGap(q *Query, f *ServerFigure) string {
	if f.Coverage == Partial {
		return fmt.Sprintf("the server's figure is partial: it counted %s of the %s calls", unit.Number(f.Calls), unit.Number(q.Calls))
	}
	text := explainGap(q, f.Time)
	if f.Coverage == Scaled {
		text += " (scaled from its " + unit.Number(f.Calls) + " calls)"
	}
	return text
}

func explainGap(q *Query, counted time.Duration) string {
	gap, matters := q.Total-counted, q.Total/10
	// The server's figure can hold only as much of the client's time as the other parts leave room for.
	client := q.Parts[ledger.Client]
	inside := min(client, counted-(q.Total-client-q.Parts[ledger.Queue]-q.Parts[ledger.Network]))
	if inside > matters && inside >= gap {
		return "the server counted " + unit.Duration(inside) + " of waiting for the client"
	}
	switch {
	case gap.Abs() <= matters:
		return "the server agrees to within 10%"
	case gap < 0:
		return "the server counted " + unit.Duration(-gap) + " more, as its timer runs on after the reply is sent"
	}
	largest, what := time.Duration(0), ""
	for _, part := range []struct {
		time time.Duration
		what string
	}{
		{q.Parts[ledger.Queue], "queueing"},
		{client - max(inside, 0), "waiting for the client"},
		{q.Parts[ledger.Network], "network time"},
		{q.Parts[ledger.Runqueue], "waiting for a CPU"},
	} {
		if part.time > largest {
			largest, what = part.time, part.what
		}
	}
	switch {
	case largest*2 >= gap:
		return "the server left out " + unit.Duration(min(largest, gap)) + " of " + what
	case q.Side == ledger.ClientSide:
		return "the server left out " + unit.Duration(gap) + ", spent on the network, in its queue or outside its timer"
	}
	return "the server left out " + unit.Duration(gap) + ", spent before its timer starts or after it stops"
}
