package mysql

import (
	"slices"
	"strings"
	"testing"

	"github.com/sqltime/sqltime/internal/wire"
	"github.com/sqltime/sqltime/internal/wire/wiretest"
)

func TestGaps(t *testing.T) {
	const blind = "statement [select c] rows=?"
	wide := counted(strings.Repeat("x", 1000))
	big := func(reply ...string) script { return roundTrip("select c", reply...) }
	long := packets(1, classic(50, 2)...)
	// lostAfter is a reply whose first chunk was not copied after the column count, and whose second is given.
	lostAfter := func(next string) script {
		return join(big("\x02", column, column).Copied(5, 0), server(next), server(packets(9, eof)))
	}
	runScenarios(t, []scenario{
		{name: "inside a row", script: big("\x01", column, wide, end).Copied(100, 32), want: want("statement [select c] rows=1 |0 1 1")},
		{name: "inside a request", script: join(ask(query("select 12345")).Copied(13, 2), answer(okay)), want: want("statement [select 1] cut")},
		{name: "EOF in the tail", script: big(classic(50, 2)...).Copied(100, 32), want: want(blind + " |0 1 1")},
		{name: "OK in the tail", script: big(modern(50, 2)...).Copied(100, 32), want: want(blind + " |0 1 1")},
		{name: "error in the tail", script: big(append(classic(50, 2)[:50], failure(1317))...).Copied(100, 32), want: want(blind + " error=1317 |0 1 1")},
		{name: "a procedure's OK in the tail", script: big(append(classic(50, statusMoreResults), okay)...).Copied(100, 32), want: want(blind + " |0 1 1")},
		{
			name:   "a last packet that spans chunks",
			script: join(ask(query("select c")), server(long[:len(long)-3]).Copied(100, 32), server(long[len(long)-3:])),
			want:   want(blind + " |0 2 2"),
		},
		{
			name:   "more results follow",
			script: join(big(classic(50, statusMoreResults)...).Copied(100, 32), server(packets(55, okay))),
			want:   want(blind + " |0 2 2"),
		},
		{name: "the EOF before the rows is not the end", script: lostAfter(packets(3, column, eof)), want: want(blind + " |0 3 3")},
		{name: "a row that looks like an OK is not the end", script: lostAfter(packets(7, rows(1)[0], okay)), want: want(blind + " |0 3 3")},
		{name: "no tail, then a request", script: join(big(classic(50, 2)...).Copied(100, 0), select1), want: want(blind+" |0 1 2", selected1)},
		{name: "no tail, then settling", script: join(big(classic(50, 2)...).Copied(100, 0), settle), want: want(blind + " |0 1 2")},
		{name: "no tail, then closing", script: big(classic(50, 2)...).Copied(100, 0), want: want(blind + " |0 1 2")},
		{name: "closed among the rows", script: big(classic(50, 2)[:50]...).Copied(100, 32), want: want(blind + " unfinished")},
		{
			name:   "a pipelined reply in the gap",
			script: join(ask(query("select c"), query("do 1")), server(long, packets(1, okay)).Copied(100, 32), select1),
			want:   want(blind+" |0 1 2", "statement [do 1] rows=? |0 1 2", selected1+" |2 3 3"),
		},
		{
			name:   "a pipelined reply after the gap",
			script: join(ask(query("select c"), query("do 1")), server(long).Copied(100, 32), answer(okay).Copied(11, 0)),
			want:   want(blind+" |0 1 2", "statement [do 1] |0 2 2"),
		},
		{
			name:   "a request that was not copied",
			script: join(select1, ask(query("do 1")).Copied(0, 0), answer(okay), select1),
			want:   want(selected1, "statement (not copied) rows=? |2 3 3", selected1),
		},
		{
			name:   "an unreadable request that needs no reply",
			script: join(select1, ask(closeStmt(1)).Copied(4, 0), select1),
			want:   want(selected1, selected1+" |3 4 4"),
		},
		{
			name:   "a cut prepare is still known",
			script: join(prepared(1, "do ?,?").Copied(30, 0), run(execute(1, 0))),
			want:   want("prepare [do ?,?] rows=?", "statement [do ?,?]"),
		},
	})
}

var junk = map[string]script{
	"HTTP":       join(client("GET / HTTP/1.1\r\nHost: a\r\n\r\n"), server("HTTP/1.1 200 OK\r\n\r\n")),
	"X protocol": join(client("\x05\x00\x00\x00\x0c\x0a\x02do"), server("\x01\x00\x00\x00\x11")),
	"Redis":      join(client("*1\r\n$4\r\nPING\r\n"), server("+PONG\r\n")),
	// Its length is the code of COM_INIT_DB or COM_PREPARE, and its type reads as a length.
	"PostgreSQL": join(client("Q\x00\x00\x00\x16select 1234567890\x00"), server("C\x00\x00\x00\x0dSELECT 1\x00Z\x00\x00\x00\x05I")),
	"zeros":      join(client(strings.Repeat("\x00", 100)), server(strings.Repeat("\x00", 100))),
}

func TestJoining(t *testing.T) {
	body := client(query("select 'a literal'"))
	scenarios := []scenario{
		{name: "in a reply", script: join(server(packets(9, rows(3)...)), server(packets(12, eof)), select1), want: want(selected1)},
		{name: "between a header and its body", script: join(body, answer(okay), select1), want: want(selected1)},
		{name: "a command inside a literal", script: join(client("abc'"), ask(query("secret")), answer(okay), select1), want: want(selected1)},
		{name: "a reply that does not fit", script: join(ask(query("secret")), server(packets(7, okay)), select1), want: want(selected1)},
		{name: "a request that never completes", script: join(client("\xff\x00\x00\x00\x03secret and more"), answer(okay), select1), want: want(selected1)},
		{name: "still running at the end", script: ask(query("do sleep(9)")), want: want("statement [do sleep(9)] unfinished")},
		{
			name:    "a loss drops what is open",
			script:  join(select1, ask(query("do 1")), lose, body, answer(okay), select1),
			want:    want(selected1, selected1),
			session: func(s wire.Session) bool { return s.Resyncs == 2 },
		},
		{
			name:   "a pipeline without replies",
			script: join(select1, ask(slices.Repeat([]string{"\x0e"}, maxPending+1)...), answer(okay), select1),
			want:   want(selected1, selected1),
		},
	}
	for name, s := range junk {
		scenarios = append(scenarios,
			scenario{name: name, script: slices.Repeat(s, wire.MaxFailures), foreign: true},
			scenario{name: name + " when trusted", options: trusted, script: slices.Repeat(s, wire.MaxFailures)})
	}
	runScenarios(t, scenarios)
}

func TestCurrent(t *testing.T) {
	request := packets(0, query("do sleep(9)"))
	d := New(wire.Options{})
	for _, c := range []struct {
		script script
		want   string
	}{
		{nil, ""},
		{client(request[:8]), "statement (not copied)"},
		{client(request[8:]), "statement [do sleep(9)]"},
		{answer(okay), ""},
		{ask(closeStmt(1)), ""},
	} {
		wiretest.NewFeed(c.script).Into(d)
		got := ""
		if x := d.Current(); x != nil {
			got = summarise(x)
		}
		if got != c.want {
			t.Errorf("Current is %q, want %q", got, c.want)
		}
	}
}

func TestSizesAndSequenceNumbers(t *testing.T) {
	first, second := packets(1, classic(50, 2)...), packets(1, okay)
	for _, replies := range []script{server(first, second), join(server(first).Copied(100, 0), server(second))} {
		all, _ := play(wire.Options{}, join(ask(query("select c"), query("do 1")), replies), wiretest.Unsplit)
		if len(all) != 2 || all[0].replyBytes != int64(len(first)) || all[1].replyBytes != int64(len(second)) ||
			all[0].tcpSeq.N != 0 || all[1].tcpSeq.N != 13 {
			t.Errorf("got %+v", all)
		}
	}
}

func TestCompression(t *testing.T) {
	insert, result := packets(0, query("insert into t values ("+numbers(4000)+"0)")), packets(1, classic(50, 2)...)
	const inserted = "statement [insert into t values (2654435761]"
	small := join(client(rawFrame(0, packets(0, query("do 1")))), server(rawFrame(1, packets(1, okay))))
	var scenarios []scenario
	for name, c := range map[string]struct {
		frame func(uint64, string) string
		flag  uint64
		cut   string
	}{
		"zlib": {zlibFrame, clientCompress, inserted + " cut"},
		"zstd": {zstdFrame, clientZstd, "statement (compressed) rows=?"},
	} {
		request, done := client(c.frame(0, insert)), server(rawFrame(1, packets(1, okay)))
		reply := server(c.frame(1, result[:500]), c.frame(2, result[500:]))
		scenarios = append(scenarios, []scenario{
			{name: name, options: fresh, script: join(login(c.flag), small, request, reply), want: want("login", "statement [do 1]", inserted+" rows=50 |5 6 6")},
			{name: name + " midway", script: join(request, reply, small), want: want(inserted+" rows=50", "statement [do 1]")},
			{name: name + " cut request", script: join(request.Copied(200, 32), done, small), want: want(c.cut+" |0 1 1", "statement [do 1]")},
			{name: name + " cut reply", script: join(request, reply.Copied(20, 0), small), want: want(inserted+" rows=? |0 1 2", "statement [do 1]")},
			{
				name:   name + " renumbered packets",
				script: join(client(c.frame(0, insert[:100]), c.frame(1, insert[100:])), server(c.frame(2, packets(2, okWith(statusMoreResults))+packets(9, okay)))),
				want:   want(inserted + " |0 1 1"),
			},
			{name: name + " after a loss", script: join(small, lose, request, done), want: want("statement [do 1]", inserted)},
			{
				name: name + " beyond the limit",
				script: join(small[:1], server(c.frame(1, packets(1, "\x01", column, counted(strings.Repeat("x", 2*maxInflated)))),
					rawFrame(2, packets(4, end)))),
				want: want("statement [do 1] rows=1 |0 1 1"),
			},
		}...)
	}
	runScenarios(t, append(scenarios,
		scenario{name: "raw frames midway", script: join(small, small), want: want("statement [do 1]", "statement [do 1]")},
		scenario{name: "an id that looks like zlib", script: run(execute(0x9c780001, 0)), want: want("statement (prepared earlier)")},
	))
}
