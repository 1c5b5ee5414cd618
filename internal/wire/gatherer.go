package wire

import "sync"

// buffers are shared, so that a connection holds one only while a message is split between chunks.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

// Gatherer collects the start of a message that is split between chunks, up to its first gap.
type Gatherer struct {
	buffer *[]byte
	holed  bool
}

// Add advances in by at most limit bytes, and returns how far. It also returns the message so far, cut to keep
// bytes and valid until Reset.
func (g *Gatherer) Add(in *Cursor, limit, keep int) (kept []byte, advanced int) {
	if g.buffer != nil {
		kept = *g.buffer
	}
	for advanced < limit && in.Len() > 0 {
		copied, n := in.Take(limit - advanced)
		advanced += n
		g.holed = g.holed || len(copied) == 0
		if g.holed || len(kept) >= keep {
			continue
		}
		if g.buffer == nil {
			g.buffer = buffers.Get().(*[]byte)
		}
		*g.buffer = append(*g.buffer, copied[:min(n, keep-len(kept))]...)
		kept = *g.buffer
	}
	return kept, advanced
}

// Reset prepares for the next message.
func (g *Gatherer) Reset() {
	if g.buffer != nil {
		// It may have held a password.
		clear(*g.buffer)
		*g.buffer = (*g.buffer)[:0]
		buffers.Put(g.buffer)
	}
	*g = Gatherer{}
}
