package pcap

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
)

// boundedBlocks passes a pcapng file on, up to the first block whose lengths cannot be right. The library
// allocates whatever they say.
type boundedBlocks struct {
	reader *bufio.Reader
	order  binary.ByteOrder
	left   int // of the current block
}

var errBlock = errors.New("a block's length is impossible")

func (b *boundedBlocks) Read(p []byte) (int, error) {
	if b.left == 0 {
		if err := b.check(); err != nil {
			return 0, err
		}
	}
	n, err := b.reader.Read(p[:min(len(p), b.left)])
	if b.left -= n; errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

func (b *boundedBlocks) check() error {
	const oldPacket, simplePacket, enhancedPacket, secrets = 2, 3, 6, 10
	head, err := b.reader.Peek(24)
	if len(head) == 0 {
		return err
	}
	if len(head) < 12 {
		return io.ErrUnexpectedEOF
	}
	if string(head[:4]) == ngMagic {
		b.order = binary.ByteOrder(binary.LittleEndian)
		if head[8] == 0x1a {
			b.order = binary.BigEndian
		}
	}
	b.left = int(b.order.Uint32(head[4:]))
	inner := 0
	switch kind := b.order.Uint32(head); {
	case (kind == oldPacket || kind == enhancedPacket) && len(head) >= 24:
		inner = int(b.order.Uint32(head[20:]))
	case kind == simplePacket:
		inner = min(int(b.order.Uint32(head[8:])), b.left+largestPacket) - largestPacket + 1
	case kind == secrets && len(head) >= 16:
		inner = int(b.order.Uint32(head[12:]))
	}
	if b.left < 12 || b.left > 16*largestPacket || inner > b.left {
		b.left = 0
		return errBlock
	}
	return nil
}
