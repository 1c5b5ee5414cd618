package pcap

import (
	"bytes"
	"slices"
)

const (
	// Past either of these, what is missing before the segments that came early is given up for lost.
	mostEarly      = 4096
	mostEarlyBytes = 8 << 20
	// A segment further ahead than this is not of this stream.
	furthestAhead = 1 << 30
)

// stream puts one direction of a connection in order.
type stream struct {
	next    uint32
	started bool
	early   []segment // by sequence number
	bytes   int
	deliver func(*segment) // a gap has no data
}

func (st *stream) ahead(seq uint32) int { return int(int32(seq - st.next)) }

func (st *stream) add(s *segment) {
	if !st.started {
		st.next, st.started = s.seq, true
	}
	switch ahead := st.ahead(s.seq); {
	case ahead <= 0:
		st.take(s)
		st.takeEarly(s)
	case ahead < furthestAhead:
		i, _ := slices.BinarySearchFunc(st.early, ahead, func(e segment, ahead int) int { return st.ahead(e.seq) - ahead })
		kept := *s
		kept.data = bytes.Clone(s.data)
		st.early, st.bytes = slices.Insert(st.early, i, kept), st.bytes+len(s.data)
		if len(st.early) > mostEarly || st.bytes > mostEarlyBytes {
			st.skipTo(st.early[0].seq)
		}
	}
}

// take delivers what is new in a segment.
func (st *stream) take(s *segment) {
	old := -st.ahead(s.seq)
	if old >= s.length {
		return
	}
	fresh := *s
	fresh.seq, fresh.length, fresh.data = st.next, s.length-old, s.data[min(old, len(s.data)):]
	st.next += uint32(fresh.length)
	st.deliver(&fresh)
}

// takeEarly delivers the segments that no longer wait for another. Nobody could read them before that one came.
func (st *stream) takeEarly(filler *segment) {
	taken := 0
	for ; taken < len(st.early) && st.ahead(st.early[taken].seq) <= 0; taken++ {
		s := &st.early[taken]
		s.at, st.bytes = max(s.at, filler.at), st.bytes-len(s.data)
		st.take(s)
	}
	st.early = slices.Delete(st.early, 0, taken)
}

// skipTo gives up on whatever is missing before seq, which the capture dropped but the peer did not.
func (st *stream) skipTo(seq uint32) {
	for st.started && st.ahead(seq) > 0 && st.ahead(seq) < furthestAhead {
		gap := segment{seq: st.next, length: st.ahead(seq)}
		if len(st.early) > 0 && st.ahead(st.early[0].seq) <= gap.length {
			gap.length, gap.at = st.ahead(st.early[0].seq), st.early[0].at
		}
		st.take(&gap)
		st.takeEarly(&gap)
	}
}

// finish delivers all that is left.
func (st *stream) finish() {
	for len(st.early) > 0 {
		st.skipTo(st.early[0].seq)
	}
}
