// Package wiretest plays scripted streams to a decoder, for the decoders' tests.
package wiretest

import (
	"slices"
	"strings"

	"github.com/sqltime/sqltime/internal/wire"
)

// Step is one chunk of a stream, or a call to the decoder between two chunks.
type Step struct {
	Client     bool
	Data       []byte
	Cut        bool // only Head and Tail bytes were copied
	Head, Tail int
	Call       func(wire.Decoder)
}

// Script is a stream.
type Script []Step

// The calls that a stream may have between its chunks.
var (
	Settle    = Script{{Call: wire.Decoder.Settle}}
	Lose      = Script{{Call: wire.Decoder.Lose}}
	Plaintext = Script{{Call: wire.Decoder.Plaintext}}
)

// Join puts scripts one after another.
func Join(scripts ...Script) Script { return slices.Concat(scripts...) }

// Client is one chunk from the client.
func Client(data ...string) Script {
	return Script{{Client: true, Data: []byte(strings.Join(data, ""))}}
}

// Server is one chunk from the server.
func Server(data ...string) Script { return Script{{Data: []byte(strings.Join(data, ""))}} }

// Copied keeps only the start and the end of the script's last chunk.
func (s Script) Copied(head, tail int) Script {
	s = slices.Clone(s)
	last := &s[len(s)-1]
	last.Cut, last.Head, last.Tail = true, head, tail
	return s
}
