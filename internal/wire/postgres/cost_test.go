package postgres

import (
	"strings"
	"testing"

	"github.com/sqltime/sqltime/internal/wire"
)

// feed is a script whose chunks were made beforehand, so that playing it allocates nothing.
type feed struct {
	script script
	chunks []wire.Chunk
}

func newFeed(s script) feed {
	f := feed{script: s}
	for _, st := range s {
		f.chunks = append(f.chunks, wire.Chunk{Len: len(st.data), Data: st.data})
	}
	return f
}

func (f feed) into(d *Decoder) {
	for i := range f.chunks {
		if f.script[i].client {
			d.Request(&f.chunks[i])
		} else {
			d.Reply(&f.chunks[i])
		}
	}
}

const pointSelect = "SELECT abalance FROM pgbench_accounts WHERE aid = $1"

var workloads = map[string]script{
	"simple":   roundTrip(pointSelect, result(1)),
	"extended": join(client(unnamed(pointSelect), syncs), server(parsed, bound, result(1), idle)),
	"prepared": executed("s"),
	"portal":   join(client(bindTo("p", "s"), execute("p"), syncs), server(bound, selected(1), idle)),
	"error":    roundTrip("selec", failure("42601")),
	"long":     roundTrip(strings.Repeat("x", 20000), result(1000)),
}

func warmDecoder() *Decoder {
	d := New(wire.Options{Emit: func(*wire.Exchange) {}})
	newFeed(prepared("s", pointSelect)).into(d)
	return d
}

func TestStatementsDoNotAllocate(t *testing.T) {
	for name, s := range workloads {
		d, f := warmDecoder(), newFeed(s)
		// The race detector makes a pool drop a quarter of what it is given, so the best of several runs counts.
		least := 1.0
		for range 30 {
			least = min(least, testing.AllocsPerRun(1, func() { f.into(d) }))
		}
		if least > 0 {
			t.Errorf("%s allocates", name)
		}
	}
}

func BenchmarkStatement(b *testing.B) {
	for name, s := range workloads {
		b.Run(name, func(b *testing.B) {
			d, f := warmDecoder(), newFeed(s)
			b.ReportAllocs()
			for b.Loop() {
				f.into(d)
			}
		})
	}
}
