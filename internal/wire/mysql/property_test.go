package mysql

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/sqltime/sqltime/internal/wire"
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
			s[i].data = []byte(frame(uint64(s[i].data[3]), string(s[i].data)))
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
		whole, _ := play(options, s, unsplit)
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
		first := slices.IndexFunc(s, func(st step) bool { return !st.client })
		whole, _ := play(options, s, unsplit)
		for i := range s {
			if !s[i].client && (i > first || options.Fresh) {
				s[i].cut = true
				s[i].head, s[i].tail = rapid.IntRange(0, 200).Draw(t, "head"), rapid.SampledFrom([]int{0, 32}).Draw(t, "tail")
			}
		}
		cut, _ := play(options, s, unsplit)
		if !slices.EqualFunc(whole, cut, func(a, b seen) bool { return a.arrived == b.arrived && a.end == b.end }) {
			t.Fatalf("whole: %+v\ncut:   %+v", whole, cut)
		}
	})
}

// A fuzz input is a series of steps: a byte of flags, a length, and that many bytes.
const (
	fuzzClient = 1 << iota
	fuzzCut
	fuzzTail
	fuzzCall
)

func FuzzDecoder(f *testing.F) {
	for _, s := range []script{
		join(login(clientQueryAttributes), ask(withTrace+"do 1"), answer(classic(2, 2)...)),
		join(prepared(1, "do ?"), ask("\x18"+le(6, 1)+"x"), run(execute(1, 0, "\x00\x01\xfd\x00")), run("\xfa"+le(4, 1)+"\x00\x00\x01")),
		join(roundTrip("load data", "\xfbf"), client(packets(2, "a", "")), server(packets(4, okay)), run("\x11a\x00\x00b\x00")),
		join(hello, client(packets(1, sslRequest(clientSSL)), record(22, 9)), server(data13(9)), client(data13(36), data13(9))),
		join(login(clientCompress), client(zlibFrame(0, packets(0, query("do 1")))), server(zstdFrame(1, packets(1, okay)))),
	} {
		var input []byte
		for _, st := range s {
			var flags byte
			if st.client {
				flags = fuzzClient
			}
			input = append(append(input, flags, byte(len(st.data))), st.data...)
		}
		f.Add(!s[0].client, input)
	}
	calls := join(settle, lose, plaintext, script{{call: func(d *Decoder) { d.Current() }}})
	f.Fuzz(func(t *testing.T, isFresh bool, input []byte) {
		var s script
		for len(input) >= 2 {
			flags, n := input[0], min(int(input[1]), len(input)-2)
			st := step{client: flags&fuzzClient != 0, data: input[2 : 2+n], cut: flags&fuzzCut != 0, head: int(flags >> 4)}
			if flags&fuzzTail != 0 {
				st.tail = 32
			}
			if flags&fuzzCall != 0 {
				st.call = calls[flags>>6].call
			}
			s, input = append(s, st), input[2+n:]
		}
		all, d := play(wire.Options{Fresh: isFresh, Trusted: true, KeepParams: true}, s, unsplit)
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
