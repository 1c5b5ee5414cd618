package postgres

import (
	"bytes"
	"encoding/binary"

	"github.com/sqltime/sqltime/internal/wire"
)

const (
	lengthSize = 4 // all the header that the client's first messages have
	headerSize = 1 + lengthSize
)

// event is what a framer found next.
type event uint8

const (
	starved   event = iota // the input is used up
	gotHeader              // size is set; the caller sets keep
	gotBody                // body is set too
	hitGap                 // a header was not copied
)

// framer splits one direction of a stream into messages.
type framer struct {
	size int    // of the body; negative if the header is nonsense
	keep int    // how much of the body to return
	body []byte // its start, up to the first gap; valid until the next call
	seen int    // bytes of this message that have been read

	split  wire.Gatherer
	header [headerSize]byte
	done   bool // the body has been returned
}

func (f *framer) kind() byte { return f.header[0] }

// between reports whether the next byte starts a header.
func (f *framer) between() bool { return f.seen == 0 || f.done }

// whole reports whether all of the body is at hand.
func (f *framer) whole() bool { return len(f.body) == f.size }

func (f *framer) reset() {
	f.split.Reset()
	f.body, f.seen, f.keep, f.done = nil, 0, 0, false
}

// next reads up to the next event, in a message whose header has the given size.
func (f *framer) next(in *wire.Cursor, header int) event {
	if f.done {
		f.reset()
	}
	if f.seen < header {
		n, gap := in.Fill(f.header[f.seen:header])
		f.seen += n
		switch {
		case gap:
			return hitGap
		case f.seen < header:
			return starved
		}
		f.size = int(int32(binary.BigEndian.Uint32(f.header[header-lengthSize:]))) - lengthSize
		return gotHeader
	}
	if f.seen == header && f.size <= len(in.Data) {
		f.body, in.Data = in.Data[:min(f.size, f.keep)], in.Data[f.size:]
		f.seen += f.size
	} else {
		body, n := f.split.Add(in, header+f.size-f.seen, f.keep)
		if f.body, f.seen = body, f.seen+n; f.seen < header+f.size {
			return starved
		}
	}
	f.done = true
	return gotBody
}

// cutString splits b after its first string. If that has no end, it is all of b.
func cutString(b []byte) (s, rest []byte, ended bool) {
	if i := bytes.IndexByte(b, 0); i >= 0 {
		return b[:i], b[i+1:], true
	}
	return b, nil, false
}

// cutName is cutString for the name of a statement or a portal.
func cutName(b []byte) (name, rest []byte, ended bool) {
	name, rest, ended = cutString(b)
	return name[:min(len(name), maxName)], rest, ended
}

// cutArray splits b after a 16-bit count and that many items of the given size.
func cutArray(b []byte, itemSize int) (items, rest []byte, ok bool) {
	if len(b) < 2 {
		return nil, nil, false
	}
	end := 2 + itemSize*int(binary.BigEndian.Uint16(b))
	if end > len(b) {
		return nil, nil, false
	}
	return b[2:end], b[end:], true
}
