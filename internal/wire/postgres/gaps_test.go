package postgres

import (
	"slices"
	"strings"
	"testing"

	"github.com/sqltime/sqltime/internal/wire"
)

func TestJoiningMidway(t *testing.T) {
	status := message('d', "r"+strings.Repeat("\x00", standbyStatusSize-1))
	runScenarios(t, []scenario{
		{name: "in a reply", script: join(server(result(9)[33:], idle), select1), want: want(selected1)},
		{
			name:   "in a literal",
			script: join(client("secret'", query("hidden")), client(query("hidden")), server(idle), select1), want: want(selected1),
		},
		{name: "a malformed message", script: join(client(message('Q', "a\x00b\x00")), server(idle), select1), want: want(selected1)},
		{name: "a message that never ends", script: join(client("Q"+be(4, 999)+"secret"), server(idle), select1), want: want(selected1)},
		{
			name:   "in COPY data",
			script: join(client(message('d', strings.Repeat("r", standbyStatusSize)), copyDone), server(idle), select1),
			want:   want(selected1),
		},
		{name: "in a login", script: join(client(password), server(welcome), select1), want: want(selected1)},
		{name: "after a loss", script: join(select1, client(query("a")), lose, server(idle), select1), want: want(selected1, selected1)},
		{name: "a standby", script: join(client(status), select1), foreign: true},
		{name: "replication begins", script: join(client(query("START")), server(message('W', be(3, 0))), select1), foreign: true},
		{name: "HTTP", script: slices.Repeat(join(client("POST / HTTP/1.1"), server("HTTP/1.1 200")), wire.MaxFailures), foreign: true},
	})
}

func TestGaps(t *testing.T) {
	ask, long := client(query("a")), strings.Repeat("x", 999)
	hugeBind := message('B', strs("", "")+be(2, 0)+be(2, 1)+be(4, len(long))+long+be(2, 0))
	runScenarios(t, []scenario{
		{
			name:   "the tail gives the end and the rows",
			script: join(ask, server(columns, rows(99)).Copied(320, 32), settle, server(selected(200), inBlock).Copied(320, 32)),
			want:   want("statement [a] rows=200 |0 3 3"), check: transaction(wire.InTransaction),
		},
		{
			name: "the end is split between sends", script: join(ask, server(rows(99), idle[:2]).Copied(9, 32), server(idle[2:])),
			want: want("statement [a] rows=? |0 2 2"),
		},
		{
			name: "no tail", script: join(ask, server(result(9), idle).Copied(9, 0), ask, server(result(9), idle).Copied(9, 0), settle),
			want: want("statement [a] rows=? |0 1 2", "statement [a] rows=? |2 3 4"), check: transaction(wire.TransactionUnknown),
		},
		{name: "closed among the rows", script: join(ask, server(rows(99)).Copied(9, 32)), want: want("statement [a] rows=? unfinished")},
		{
			name: "a gap within one row", script: join(ask, server(message('D', long), complete("FETCH 1"), idle).Copied(9, 32)),
			want: want("statement [a] rows=1"),
		},
		{
			name: "a flushed portal", script: join(client(unnamed("a"), flush), server(parsed, bound, rows(99), suspended).Copied(20, 32)),
			want: want("statement [a] rows=? |0 1 1"),
		},
		{
			name:   "a pipelined statement runs on",
			script: join(client(query("a"), query("b")), server(result(99), idle).Copied(9, 32), settle, server(idle)),
			want:   want("statement [a] rows=99", "statement [b] |0 3 3"),
		},
		{
			name:   "a ReadyForQuery in the gap",
			script: join(client(query("a"), query("b")), server(rows(9), idle, rows(9), idle).Copied(9, 32), select1),
			want:   want("statement [a] rows=?", "statement [b] rows=? |0 1 2", selected1+" |2 3 3"),
		},
		{name: "in a text", script: join(client(query(long)).Copied(8, 32), server(idle)), want: want("statement [xxx] cut")},
		{
			name:   "over an Execute",
			script: join(client(parse("", "a"), hugeBind, execute(""), syncs).Copied(40, 0), server(parsed, bound, selected(1), idle), select1),
			want:   want("statement [a] rows=1", selected1),
		},
		{
			name: "in COPY data",
			script: join(client(query("copy")), server(copyIn), client(strings.Repeat(message('d', "1\n"), 99)).Copied(9, 32),
				client(query("data")), server(complete("COPY 99"), idle), select1),
			want: want("statement [copy] |0 4 4", selected1),
		},
	})
}
