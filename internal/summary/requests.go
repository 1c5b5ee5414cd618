package summary

import "github.com/sqltime/sqltime/internal/ledger"

// Requests adds statements up by request and by route.
type Requests struct{}

func (r *Requests) add(*ledger.Statement, *Query) {}

func (r *Requests) finish() {}
