package wire

import (
	"testing"

	"github.com/sqltime/sqltime/internal/ledger"
)

func TestCursor(t *testing.T) {
	c := Chunk{Len: 10, Data: []byte("abc"), Tail: []byte("yz"), TCPSeq: ledger.Counted(1<<32 - 2)}
	in, dst := c.Cursor(), make([]byte, 4)
	if n, gap := in.Fill(dst); string(dst[:n]) != "abc" || !gap {
		t.Errorf("Fill gives %q, gap %v; it must stop at the gap", dst[:n], gap)
	}
	if seq := c.SeqAt(&in); seq != ledger.Counted(1) {
		t.Errorf("SeqAt = %v; it must wrap as TCP does", seq)
	}
	if copied, n := in.Take(9); copied != nil || n != 5 {
		t.Errorf("Take gives %q and %d; it must pass over just the gap", copied, n)
	}
	if n, gap := in.Fill(dst); string(dst[:n]) != "yz" || gap || in.Len() != 0 {
		t.Errorf("Fill gives %q, gap %v; it must read the tail", dst[:n], gap)
	}
}
