package mysql

import (
	"bytes"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"

	"github.com/sqltime/sqltime/internal/ledger"
	"github.com/sqltime/sqltime/internal/wire"
)

// The limits of one frame. What lies beyond them is a gap, like bytes that were not copied.
const (
	maxFrame    = 256 << 10
	maxInflated = 1 << 20
)

// compression is the layer of frames around the packets. Each frame is compressed by itself and gives its
// inflated size, so the packets' framing survives a frame that cannot be inflated.
type compression struct {
	requests, replies framer
	tcpSeq            ledger.Count // of the client's latest frame
	lost              bool         // a header of the server's was not copied
}

func inflatedSize(header []byte) int { return uint24(header[packetHeader:]) }

func isZlib(b []byte) bool { return len(b) >= 2 && b[0] == 0x78 && (0x7800+int(b[1]))%31 == 0 }
func isZstd(b []byte) bool { return bytes.HasPrefix(b, []byte("\x28\xb5\x2f\xfd")) }

// looksCompressed reports whether head, the start of a turn, is more likely a frame than a packet.
func looksCompressed(head []byte) bool {
	if len(head) < frameHeader || isExecute(head[packetHeader:]) {
		return false
	}
	return inflatedSize(head) == 0 || isZlib(head[frameHeader:]) || isZstd(head[frameHeader:])
}

func (d *Decoder) requestFrames(in *wire.Cursor, c *wire.Chunk) {
	z := d.frames
	for d.listening() {
		if z.requests.between() && in.Len() > 0 {
			if d.next == nil && d.requests.between() && !d.uploading {
				d.begin(c, c.SeqAt(in))
			}
			if d.next != nil {
				z.tcpSeq = d.next.TCPSeq
			}
		}
		switch z.requests.next(in, frameHeader, maxFrame) {
		case starved:
			return
		case hitGap:
			d.requestGap(c)
		case gotHeader:
		case gotPayload:
			inflater := inflaters.Get().(*inflater)
			packets := inflater.open(&z.requests)
			d.requestPackets(&packets, c)
			inflaters.Put(inflater)
		}
	}
}

func (d *Decoder) replyFrames(in *wire.Cursor, c *wire.Chunk) {
	z := d.frames
	for x := d.queue.Front(); x != nil; x = d.queue.Front() {
		if z.lost {
			x.ReplyBytes += int64(in.Len())
			d.goBlind(&wire.Cursor{Gap: in.Len()}, 0, c)
			return
		}
		switch z.replies.next(in, frameHeader, maxFrame) {
		case starved:
			if z.replies.seen > 0 && d.reply.stage != atFinalEOF {
				x.End = c.Done
			}
			return
		case hitGap:
			x.ReplyBytes += int64(z.replies.seen)
			z.lost = true
		case gotHeader:
			if !d.join.certain && !d.reply.begun && z.replies.seq() == 0 {
				d.fail()
			}
		case gotPayload:
			x.ReplyBytes += int64(z.replies.seen)
			inflater := inflaters.Get().(*inflater)
			packets := inflater.open(&z.replies)
			d.replyPackets(&packets, c)
			inflaters.Put(inflater)
		}
	}
	d.dropReply()
}

// inflaters are shared between connections, since each is far larger than a decoder.
var inflaters = sync.Pool{New: func() any { return new(inflater) }}

type inflater struct {
	source bytes.Reader
	zlib   io.ReadCloser
	zstd   *zstd.Decoder
	out    []byte
}

// open returns as much as can be had of the contents of the frame that f has just read.
func (i *inflater) open(f *framer) wire.Cursor {
	size := inflatedSize(f.header[:])
	if size == 0 {
		return wire.Cursor{Data: f.body, Gap: f.size - len(f.body)}
	}
	n := 0
	if r := i.reader(f.body); r != nil {
		want := min(size, maxInflated)
		if cap(i.out) < want {
			i.out = make([]byte, max(want, min(2*cap(i.out), maxInflated)))
		}
		// An error means a cut or damaged frame, and leaves the bytes before it good.
		n, _ = io.ReadFull(r, i.out[:want])
	}
	i.source.Reset(nil)
	return wire.Cursor{Data: i.out[:n], Gap: size - n}
}

func (i *inflater) reader(frame []byte) io.Reader {
	switch {
	case isZlib(frame):
		// The checksum is of no use for a cut frame, so the wrapper is skipped.
		i.source.Reset(frame[2:])
		if i.zlib == nil {
			i.zlib = flate.NewReader(&i.source)
		} else if i.zlib.(flate.Resetter).Reset(&i.source, nil) != nil {
			return nil
		}
		return i.zlib
	case isZstd(frame):
		i.source.Reset(frame)
		if i.zstd == nil {
			// With a concurrency of one it starts no goroutines, and so needs no closing.
			decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxPayload+1))
			if err != nil {
				return nil
			}
			i.zstd = decoder
		}
		if i.zstd.Reset(&i.source) != nil {
			return nil
		}
		return i.zstd
	default:
		return nil
	}
}
