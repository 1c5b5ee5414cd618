package finding

import (
	"fmt"

	"github.com/sqltime/sqltime/internal/ledger"
	"github.com/sqltime/sqltime/internal/summary"
	"github.com/sqltime/sqltime/internal/unit"
)

// slowClient reports statements that waited for their client. The server's timer counts that wait as
// execution, so such a query looks slow when it is not.
func slowClient(s *summary.Summary) []Finding {
	f, ok := weighWaits("slow-client", s, summary.SlowClient)
	if !ok {
		return nil
	}
	q := f.Queries[0]
	if q.Side == ledger.EmbeddedSide {
		f.Evidence = waited(&f, summary.SlowClient, "for the application to ask for its next row") +
			" The statement holds its read lock meanwhile."
		f.Fix = "Read all the rows first and process them after, or fetch fewer."
		return []Finding{f}
	}
	if q.Side == ledger.WireSide {
		f.Evidence = waited(&f, summary.SlowClient, "behind the client's zero window") + " The client's socket was full because it was not reading."
		f.Fix = "Read the whole result first and process it after, or fetch fewer rows and columns."
		return []Finding{f}
	}
	if q.Side == ledger.ClientSide || q.Side == ledger.BothSides && len(q.Waits) == 0 {
		f.Evidence = waited(&f, summary.SlowClient, "with its reply lying unread in the application's socket") +
			" The application counts that as the database's time."
		f.Fix = "Read the whole result first and process it after, or fetch fewer rows and columns."
		return []Finding{f}
	}
	if q.Waits[summary.WaitKey{Reason: ledger.ForClientWrite}] > q.Waits[summary.WaitKey{Reason: ledger.ForClientRead}] {
		f.Evidence = waited(&f, summary.SlowClient, "for the client to send the rest of its request")
		f.Fix = "Have the data ready before starting the statement, and check the network from the client."
		return []Finding{f}
	}
	f.Evidence = waited(&f, summary.SlowClient, "for the client to read its reply")
	if bytes, known := q.BytesSent.Get(); known {
		f.Evidence += fmt.Sprintf(" Its replies average %s, and the socket's buffers were full.", unit.Bytes(bytes/q.Calls))
	}
	f.Evidence += " The server's own timers count that wait as execution."
	f.Fix = "In the application, read the whole result first and process it after, or fetch fewer rows and " +
		"columns. If it already does, look at the network. Larger socket buffers free the server sooner, " +
		"but do not speed up the client."
	return []Finding{f}
}
