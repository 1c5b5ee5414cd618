package mysql

import (
	"slices"
	"strings"
	"testing"

	"github.com/sqltime/sqltime/internal/wire"
)

var (
	select1 = roundTrip("select 1", classic(1, 2)...)
	// withTrace is a query's start with one attribute.
	withTrace = "\x03\x01\x01\x00\x01\xfe\x00" + counted("trace") + counted("abc")
)

const selected1 = "statement [select 1] rows=1"

func TestQueries(t *testing.T) {
	const more = statusMoreResults
	runScenarios(t, []scenario{
		{name: "EOF packets", script: roundTrip("select c", classic(3, 2)...), want: want("statement [select c] rows=3 |0 1 1")},
		{name: "no EOF packets", script: roundTrip("select c", modern(3, 2)...), want: want("statement [select c] rows=3 |0 1 1")},
		{
			name:   "empty results",
			script: join(roundTrip("select a", classic(0, 2)...), roundTrip("select b", modern(0, 2)...)),
			want:   want("statement [select a] |0 1 1", "statement [select b] |2 3 3"),
		},
		{name: "sequence ids wrap", script: roundTrip("select c", classic(600, 2)...), want: want("statement [select c] rows=600")},
		{
			name:   "rows that start like other packets",
			script: roundTrip("select c", "\x01", column, "\x00", "\xfb", "\x00\x00\x00\x02\x00\x00\x00", end),
			want:   want("statement [select c] rows=3"),
		},
		{
			name:   "several results",
			script: roundTrip("call p()", slices.Concat(classic(2, more), []string{okWith(more)}, classic(1, more), []string{okay})...),
			want:   want("statement [call p()] rows=3 |0 1 1"),
		},
		{name: "error", script: roundTrip("selec", failure(1064)), want: want("statement [selec] error=1064")},
		{
			name:   "error among the rows",
			script: roundTrip("select c", "\x01", column, eof, counted("x"), failure(1317)),
			want:   want("statement [select c] rows=1 error=1317"),
		},
		{
			name:   "progress reports",
			script: join(roundTrip("alter table t", progress), server(packets(2, progress, okay))),
			want:   want("statement [alter table t] |0 2 2"),
		},
		{
			name:   "omitted and present metadata",
			script: join(roundTrip("select a", "\x02\x00", eof, "\x01a\x01b", eof), roundTrip("select b", "\x01\x01", column, "\x01a", end)),
			want:   want("statement [select a] rows=1", "statement [select b] rows=1"),
		},
		{
			name:   "pipeline",
			script: join(ask(query("do 1"), "\x0e", query("do 2")), server(packets(1, okay), packets(1, okay)), answer(failure(1))),
			want:   want("statement [do 1] |0 1 1", "command ping |0 1 1", "statement [do 2] error=1 |0 2 2"),
		},
		{
			name:    "attributes",
			options: fresh,
			script:  join(login(clientQueryAttributes), ask(withTrace+"do 1"), answer(okay), roundTrip("\x00\x01do 2", okay)),
			want:    want("login", "statement [do 1] @trace=abc", "statement [do 2]"),
		},
		{
			name:   "attributes midway",
			script: join(roundTrip("\x00\x01do 1", okay), ask(withTrace+"do 2"), answer(okay)),
			want:   want("statement [do 1]", "statement [do 2] @trace=abc"),
		},
		{
			name:   "cut attributes hide the text",
			script: join(select1, ask(withTrace+"do 2").Copied(15, 0), answer(okay)),
			want:   want(selected1, "statement (not copied)"),
		},
		{
			name:   "long text",
			script: roundTrip("do "+strings.Repeat("1", wire.MaxText), okay),
			want:   want("statement [do 11111111111111111111111111111] cut"),
		},
		{
			name:    "transaction",
			script:  roundTrip("begin", okWith(statusInTransaction)),
			want:    want("statement [begin]"),
			session: func(s wire.Session) bool { return s.Transaction == wire.InTransaction },
		},
		{
			name:    "a deadlock ends the transaction",
			script:  join(roundTrip("begin", okWith(statusInTransaction)), roundTrip("do 1", failure(1213))),
			want:    want("statement [begin]", "statement [do 1] error=1213"),
			session: func(s wire.Session) bool { return s.Transaction == wire.NoTransaction },
		},
		{
			name:   "a change of mode applies to the next statement",
			script: join(select1, roundTrip("set sql_mode", okWith(statusNoBackslashEscapes)), roundTrip("do 1", okay)),
			want:   want(selected1, "statement [set sql_mode]", "statement [do 1] no-escapes"),
		},
		{
			name:   "the first status applies to its own statement",
			script: roundTrip("do 1", okWith(statusNoBackslashEscapes)),
			want:   want("statement [do 1] no-escapes"),
		},
		{
			name:   "unfinished",
			script: join(ask(query("select c"), query("do 1")), answer("\x01", column, eof, "\x01a")),
			want:   want("statement [select c] rows=1 unfinished |0 1 2", "statement [do 1] unfinished |0 1 2"),
		},
		{
			name:   "settling leaves a framed reply open",
			script: join(roundTrip("select c", "\x01", column), settle, server(packets(3, end))),
			want:   want("statement [select c] |0 3 3"),
		},
	})
}

func TestLargePackets(t *testing.T) {
	exact := "do " + strings.Repeat("1", maxPayload-4)
	runScenarios(t, []scenario{
		{
			name:   "request",
			script: join(ask(query(exact)), server(packets(2, okay)), select1),
			want:   want("statement [do 11111111111111111111111111111] cut", selected1),
		},
		{
			name:   "row that starts like an EOF",
			script: roundTrip("select c", "\x01", column, counted(strings.Repeat("\xfe", 1<<24)), end),
			want:   want("statement [select c] rows=1 |0 1 1"),
		},
		{
			name:   "request whose second header is in a gap",
			script: join(select1, ask(query(exact+"1")).Copied(20, 0), server(packets(2, okay)), select1),
			want:   want(selected1, "statement [do 111111111111] cut", selected1),
		},
	})
}

func TestLoadData(t *testing.T) {
	// One of these lines gets sequence id 0, and so is a perfect command.
	file := client(packets(2, append(slices.Repeat([]string{query("drop table t")}, 300), "")...))
	request, verdict := roundTrip("load data", "\xfbrows.txt"), server(packets(47, okay))
	runScenarios(t, []scenario{
		{name: "whole", script: join(request, file, verdict, select1), want: want("statement [load data] |0 3 3", selected1)},
		{
			name: "progress during a cut upload",
			script: join(request, client(packets(2, "aaaa", "bbbb")).Copied(6, 0), server(packets(4, progress)),
				ask(query("drop table t")), verdict, select1),
			want: want("statement [load data] |0 5 5", selected1),
		},
		{
			name:   "the server's request was not copied",
			script: join(select1, request.Copied(0, 0), file, verdict, select1),
			want:   want(selected1, "statement [load data] rows=? |2 5 5", selected1),
		},
		{name: "joined during the upload", script: join(file, verdict, select1), want: want(selected1)},
		{
			name:   "joined at a line that looks like a command",
			script: join(client(packets(0, query("drop table t"), "more", "")), server(packets(3, okay)), select1),
			want:   want(selected1),
		},
	})
}

func TestCommands(t *testing.T) {
	tracked := okWith(statusStateChanged) + counted("") + counted("\x00"+counted(counted("a")+counted("b"))+"\x01"+counted(counted("docks")))
	runScenarios(t, []scenario{
		{name: "init db", script: join(ask("\x02docks"), answer(okay)), want: want("command init db"), session: inDatabase("docks")},
		{name: "failed init db", script: join(ask("\x02docks"), answer(failure(1049))), want: want("command init db error=1049"), session: inDatabase("")},
		{name: "use", script: roundTrip("USE docks", okay), want: want("statement [USE docks]"), session: inDatabase("docks")},
		{name: "tracked schema", script: roundTrip("execute s", tracked), want: want("statement [execute s]"), session: inDatabase("docks")},
		{name: "field list", script: join(ask("\x04t\x00"), answer(column, column, eof)), want: want("command field list |0 1 1")},
		{name: "statistics", script: join(ask("\x09"), answer("Uptime: 1")), want: want("command statistics |0 1 1")},
		{name: "set option", script: join(ask("\x1b\x00\x00"), answer(eof)), want: want("command set option |0 1 1")},
		{name: "process info", script: join(ask("\x0a"), answer(classic(2, 2)...)), want: want("command process info rows=2")},
		{name: "no reply", script: join(ask(closeStmt(1)), ask("\x18"+le(6, 1)+"x"), select1, ask("\x01")), want: want(selected1 + " |2 3 3")},
		{
			name:   "replication",
			script: join(select1, ask("\x12"+le(10, 4)+"bin.1"), answer(okay), select1),
			want:   want(selected1), foreign: true,
		},
	})
}

func TestUsedDatabase(t *testing.T) {
	for sql, want := range map[string]string{
		"use shop": "shop", " /* c */ Use\tshop; do 1": "shop", "-- c\nuse`a``b c`": "a`b c", "use shop#c": "shop",
		"useless": "", "update t": "", "use ": "", "/* use shop": "",
	} {
		if got, ok := usedDatabase([]byte(sql), false); got != want || ok != (want != "") {
			t.Errorf("usedDatabase(%q) = %q, %v", sql, got, ok)
		}
	}
}
