package pglog

import (
	"bytes"

	"github.com/sqltime/sqltime/internal/ledger"
)

// readParams takes "parameters: $1 = 'text', $2 = NULL". It reports whether all were there in full.
func readParams(detail []byte) (params []ledger.Param, whole bool) {
	label, rest, _ := bytes.Cut(bytes.Clone(detail), []byte(": "))
	if !bytes.EqualFold(label, []byte("parameters")) {
		return nil, true
	}
	for more := true; more; rest, more = bytes.CutPrefix(rest, []byte(", ")) {
		_, rest, _ = bytes.Cut(rest, []byte(" = "))
		// Type 0 leaves it to the server.
		p := ledger.Param{Type: "0"}
		if rest, p.Null = bytes.CutPrefix(rest, []byte("NULL")); !p.Null {
			// The dots are how log_parameter_max_length shows.
			if p.Value, rest, whole = unquote(rest, '\''); !whole || bytes.HasSuffix(p.Value, []byte("...")) {
				return params, false
			}
		}
		params = append(params, p)
	}
	return params, len(bytes.TrimSpace(rest)) == 0
}

// unquote takes a quoted string off the start of text, and undoes its doubled quotes in place.
func unquote(text []byte, quote byte) (value, rest []byte, closed bool) {
	if len(text) == 0 || text[0] != quote {
		return nil, text, false
	}
	value, rest = text[:0], text[1:]
	for {
		part, after, found := bytes.Cut(rest, []byte{quote})
		value = append(value, part...)
		if !found || len(after) == 0 || after[0] != quote {
			return value, after, found
		}
		value, rest = append(value, quote), after[1:]
	}
}
