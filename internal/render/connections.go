package render

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/sqltime/sqltime/internal/finding"
	"github.com/sqltime/sqltime/internal/ledger"
	"github.com/sqltime/sqltime/internal/summary"
	"github.com/sqltime/sqltime/internal/unit"
)

// Connection is one line of a process list: what we see, and what the server says.
type Connection struct {
	ledger.Activity
	ServerID    ledger.Count
	User        string
	ServerState string // empty if unknown
}

type jsonConnection struct {
	Client      string       `json:"client"`
	ServerID    *int64       `json:"server_id"`
	User        *string      `json:"user"`
	State       ledger.State `json:"state"`
	ServerState *string      `json:"server_state"`
	Seconds     float64      `json:"seconds"`
	AtLeast     bool         `json:"at_least"`
	Query       *string      `json:"query"`
	SQL         *string      `json:"sql"`
}

// TopJSON writes a process list for programs, with the queries and findings of the time before it.
func TopJSON(w io.Writer, s *summary.Summary, findings []finding.Finding, connections []Connection) error {
	return writeJSON(w, struct {
		Version     int              `json:"version"`
		Seconds     float64          `json:"seconds"`
		Statements  int64            `json:"statements"`
		LostEvents  int64            `json:"lost_events"`
		Warnings    []string         `json:"warnings"`
		Connections []jsonConnection `json:"connections"`
		Findings    []jsonFinding    `json:"findings"`
		Queries     []jsonQuery      `json:"queries"`
	}{
		1, s.Duration().Seconds(), s.Executions.Calls, s.Facts.LostEvents, s.Facts.Caveats(),
		each(connections, connectionJSON), each(findings, findingJSON), each(s.Queries, queryJSON),
	})
}

func connectionJSON(c Connection) jsonConnection {
	j := jsonConnection{
		Client: c.Connection.Client, ServerID: known(c.ServerID.N, c.ServerID.Known), User: known(c.User, c.User != ""),
		State: c.State, ServerState: known(c.ServerState, c.ServerState != ""), Seconds: c.For.Seconds(), AtLeast: c.AtLeast,
	}
	if c.Query != nil {
		j.Query, j.SQL = &c.Query.ID, &c.Query.SQL
	}
	return j
}

// TopText is TopJSON for people, in 80 columns.
func TopText(w io.Writer, s *summary.Summary, findings []finding.Finding, connections []Connection, o TextOptions) error {
	p := &page{color: o.Color}
	p.paragraph(bold, "", headline(s, countProblems(findings)))
	for _, warning := range s.Facts.Caveats() {
		p.paragraph(yellow, "Warning: ", warning+".")
	}
	for _, f := range findings {
		p.finding(s, f)
	}
	p.line("")
	p.paragraph(plain, "", census(connections))
	if len(connections) > 0 {
		table := newConnectionTable(connections)
		p.line("%s", p.paint(faint, clip(table.heading(), width)))
		for _, c := range connections {
			p.line("%s", p.paint(stateStyles[c.State], clip(table.row(c), width)))
			if c.Query != nil && c.State != ledger.StateIdle {
				p.line("  %s", clip(c.Query.SQL, width-2))
			}
		}
	}
	p.queries(s, o.Top)
	_, err := io.WriteString(w, p.String())
	return err
}

func countProblems(findings []finding.Finding) (n int) {
	for _, f := range findings {
		if f.Severity == finding.Problem {
			n++
		}
	}
	return n
}

var stateStyles = map[ledger.State]style{
	ledger.StateQueued: partStyles[ledger.Queue], ledger.StateBlocked: partStyles[ledger.Blocked],
	ledger.StateSlowClient: partStyles[ledger.Client], ledger.StateRunning: partStyles[ledger.CPU],
	ledger.StateIdleInTransaction: yellow,
}

// census counts connections by state.
func census(connections []Connection) string {
	counts := map[ledger.State]int64{}
	for _, c := range connections {
		counts[c.State]++
	}
	var named []string
	for _, state := range ledger.States {
		if counts[state] > 0 {
			named = append(named, unit.Number(counts[state])+" "+string(state))
		}
	}
	return strings.TrimSuffix(unit.Count(int64(len(connections)), "connection", "connections")+": "+strings.Join(named, ", "), ": ")
}

const widestCell = 28

var connectionHeadings = connectionCells{"state", "for", "server says", "id", "user", "client"}

type connectionCells [6]string

// connectionTable is the width of each column; 0 for one with nothing to show.
type connectionTable [len(connectionCells{})]int

func (c Connection) cells() connectionCells {
	lasted, id := unit.Duration(c.For), ""
	if c.AtLeast {
		lasted = ">" + lasted
	}
	if c.ServerID.Known {
		id = strconv.FormatInt(c.ServerID.N, 10)
	}
	return connectionCells{string(c.State), fmt.Sprintf("%8s", lasted), c.ServerState, id, c.User, c.Connection.Client}
}

func newConnectionTable(connections []Connection) (t connectionTable) {
	t[0] = len(ledger.StateSlowClient) // so that the columns seldom move
	for _, c := range connections {
		for i, cell := range c.cells() {
			if cell != "" {
				t[i] = max(t[i], len(connectionHeadings[i]), cells.StringWidth(clip(cell, widestCell)))
			}
		}
	}
	return t
}

func (t connectionTable) heading() string {
	headings := connectionHeadings
	headings[1] = fmt.Sprintf("%8s", headings[1])
	return t.align(headings)
}

func (t connectionTable) row(c Connection) string { return t.align(c.cells()) }

func (t connectionTable) align(row connectionCells) string {
	var aligned []string
	for i, cell := range row {
		if t[i] > 0 {
			aligned = append(aligned, cells.FillRight(clip(cmp.Or(cell, "-"), t[i]), t[i]))
		}
	}
	return strings.Join(aligned, "  ")
}
