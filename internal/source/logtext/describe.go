package logtext

import (
	"bytes"

	"github.com/sqltime/sqltime/internal/fingerprint"
	"github.com/sqltime/sqltime/internal/ledger"
	"github.com/sqltime/sqltime/internal/wire"
)

// Describer derives what a statement's text says of it. It is for one goroutine.
type Describer struct {
	Queries *fingerprint.Table

	dialect  fingerprint.Dialect
	literals bool
	exchange wire.Exchange
}

// Describe sets a statement's query and tags, and its text if that is to be kept.
func (d *Describer) Describe(s *ledger.Statement, text []byte) {
	x, trimmed := &d.exchange, bytes.TrimSpace(text)
	x.Kind, x.Text, x.Cut, x.Hidden = ledger.Execution, text, len(text) >= MaxText, wire.Visible
	if len(trimmed) == 0 {
		x.Hidden = wire.NotCopied
	}
	if d.literals {
		s.Text = string(trimmed)
	}
	s.Query, s.Tags, s.Cut = x.Query(d.Queries, d.dialect), x.Tags(), s.Cut || x.Cut
}
