package wiretest

import (
	"bytes"
	"time"

	"github.com/sqltime/sqltime/internal/ledger"
	"github.com/sqltime/sqltime/internal/wire"
)

// Splitter says how many of the next n bytes go into one chunk.
type Splitter func(n int) int

// Unsplit is a Splitter.
func Unsplit(n int) int { return n }

// Bytewise is a Splitter. It leaves most of a long chunk in larger pieces, to keep the tests quick.
func Bytewise(n int) int {
	switch {
	case n > 1<<20:
		return n/2 + 1
	case n > 4096:
		return 1021
	}
	return 1
}

// Play feeds the script to a decoder and closes it. Time is the index of the step, which is kept in now.
func (s Script) Play(d wire.Decoder, split Splitter, now *int) {
	var sent int64
	for *now = 0; *now < len(s); *now++ {
		st := s[*now]
		if st.Call != nil {
			st.Call(d)
		}
		for rest := st.Data; len(rest) > 0; {
			n := len(rest)
			if !st.Cut {
				n = split(n)
			}
			data, mark := bytes.Clone(rest[:n]), ledger.Mark{At: time.Duration(*now)}
			c := wire.Chunk{Len: n, Data: data, Arrived: mark, Done: mark}
			if st.Cut && st.Head < n {
				c.Data, c.Tail = data[:st.Head], data[max(st.Head, n-st.Tail):]
			}
			if st.Client {
				c.TCPSeq = ledger.Counted(sent)
				sent += int64(n)
				d.Request(&c)
			} else {
				d.Reply(&c)
			}
			// A decoder that kept a slice of the chunk would now show it.
			clear(data)
			rest = rest[n:]
		}
	}
	d.Close()
}

// Feed is a script whose chunks were made beforehand, so that playing it allocates nothing.
type Feed struct {
	script Script
	chunks []wire.Chunk
}

// NewFeed makes the chunks.
func NewFeed(s Script) Feed {
	f := Feed{script: s}
	for _, st := range s {
		f.chunks = append(f.chunks, wire.Chunk{Len: len(st.Data), Data: st.Data})
	}
	return f
}

// Into passes them to a decoder, and leaves it open.
func (f Feed) Into(d wire.Decoder) {
	for i := range f.chunks {
		if f.script[i].Client {
			d.Request(&f.chunks[i])
		} else {
			d.Reply(&f.chunks[i])
		}
	}
}
