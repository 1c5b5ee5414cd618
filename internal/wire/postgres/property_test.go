package postgres

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sqltime/sqltime/internal/wire"
	"github.com/sqltime/sqltime/internal/wire/wiretest"
)

// conversation draws a valid stream, and returns it with the number of its exchanges.
func conversation(t *rapid.T) (wire.Options, script, int) {
	var s script
	exchanges := 0
	for _, kind := range rapid.SliceOfN(rapid.IntRange(0, 8), 1, 8).Draw(t, "kinds") {
		n := rapid.IntRange(0, 40).Draw(t, "size")
		done := parsed + bound + result(n)
		exchanges++
		switch kind {
		case 0:
			s = join(s, roundTrip("select "+strings.Repeat("1", n), result(n)))
		case 1:
			s = join(s, roundTrip("a; b", result(n), notice, failure("22012")))
		case 2:
			s = join(s, prepared("s", "a"))
		case 3:
			s = join(s, executed("s"), server(notification))
		case 4:
			s = join(s, client(strings.Repeat(unnamed("a"), n+1), syncs), server(strings.Repeat(done, n+1), inBlock))
			exchanges += n
		case 5:
			s = join(s, client(query("copy")), server(copyIn), client(message('d', query("a")), copyDone), server(complete("COPY 1"), idle))
		case 6:
			s = join(s, client(unnamed("a"), flush), server(done), client(syncs), server(idle))
		case 7:
			s = join(s, client(query("a"), unnamed("b"), syncs), server(result(n), idle, done, idle))
			exchanges++
		case 8:
			s = join(s, client(unnamed("a"), syncs), server(failure("42601")), server(idle))
		}
	}
	options := wire.Options{Fresh: rapid.Bool().Draw(t, "fresh"), KeepParams: rapid.Bool().Draw(t, "keep")}
	if options.Fresh {
		return options, join(client(hello), server(auth(3, "")), client(password), server(welcome), s), exchanges + 1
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

func TestCutRepliesKeepTheExchanges(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		options, s, _ := conversation(t)
		whole, _ := play(options, s, wiretest.Unsplit)
		for i := range s {
			if !s[i].Client {
				s[i].Cut = true
				s[i].Head, s[i].Tail = rapid.IntRange(0, 200).Draw(t, "head"), rapid.SampledFrom([]int{0, 32}).Draw(t, "tail")
			}
		}
		cut, _ := play(options, s, wiretest.Unsplit)
		if !slices.EqualFunc(whole, cut, func(a, b seen) bool { return a.arrived == b.arrived }) {
			t.Fatalf("whole: %+v\ncut:   %+v", whole, cut)
		}
	})
}

func FuzzDecoder(f *testing.F) {
	for _, s := range []script{
		join(client(askSSL), server("N"), login, select1),
		join(client(askSSL), server("S"), client(record(22, 9)), server(sealed(9)), client(sealed(36), sealed(9))),
		join(prepared("s", "a"), executed("s"), roundTrip("deallocate s", complete("DEALLOCATE"))),
		join(client(parse("s", "a"), unnamed("b"), flush, closeStatement("s"), run("s"), syncs), server(parsed, failure("42601"), idle)),
		join(client(unnamed("copy"), syncs), server(parsed, bound, copyIn), client(message('d', "1"), copyDone, syncs), server(idle)),
	} {
		f.Add(s[0].Data[0] == 0, s.Seed())
	}
	f.Fuzz(func(t *testing.T, isFresh bool, input []byte) {
		s := wiretest.FromFuzz(input, 3)
		all, d := play(wire.Options{Fresh: isFresh, Trusted: true, KeepParams: true}, s, wiretest.Unsplit)
		for _, x := range all {
			if x.end < x.arrived {
				t.Errorf("ends before it starts: %+v", x)
			}
		}
		if d.Current() != nil || d.weight != 0 {
			t.Errorf("something is open after Close")
		}
	})
}
