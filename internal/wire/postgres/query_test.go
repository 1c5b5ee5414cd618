package postgres

import (
	"strings"
	"testing"

	"github.com/sqltime/sqltime/internal/wire"
	"github.com/sqltime/sqltime/internal/wire/wiretest"
)

func TestQuery(t *testing.T) {
	disguised := message('d', query("drop table t")+idle)
	runScenarios(t, []scenario{
		{
			name: "rows in two sends", script: join(client(query("a")), server(columns, rows(2)), server(selected(1), idle)),
			want:  want("statement [a] rows=3 |0 2 2"),
			check: func(x seen) bool { return x.replyBytes == int64(len(result(3)+idle)) },
		},
		{
			name:   "several statements and errors",
			script: join(client(query("a; b")), server(result(2), notice, failure("22012"), failure("57014")), server(broken)),
			want:   want("statement [a; b] rows=2 error=22012 |0 2 2"), check: transaction(wire.InTransaction),
		},
		{name: "ping", script: roundTrip(";", message('I', "")), want: want("statement [;]"), check: transaction(wire.NoTransaction)},
		{
			name: "copy in",
			script: join(client(query("copy")), server(copyIn), client(disguised, syncs), client(copyDone),
				server(complete("COPY 1"), idle), select1),
			want: want("statement [copy] |0 4 4", selected1),
		},
		{
			name: "copy in that fails while data is on its way",
			script: join(client(query("copy")), server(copyIn), client(disguised), server(failure("22P02"), idle),
				client(disguised, copyDone), select1),
			want: want("statement [copy] error=22P02", selected1+" |5 6 6"),
		},
		{
			name:   "copy out",
			script: roundTrip("copy", message('H', "\x00\x00\x00"), disguised, copyDone, complete("COPY 1")),
			want:   want("statement [copy]"),
		},
		{
			name: "unasked messages",
			script: join(select1, server(notification, message('S', strs("TimeZone", "UTC")), notice[:7]),
				client(query("a")), server(notice[7:], notification, idle)),
			want: want(selected1, "statement [a] |3 4 4"), check: func(x seen) bool { return x.replyBytes == readySize },
		},
		{
			name: "function call", script: join(client(message('F', be(4, 9)+be(6, 0))), server(message('V', be(4, -1)), idle)),
			want: want("command function call"),
		},
		{
			name:   "nothing to report",
			script: join(client(syncs), server(idle), client(closeStatement("s"), syncs), server(closed, idle), client(flush, goodbye)),
		},
		{
			name: "too long", script: roundTrip(strings.Repeat("x", 2*wire.MaxText)),
			want: want("statement [" + strings.Repeat("x", 32) + "] cut"),
		},
		{
			name: "killed", script: join(client(query("a")), server(failure("57P01"))),
			want: want("statement [a] error=57P01 unfinished |0 1 2"),
		},
	})
}

func TestCurrent(t *testing.T) {
	current := func(want string) script {
		return script{{Call: func(d wire.Decoder) {
			if got := summarise(d.Current()); got != want {
				t.Errorf("Current gives %q, want %q", got, want)
			}
		}}}
	}
	all, _ := play(trusted, join(
		current("none"), client(query("first")[:8]), current("statement (not copied)"), client(query("first")[8:]),
		current("statement [first]"), server(idle), current("none"),
		client(syncs, unnamed("a"), unnamed("b"), syncs), current("statement [a]"),
		server(idle, parsed, bound, result(0)), current("statement [b]"), server(parsed, bound, result(0), idle),
	), wiretest.Unsplit)
	if len(all) != 3 || all[0].next != "none" || all[1].next != "statement [b]" || all[2].next != "none" {
		t.Errorf("inside Emit: %+v", all)
	}
}
