package logtext

import (
	"bytes"
	"fmt"
	"time"

	"github.com/sqltime/sqltime/internal/fingerprint"
	"github.com/sqltime/sqltime/internal/ledger"
	"github.com/sqltime/sqltime/internal/unit"
	"github.com/sqltime/sqltime/internal/wire"
)

// mostSessions bounds what is remembered by session. Past it, all are forgotten.
const mostSessions = 100_000

// Log passes a log's entries on as statements, and keeps its facts.
type Log struct {
	Name    string
	Queries *fingerprint.Table
	Facts   ledger.Facts

	sink        ledger.Sink
	dialect     fingerprint.Dialect
	connections map[string]*ledger.Connection
	lastID      uint64
	lastConn    uint64
	skipped     int64
	firstSkip   string
}

// New returns a Log for the named input.
func New(name string, dialect fingerprint.Dialect, sink ledger.Sink) *Log {
	return &Log{Name: name, Queries: fingerprint.NewTable(), sink: sink, dialect: dialect, connections: map[string]*ledger.Connection{}}
}

// Connection returns a session's connection. What is empty is taken to be as it was.
func (l *Log) Connection(session, user, database, client []byte) *ledger.Connection {
	old := l.connections[string(session)]
	same := func(now []byte, before string) bool { return len(now) == 0 || string(now) == before }
	if old != nil && same(user, old.User) && same(database, old.Database) && same(client, old.Client) {
		return old
	}
	c := &ledger.Connection{}
	if old != nil {
		*c = *old
	} else {
		l.lastConn++
		c.ID = l.lastConn
		if id, ok := Integer(session); ok {
			c.ServerID = ledger.Counted(id)
		}
	}
	for field, now := range map[*string][]byte{&c.User: user, &c.Database: database, &c.Client: client} {
		if len(now) > 0 {
			*field = string(now)
		}
	}
	if len(l.connections) >= mostSessions {
		clear(l.connections)
	}
	l.connections[string(session)] = c
	return c
}

// Describe sets a statement's query and tags from its text.
func (l *Log) Describe(s *ledger.Statement, text []byte) {
	x := wire.Exchange{Kind: ledger.Execution, Text: text, Cut: len(text) >= MaxText}
	if len(bytes.TrimSpace(text)) == 0 {
		x.Hidden = wire.NotCopied
	}
	s.Query, s.Tags, s.Cut = x.Query(l.Queries, l.dialect), x.Tags(), x.Cut
}

// Send passes on a statement whose kind, query, start and total are set. A log cannot split its time.
func (l *Log) Send(s *ledger.Statement) {
	l.lastID++
	s.ID, s.Side, s.Measured = l.lastID, ledger.LogSide, 1<<ledger.Unexplained
	s.Parts[ledger.Unexplained] = s.Total
	if !s.Start.IsZero() {
		s.Monotonic = time.Duration(s.Start.UnixNano())
		l.Facts.Cover(s.Start, s.Start.Add(s.Total))
	}
	l.sink.Statement(s)
}

// Skip counts a damaged entry.
func (l *Log) Skip(line int, format string, args ...any) {
	if l.skipped++; l.skipped == 1 {
		l.firstSkip = fmt.Sprintf("%s:%d: %s", l.Name, line, fmt.Sprintf(format, args...))
	}
}

// Finish returns the facts, with a warning for what was skipped or could not be read.
func (l *Log) Finish(lines *Lines) ledger.Facts {
	if l.skipped > 0 {
		l.Facts.Warnings = append(l.Facts.Warnings, l.firstSkip+"; "+unit.Count(l.skipped, "entry", "entries")+" skipped")
	}
	if lines.Err != nil {
		l.Facts.Warnings = append(l.Facts.Warnings, fmt.Sprintf("%s:%d: cannot read on (%v); the rest is missing", l.Name, lines.Number, lines.Err))
	}
	return l.Facts
}
