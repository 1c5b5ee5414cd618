package pcap

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
	"pgregory.net/rapid"

	"github.com/sqltime/sqltime/internal/ledger"
	"github.com/sqltime/sqltime/internal/source"
)

type collected struct {
	ledger.Tee
	statements []string
}

func (c *collected) Statement(s *ledger.Statement) {
	c.statements = append(c.statements, fmt.Sprint(s.Query.SQL, " ", s.RowsSent.N, " ", s.Total, " ", s.Parts[ledger.Client]))
}

// sent is a segment of a made-up connection to an unusual port.
type sent struct {
	ms         int
	fromServer bool
	seq, ack   uint32
	data       string
	shut       bool
}

func mysqlPacket(seq byte, payload string) string {
	return string([]byte{byte(len(payload)), 0, 0, seq}) + payload
}

var (
	request = mysqlPacket(0, "\x03SELECT qty FROM crates")
	reply   = mysqlPacket(1, "\x01") + mysqlPacket(2, "\x03def"+strings.Repeat("\x00", 18)) + mysqlPacket(3, "\xfe\x00\x00\x02\x00") +
		mysqlPacket(4, "\x017") + mysqlPacket(5, "\x018") + mysqlPacket(6, "\xfe\x00\x00\x02\x00")
	linkHeaders = map[int]string{
		linkRaw: "", linkNull: "\x02\x00\x00\x00", linkEthernet: strings.Repeat("\x00", 12) + "\x81\x00\x00\x07\x08\x00",
		linkCooked: strings.Repeat("\x00", 14) + "\x08\x00", linkCooked2: "\x08\x00" + strings.Repeat("\x00", 18),
	}
)

func read(t interface{ Fatal(...any) }, link int, segments []sent) []string {
	var file bytes.Buffer
	w := pcapgo.NewWriter(&file)
	err := w.WriteFileHeader(65535, layers.LinkType(link))
	for _, s := range segments {
		packet := make([]byte, 40)
		packet[0], packet[9], packet[32], packet[33], packet[34] = 0x45, protocolTCP, 5<<4, flagACK, 0xff
		ports := []uint16{40000, 7001}
		if s.fromServer {
			slices.Reverse(ports)
		}
		if s.shut {
			packet[34] = 0
		}
		binary.BigEndian.PutUint16(packet[2:], uint16(40+len(s.data)))
		binary.BigEndian.PutUint16(packet[20:], ports[0])
		binary.BigEndian.PutUint16(packet[22:], ports[1])
		binary.BigEndian.PutUint32(packet[24:], s.seq)
		binary.BigEndian.PutUint32(packet[28:], s.ack)
		frame := []byte(linkHeaders[link] + string(packet) + s.data)
		if err == nil {
			err = w.WritePacket(gopacket.CaptureInfo{Timestamp: time.UnixMilli(1e12 + int64(s.ms)), CaptureLength: len(frame), Length: len(frame)}, frame)
		}
	}
	var got collected
	if err == nil {
		_, err = Read(source.File{Reader: &file, Name: "test"}, &got)
	}
	if err != nil {
		t.Fatal(err)
	}
	return got.statements
}

func TestAnySplitOrderAndRepeatGivesTheSameStatements(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		up, down := rapid.Uint32().Draw(t, "up"), rapid.Uint32().Draw(t, "down")
		var segments []sent
		for turn := range 3 {
			segments = append(segments, sent{ms: 100 * turn, seq: up, ack: down, data: request})
			up += uint32(len(request))
			var pieces []sent
			for at := 0; at < len(reply); {
				end := rapid.IntRange(at+1, len(reply)).Draw(t, "end")
				again := rapid.IntRange(0, at).Draw(t, "resent from")
				pieces = append(pieces, sent{100*turn + 20, true, down + uint32(again), up, reply[again:end], false})
				at = end
			}
			// The first shows where the server's stream stands.
			segments = slices.Concat(segments, pieces[:1], rapid.Permutation(pieces).Draw(t, "order"))
			down += uint32(len(reply))
		}
		link := rapid.SampledFrom([]int{linkRaw, linkNull, linkEthernet, linkCooked, linkCooked2}).Draw(t, "link")
		if got := read(t, link, segments); !slices.Equal(got, slices.Repeat([]string{"select qty from crates 2 20ms 0s"}, 3)) {
			t.Fatal(got)
		}
	})
}

func TestZeroWindowAndGap(t *testing.T) {
	up, down := uint32(len(request)), uint32(len(reply))
	got := read(t, linkRaw, []sent{
		{0, false, 0, 0, request, false},
		{10, true, 0, up, reply[:20], false},
		{20, false, up, 20, "", true},
		{520, false, up, 20, "", false},
		{530, true, 20, up, reply[20:], false},
		// The capture misses the middle of the second reply.
		{600, false, up, down, request, false},
		{610, true, down, 2 * up, reply[:12], false},
		{640, true, down + 20, 2 * up, reply[20:], false},
		{700, false, 2 * up, 2 * down, request, false},
		{705, true, 2 * down, 3 * up, reply, false},
	})
	if want := "select qty from crates 2 530ms 500ms|select qty from crates 2 40ms 0s|select qty from crates 2 5ms 0s"; strings.Join(got, "|") != want {
		t.Error(got)
	}
}
