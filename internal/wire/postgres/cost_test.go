package postgres

import (
	"strings"
	"testing"

	"github.com/sqltime/sqltime/internal/wire"
	"github.com/sqltime/sqltime/internal/wire/wiretest"
)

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
	wiretest.NewFeed(prepared("s", pointSelect)).Into(d)
	return d
}

func TestStatementsDoNotAllocate(t *testing.T) {
	for name, s := range workloads {
		d, f := warmDecoder(), wiretest.NewFeed(s)
		// The race detector makes a pool drop a quarter of what it is given, so the best of several runs counts.
		least := 1.0
		for range 30 {
			least = min(least, testing.AllocsPerRun(1, func() { f.Into(d) }))
		}
		if least > 0 {
			t.Errorf("%s allocates", name)
		}
	}
}

func BenchmarkStatement(b *testing.B) {
	for name, s := range workloads {
		b.Run(name, func(b *testing.B) {
			d, f := warmDecoder(), wiretest.NewFeed(s)
			b.ReportAllocs()
			for b.Loop() {
				f.Into(d)
			}
		})
	}
}
