package wire

import "github.com/sqltime/sqltime/internal/ledger"

// Tags returns the known tags in the exchange's comments and attributes.
func (x *Exchange) Tags() ledger.Tags { return ledger.Tags{} }
