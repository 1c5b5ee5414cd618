package wire

import "github.com/sqltime/sqltime/internal/ledger"

// Cursor is what is left to read of a chunk: copied bytes, then a gap, then copied bytes again.
type Cursor struct {
	Data []byte
	Gap  int
	Tail []byte
}

// Cursor returns a cursor at the chunk's first byte.
func (c *Chunk) Cursor() Cursor {
	if len(c.Data) >= c.Len {
		return Cursor{Data: c.Data}
	}
	return Cursor{Data: c.Data, Gap: max(c.Len-len(c.Data)-len(c.Tail), 0), Tail: c.Tail}
}

// SeqAt returns the TCP sequence number of the next byte of in, a cursor over c.
func (c *Chunk) SeqAt(in *Cursor) ledger.Count {
	offset := c.Len - in.Len()
	if !c.TCPSeq.Known || offset <= 0 {
		return c.TCPSeq
	}
	return ledger.Counted(int64(uint32(c.TCPSeq.N) + uint32(offset)))
}

// Len counts the bytes that are left, copied or not.
func (c *Cursor) Len() int { return len(c.Data) + c.Gap + len(c.Tail) }

// Take advances by at most limit bytes, which are either all copied or all missing. It returns the copied ones,
// and how far it advanced.
func (c *Cursor) Take(limit int) (copied []byte, n int) {
	if len(c.Data) == 0 {
		if c.Gap > 0 {
			n = min(limit, c.Gap)
			c.Gap -= n
			return nil, n
		}
		c.Data, c.Tail = c.Tail, nil
	}
	n = min(limit, len(c.Data))
	copied, c.Data = c.Data[:n], c.Data[n:]
	return copied, n
}

// Fill copies bytes to dst until that is full, the cursor is empty, or it meets a gap, which it leaves unread.
func (c *Cursor) Fill(dst []byte) (n int, gap bool) {
	for n < len(dst) && c.Len() > 0 {
		if len(c.Data) == 0 && c.Gap > 0 {
			return n, true
		}
		copied, _ := c.Take(len(dst) - n)
		n += copy(dst[n:], copied)
	}
	return n, false
}
