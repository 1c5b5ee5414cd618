package mysql

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/sqltime/sqltime/internal/wire"
	"github.com/sqltime/sqltime/internal/wire/wiretest"
)

// conversation draws a valid stream, and returns it with the number of its exchanges.
func conversation(t *rapid.T) (wire.Options, script, int) {
	result := rapid.SampledFrom([]func(int, uint64) []string{classic, modern}).Draw(t, "result")
	count := rapid.IntRange(0, 40)
	var s script
	exchanges := 0
	for _, kind := range rapid.SliceOfN(rapid.IntRange(0, 8), 1, 8).Draw(t, "kinds") {
		exchanges++
		switch kind {
		case 0:
			s = join(s, roundTrip("select "+numbers(count.Draw(t, "text")), result(count.Draw(t, "rows"), 2)...))
		case 1:
			s = join(s, roundTrip("call p()", append(result(count.Draw(t, "rows"), statusMoreResults), okay)...))
		case 2:
			s = join(s, roundTrip("alter table t", progress, failure(1205)))
		case 3:
			s = join(s, prepared(1, "do ?"))
		case 4:
			s = join(s, ask(execute(1, 0, "\x00\x01\xfd\x00", counted("value"))), answer(result(count.Draw(t, "rows"), 3)...))
		case 5:
			s = join(s, ask(closeStmt(1)), run("\x02docks"))
		case 6:
			s = join(s, select1, roundTrip("load data", "\xfbf"), client(packets(2, query("drop table t"), "")), server(packets(4, okay)))
			exchanges++
		case 7:
			s = join(s, ask(query("select c"), "\x0e"), server(packets(1, result(count.Draw(t, "rows"), 2)...), packets(1, okay)))
			exchanges++
		case 8:
			s = join(s, roundTrip("use shop", okay))
		}
	}
	var flags uint64
	if frame := rapid.SampledFrom([]func(uint64, string) string{nil, nil, rawFrame, zlibFrame, zstdFrame}).Draw(t, "frame"); frame != nil {
		flags = clientCompress
		for i := range s {
			s[i].Data = []byte(frame(uint64(s[i].Data[3]), string(s[i].Data)))
		}
	}
	options := wire.Options{Fresh: rapid.Bool().Draw(t, "fresh"), KeepParams: rapid.Bool().Draw(t, "keep")}
	if options.Fresh {
		return options, join(login(flags), s), exchanges + 1
	}
	return options, s, exchanges
}

func TestAnySplitGivesTheSameExchanges(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		options, s, exchanges := conversation(t)
		whole, _ := play(options, s, wiretest.Unsplit)
		split, _ := play(options, s, func(n int) int { return rapid.IntRange(1, n).Draw(t, "chunk") })
		if len(whole) != exchanges || !slices.Equal(whole, split) {
			t.Fatalf("want %d exchanges\nwhole: %+v\nsplit: %+v", exchanges, whole, split)
		}
	})
}

func TestCutRepliesKeepTheExchangesAndTheirTimes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		options, s, _ := conversation(t)
		// Until one reply has been read, the decoder does not know that the stream is MySQL's.
		first := slices.IndexFunc(s, func(st wiretest.Step) bool { return !st.Client })
		whole, _ := play(options, s, wiretest.Unsplit)
		for i := range s {
			if !s[i].Client && (i > first || options.Fresh) {
				s[i].Cut = true
				s[i].Head, s[i].Tail = rapid.IntRange(0, 200).Draw(t, "head"), rapid.SampledFrom([]int{0, 32}).Draw(t, "tail")
			}
		}
		cut, _ := play(options, s, wiretest.Unsplit)
		if !slices.EqualFunc(whole, cut, func(a, b seen) bool { return a.arrived == b.arrived && a.end == b.end }) {
			t.Fatalf("whole: %+v\ncut:   %+v", whole, cut)
		}
	})
}

func FuzzDecoder(f *testing.F) {
	for _, s := range []script{
		join(login(clientQueryAttributes), ask(withTrace+"do 1"), answer(classic(2, 2)...)),
		join(prepared(1, "do ?"), ask("\x18"+le(6, 1)+"x"), run(execute(1, 0, "\x00\x01\xfd\x00")), run("\xfa"+le(4, 1)+"\x00\x00\x01")),
		join(roundTrip("load data", "\xfbf"), client(packets(2, "a", "")), server(packets(4, okay)), run("\x11a\x00\x00b\x00")),
		join(hello, client(packets(1, sslRequest(clientSSL)), record(22, 9)), server(data13(9)), client(data13(36), data13(9))),
		join(login(clientCompress), client(zlibFrame(0, packets(0, query("do 1")))), server(zstdFrame(1, packets(1, okay)))),
	} {
		f.Add(!s[0].Client, s.Seed())
	}
	f.Fuzz(func(t *testing.T, isFresh bool, input []byte) {
		s := wiretest.FromFuzz(input, 1)
		all, d := play(wire.Options{Fresh: isFresh, Trusted: true, KeepParams: true}, s, wiretest.Unsplit)
		for _, x := range all {
			if x.end < x.arrived {
				t.Errorf("ends before it starts: %+v", x)
			}
		}
		if d.Current() != nil || d.queue.bytes != 0 {
			t.Errorf("something is open after Close")
		}
	})
}
