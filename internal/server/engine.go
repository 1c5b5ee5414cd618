package server

import (
	"context"
	"database/sql/driver"
	"net"
	"strconv"
)

// engine is what differs between families of servers.
type engine interface {
	address() string
	connector(dial dialer) (driver.Connector, error)
	// prepareSession makes a new connection read-only, limits its statements' time, and returns its id.
	prepareSession(ctx context.Context, ask asker) (int64, error)
	sessions(ctx context.Context, ask asker) ([]Session, error)
	settings(ctx context.Context, ask asker) (map[string]string, error)
	// totals reads the digests, with their text only if it is the last reading.
	totals(ctx context.Context, ask asker, settings map[string]string, last bool) (*totals, error)
	prepared(ctx context.Context, ask asker) (preparedTexts, error)
	// remedy says what to do about an error that the server sent. ok is false for any other error.
	remedy(err error) (advice string, ok bool)
	// whenSilent says what to do about a server that does not answer in time.
	whenSilent() string
}

type (
	dialer = func(ctx context.Context, network, address string) (net.Conn, error)
	asker  func(ctx context.Context, statement string) ([]row, error)
)

// row is one row of a result, by lower-case column name. NULL is empty, as is a column that this version lacks.
type row map[string]string

func (r row) integer(column string) int64 {
	n, _ := strconv.ParseInt(r[column], 10, 64) // NULL counts as 0
	return n
}

func (r row) unsigned(column string) uint64 {
	n, _ := strconv.ParseUint(r[column], 10, 64) // NULL counts as 0
	return n
}

func (r row) float(column string) float64 {
	f, _ := strconv.ParseFloat(r[column], 64) // NULL counts as 0
	return f
}

// only returns the row of a result that has one, and otherwise an empty row.
func only(rows []row, err error) (row, error) {
	if len(rows) != 1 {
		return nil, err
	}
	return rows[0], err
}
