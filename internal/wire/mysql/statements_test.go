package mysql

import (
	"math"
	"strings"
	"testing"

	"github.com/sqltime/sqltime/internal/wire"
	"github.com/sqltime/sqltime/internal/wire/wiretest"
)

func run(payload string) script { return join(ask(payload), answer(okay)) }

func TestPreparedStatements(t *testing.T) {
	const cursor = statusCursorExists
	fetch := ask("\x1c" + le(4, 1) + le(4, 2))
	runScenarios(t, []scenario{
		{
			name:   "life cycle",
			script: join(prepared(7, "do ?"), run(execute(7, 0)), run("\x1a"+le(4, 7)), ask(closeStmt(7)), run(execute(7, 0))),
			want:   want("prepare [do ?] |0 1 1", "statement [do ?]", "command reset statement", "statement (prepared earlier)"),
		},
		{
			name:   "parameters and columns show that there are EOF packets",
			script: join(ask(prepare("select ?")), answer(preparedOK(1, 1, 1), column, eof, column), server(packets(5, eof))),
			want:   want("prepare [select ?] |0 2 2"),
		},
		{
			name:   "whether an EOF follows is unknown",
			script: join(ask(prepare("select 1")), answer(preparedOK(1, 1, 0), column), run(execute(1, 0))),
			want:   want("prepare [select 1] |0 1 2", "statement [select 1]"),
		},
		{
			name:   "an EOF that comes after the next request",
			script: join(ask(prepare("select 1")), answer(preparedOK(1, 1, 0), column), ask(execute(lastPrepared, 0)), server(packets(3, eof), packets(1, okay))),
			want:   want("prepare [select 1]", "statement [select 1] |2 3 3"),
		},
		{
			name: "the login says that none follows", options: fresh,
			script: join(login(clientDeprecateEOF), ask(prepare("select 1")), answer(preparedOK(1, 1, 0), column)),
			want:   want("login", "prepare [select 1] |3 4 4"),
		},
		{
			name:   "optional metadata",
			script: join(ask(prepare("select ?")), answer(preparedOK(1, 1, 1)+"\x00")),
			want:   want("prepare [select ?] |0 1 1"),
		},
		{
			name: "execute pipelined behind its prepare", options: keeping,
			script: join(ask(prepare("do ?"), execute(lastPrepared, 0, "\x00\x01\x01\x00\x05"), closeStmt(lastPrepared)),
				server(packets(1, preparedOK(9, 0, 1), column), packets(1, okay)), run(execute(9, 0))),
			want: want("prepare [do ?]", "statement [do ?] tiny:5", "statement (prepared earlier)"),
		},
		{
			name:   "failed prepare",
			script: join(ask(prepare("selec")), answer(failure(1064)), run(execute(1, 0))),
			want:   want("prepare [selec] error=1064", "statement (prepared earlier)"),
		},
		{
			name: "cursor with EOF packets",
			script: join(prepared(1, "select c"), ask(execute(1, 1)), answer("\x01", column, eofWith(cursor)),
				fetch, answer("\x00\x00\x01", "\x00\x00\x02", eofWith(cursor))),
			want: want("prepare [select c]", "statement [select c] |2 3 3", "command fetch rows=2"),
		},
		{
			name:   "cursor without them",
			script: join(ask(execute(1, 1)), answer("\x01", column, endWith(cursor)), fetch, answer("\x00\x00\x01", end)),
			want:   want("statement (prepared earlier) |0 1 1", "command fetch rows=1"),
		},
		{
			name:   "a procedure's own cursor",
			script: join(ask(execute(1, 0)), answer(classic(2, cursor)...)),
			want:   want("statement (prepared earlier) rows=2"),
		},
		{
			name:   "reset connection",
			script: join(prepared(1, "do 1"), run("\x1f"), run(execute(1, 0))),
			want:   want("prepare [do 1]", "command reset connection", "statement (prepared earlier)"),
		},
		{
			name:   "a loss keeps the table but not the last statement",
			script: join(prepared(1, "do 1"), lose, run(execute(lastPrepared, 0)), run(execute(1, 0))),
			want:   want("prepare [do 1]", "statement (prepared earlier)", "statement [do 1]"),
		},
	})
}

func TestParams(t *testing.T) {
	two, types := prepared(1, "do ?,?"), "\x08\x00\xfd\x00"
	both := execute(1, 0, "\x00\x01", types, le(8, 5), counted("some text"))
	long := func(piece string) script { return ask("\x18" + le(4, 1) + le(2, 1) + piece) }
	named := execute(1, executeParamCount, "\x02\x00\x01\x01\x00\x00\xfe\x00", counted("trace"), "\x05", counted("abc"))
	runScenarios(t, []scenario{
		{name: "not kept", script: join(two, run(both)), want: want("prepare [do ?,?]", "statement [do ?,?]")},
		{
			name: "types are remembered", options: keeping,
			script: join(two, run(both), run(execute(1, 0, "\x01\x00", counted("b")))),
			want:   want("prepare [do ?,?]", "statement [do ?,?] longlong:5 var_string:some text", "statement [do ?,?] longlong:NULL var_string:b"),
		},
		{
			name: "types were never seen", options: keeping,
			script: join(two, run(execute(1, 0, "\x01\x00", counted("b")))),
			want:   want("prepare [do ?,?]", "statement [do ?,?] cut"),
		},
		{
			name: "cut value", options: keeping,
			script: join(two, ask(both).Copied(32, 0), answer(okay)),
			want:   want("prepare [do ?,?]", "statement [do ?,?] cut longlong:5"),
		},
		{
			name: "long data", options: keeping,
			script: join(two, long("ab"), long("cd"), run(execute(1, 0, "\x00\x01", types, le(8, 5))), long("x"), run("\x1a"+le(4, 1)), run(both)),
			want: want("prepare [do ?,?]", "statement [do ?,?] longlong:5 var_string:abcd |4 5 5", "command reset statement",
				"statement [do ?,?] longlong:5 var_string:some text"),
		},
		{
			name: "cut long data", options: keeping,
			script: join(two, long("abcd").Copied(13, 0), long("ef"), run(execute(1, 0, "\x00\x01", types, le(8, 5)))),
			want:   want("prepare [do ?,?]", "statement [do ?,?] cut longlong:5 var_string:ab"),
		},
		{
			name: "bulk", options: keeping,
			script: join(two, run("\xfa"+le(4, 1)+le(2, bulkSendsTypes)+types+"\x00"+le(8, 1)+"\x01"+"\x02\x00"+counted("b"))),
			want:   want("prepare [do ?,?]", "statement [do ?,?] longlong:1 var_string:NULL default:NULL var_string:b"),
		},
		{name: "attributes", script: join(prepared(1, "do ?"), run(named)), want: want("prepare [do ?]", "statement [do ?] @trace=abc")},
		{
			name: "attributes and values", options: keeping,
			script: join(prepared(1, "do ?"), run(named)),
			want:   want("prepare [do ?]", "statement [do ?] tiny:5 @trace=abc"),
		},
		{
			name: "the layout with names is found by trial", options: keeping,
			script: join(prepared(1, "do ?"), run(execute(1, 0, "\x01\x00\x01\x01\x00\x00\x05"))),
			want:   want("prepare [do ?]", "statement [do ?] tiny:5"),
		},
	})
}

func TestValues(t *testing.T) {
	date := le(2, 2024) + "\x02\x1d"
	for _, c := range []struct {
		kind       paramType
		data, want string
	}{
		{typeTiny, "\xff", "-1"},
		{typeTiny | 0x8000, "\xff", "255"},
		{typeShort, "\xfe\xff", "-2"},
		{typeLong, le(4, 1<<31), "-2147483648"},
		{typeLongLong | 0x8000, le(8, math.MaxUint64), "18446744073709551615"},
		{typeFloat, le(4, uint64(math.Float32bits(0.1))), "0.1"},
		{typeDouble, le(8, math.Float64bits(-2.5)), "-2.5"},
		{typeDate, counted(date), "2024-02-29"},
		{typeDateTime, counted(""), "0000-00-00 00:00:00"},
		{typeTimestamp, counted(date + "\x01\x02\x03" + le(4, 45)), "2024-02-29 01:02:03.000045"},
		{typeTime, counted("\x01" + le(4, 2) + "\x01\x02\x03"), "-49:02:03"},
		{0xf6, counted("1.50"), "1.50"},
	} {
		f := fields{rest: []byte(c.data)}
		if got := string(c.kind.read(&f)); got != c.want || f.short || len(f.rest) > 0 {
			t.Errorf("%s %q gives %q and leaves %+v, want %q", c.kind.name(), c.data, got, f, c.want)
		}
	}
}

func TestMemoLivesAsLongAsItsStatement(t *testing.T) {
	var memos []*any
	d := New(wire.Options{Emit: func(x *wire.Exchange) { memos = append(memos, x.Memo) }})
	wiretest.NewFeed(join(prepared(1, "do 1"), run(execute(1, 0)), run(execute(1, 0)), prepared(1, "do 2"), run(execute(1, 0)))).Into(d)
	if memos[1] == nil || memos[1] != memos[2] || memos[4] == nil || memos[4] == memos[1] {
		t.Errorf("memos are %v", memos)
	}
}

func TestStatementTableIsBounded(t *testing.T) {
	for text, count := range map[string]uint32{"do 1": 2 * maxStatements, strings.Repeat("x", wire.MaxText): 300} {
		var table statements
		for id := range count {
			table.add(id, table.start([]byte(text), false))
		}
		if len(table.byID) > maxStatements || table.bytes > maxStatementBytes || table.byID[count-1] == nil {
			t.Errorf("%d statements of %d bytes are kept", len(table.byID), table.bytes)
		}
	}
}
