package mysql

import "github.com/sqltime/sqltime/internal/wire"

const (
	packetHeader = 4
	frameHeader  = 7 // of the compressed protocol
	// maxPayload is the size of a packet that the next one continues.
	maxPayload = 1<<24 - 1
)

// event is what a framer found next.
type event uint8

const (
	starved    event = iota // the input is used up
	gotHeader               // size and seq are set
	gotPayload              // body is set too
	hitGap                  // a header was not copied
)

// framer splits one direction of a stream into packets, or into compressed frames. It joins the packets that
// carry a payload of 16 MB or more.
type framer struct {
	size int    // of the payload, as far as its headers have been read
	body []byte // the payload's start, up to its first gap; valid until the next call
	seen int    // bytes of this payload and its headers that have been read

	left   int // bytes of the current packet
	split  wire.Gatherer
	header [frameHeader]byte
	have   uint8 // bytes of the header
	inside bool  // the header is complete
	done   bool  // the payload has been returned
}

func uint24(b []byte) int { return int(b[0]) | int(b[1])<<8 | int(b[2])<<16 }

// seq returns the sequence id in the latest header.
func (f *framer) seq() byte { return f.header[3] }

// between reports whether the next byte starts a payload's first header.
func (f *framer) between() bool { return f.seen == 0 || f.done }

// whole reports whether body is all of the payload.
func (f *framer) whole() bool { return len(f.body) == f.size }

func (f *framer) reset() {
	f.split.Reset()
	*f = framer{}
}

// next reads up to the next event. It keeps at most keep bytes of a payload.
func (f *framer) next(in *wire.Cursor, headerSize, keep int) event {
	if f.done {
		f.reset()
	}
	// Nearly every header lies whole in what was copied.
	if f.seen == 0 && headerSize == packetHeader && len(in.Data) >= packetHeader {
		copy(f.header[:packetHeader], in.Data[:packetHeader])
		size := uint24(in.Data)
		f.size, f.left, f.seen, f.inside, in.Data = size, size, packetHeader, true, in.Data[packetHeader:]
		return gotHeader
	}
	for {
		if !f.inside {
			n, gap := in.Fill(f.header[f.have:headerSize])
			f.have += uint8(n)
			f.seen += n
			if gap {
				return hitGap
			}
			if int(f.have) < headerSize {
				return starved
			}
			f.left, f.have, f.inside = uint24(f.header[:]), 0, true
			f.size += f.left
			if f.seen == headerSize {
				return gotHeader
			}
		}
		if f.readPayload(in, keep); f.left > 0 {
			return starved
		}
		f.inside = false
		if headerSize == frameHeader || uint24(f.header[:]) < maxPayload {
			f.done = true
			return gotPayload
		}
	}
}

func (f *framer) readPayload(in *wire.Cursor, keep int) {
	if f.left == f.size && f.size <= len(in.Data) && f.size < maxPayload {
		f.body, in.Data = in.Data[:min(f.size, keep)], in.Data[f.size:]
		f.seen += f.size
		f.left = 0
		return
	}
	body, n := f.split.Add(in, f.left, keep)
	f.body, f.left, f.seen = body, f.left-n, f.seen+n
}
