package mysql

import (
	"strings"
	"testing"
	"unsafe"

	"github.com/sqltime/sqltime/internal/wire"
	"github.com/sqltime/sqltime/internal/wire/wiretest"
)

// pointSelect is a statement as a server reads it: the header, then the body.
func pointSelect(payload string) script {
	request := packets(0, payload)
	return join(client(request[:packetHeader]), client(request[packetHeader:]), answer(classic(1, 2)...))
}

var pointSelects = map[string]script{
	"text":    pointSelect(query("SELECT c FROM sbtest1 WHERE id=4711")),
	"execute": pointSelect(execute(1, 0, "\x00\x01\x08\x00", le(8, 4711))),
}

func warmDecoder() *Decoder {
	d := New(wire.Options{Emit: func(*wire.Exchange) {}})
	wiretest.NewFeed(prepared(1, "SELECT c FROM sbtest1 WHERE id=?")).Into(d)
	return d
}

func TestStatementsDoNotAllocate(t *testing.T) {
	for name, s := range map[string]script{
		"text": pointSelects["text"], "execute": pointSelects["execute"], "error": roundTrip("selec", failure(1064)),
		"long text": roundTrip(numbers(20000), okay), "no attributes": roundTrip("\x00\x01do 1", okay),
	} {
		d, f := warmDecoder(), wiretest.NewFeed(s)
		if n := testing.AllocsPerRun(200, func() { f.Into(d) }); n > 0 {
			t.Errorf("%s: %v allocations", name, n)
		}
	}
}

func TestIdleConnectionsHoldNoBuffers(t *testing.T) {
	request, reply := packets(0, query(strings.Repeat("x", 1<<20))), packets(1, classic(1, 2)...)
	scripts := []script{join(client(request[:100]), client(request[100:]), server(reply[:len(reply)-2]), server(reply[len(reply)-2:]))}
	for _, s := range junk {
		scripts = append(scripts, s)
	}
	var none wire.Gatherer
	for _, s := range scripts {
		d := New(trusted)
		wiretest.NewFeed(s).Into(d)
		if d.next != nil || d.queue.Front() != nil || d.requests.split != none || d.replies.split != none || d.frames != nil {
			t.Errorf("after %.20q the decoder holds %+v", s[0].Data, d)
		}
	}
	if size := unsafe.Sizeof(Decoder{}); size > 640 {
		t.Errorf("a decoder takes %d bytes", size)
	}
}

func BenchmarkPointSelect(b *testing.B) {
	for name, s := range pointSelects {
		b.Run(name, func(b *testing.B) {
			d, f := warmDecoder(), wiretest.NewFeed(s)
			b.ReportAllocs()
			for b.Loop() {
				f.Into(d)
			}
		})
	}
}
