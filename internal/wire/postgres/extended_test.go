package postgres

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sqltime/sqltime/internal/wire"
	"github.com/sqltime/sqltime/internal/wire/wiretest"
)

func TestExtendedQuery(t *testing.T) {
	done := parsed + bound + result(1)
	runScenarios(t, []scenario{
		{
			name:   "the last Execute covers the commit",
			script: join(client(unnamed("a")), client(unnamed("b"), syncs), server(done), server(done), server(failure("40001"), idle)),
			want:   want("statement [a] rows=1 |0 2 2", "statement [b] rows=1 error=40001 |1 4 4"),
		},
		{
			name: "the Sync is read late", script: join(client(unnamed("a")), server(done), client(syncs), server(inBlock)),
			want: want("statement [a] rows=1 |0 3 3"), check: transaction(wire.InTransaction),
		},
		{
			name:   "a Close before the Sync",
			script: join(client(unnamed("a"), closeStatement(""), syncs), server(done, closed), server(idle)),
			want:   want("statement [a] rows=1 |0 2 2"),
		},
		{
			name:   "skipped after an error",
			script: join(client(unnamed("a"), unnamed("b"), query("c"), syncs), server(failure("42601")), server(broken)),
			want:   want("statement [a] error=42601 |0 1 2"),
			check:  func(x seen) bool { return x.session.Transaction == wire.InTransaction && x.next == "none" },
		},
		{
			name:   "skipped and read after the error",
			script: join(client(unnamed("a"), flush), server(failure("42601")), client(unnamed("b"), syncs), server(idle), select1),
			want:   want("statement [a] error=42601 |0 1 1", selected1),
		},
		{
			name:   "the error comes before the Execute is read",
			script: join(client(parse("", "a")), server(failure("42601")), client(run(""), syncs), server(idle)),
			want:   want("statement [a] error=42601 |0 3 3"),
		},
		{
			name: "a suspended portal",
			script: join(client(parse("", "a"), bindTo("p", ""), execute("p"), flush), server(parsed, bound, rows(2), message('s', "")),
				client(execute("p"), syncs), server(selected(1), idle), client(execute("p"), syncs), server(failure("34000"), idle)),
			want: want("statement [a] rows=2 |0 1 1", "statement [a] rows=1 |2 3 3", "statement (prepared earlier) error=34000"),
		},
		{
			name: "a Parse that is flushed",
			script: join(client(parse("", "a"), message('D', "S\x00"), flush), server(parsed, message('t', be(2, 0)), columns),
				executed(""), executed("")),
			want: want("prepare [a] |0 1 1", "statement [a]", "statement [a] memo"),
		},
		{
			name:   "several Parses",
			script: join(client(parse("s", "a"), parse("t", "b"), syncs), server(parsed), server(parsed, idle)),
			want:   want("prepare [a] |0 1 1", "prepare [b] |0 2 2"),
		},
		{
			name:   "several Parses before an Execute",
			script: join(client(parse("s", "a")), client(parse("t", "b"), run("s"), syncs), server(parsed, parsed, bound, selected(0), idle)),
			want:   want("statement [a] memo |0 2 2"),
		},
		{name: "a Bind alone", script: join(client(bindTo("", "s"), syncs), server(bound, idle)), want: want("command bind")},
		{
			name: "copy in ignores the first Sync",
			script: join(client(unnamed("copy"), syncs), server(parsed, bound, message('n', ""), copyIn),
				client(message('d', "1\n"), copyDone, syncs), server(complete("COPY 1")), server(idle), select1),
			want: want("statement [copy] |0 4 4", selected1+" |5 6 6"),
		},
		{
			name:   "a long pipeline",
			script: join(client(strings.Repeat(unnamed("select 1"), 5000), syncs), server(strings.Repeat(done, 5000), idle)),
			want:   slices.Repeat(want(selected1), 5000),
		},
	})
}

func TestNames(t *testing.T) {
	const known, unknown = "statement [a] memo", "statement (prepared earlier)"
	after := func(name string, between script, summaries ...string) scenario {
		return scenario{
			name: name, script: join(prepared("s", "a"), between, executed("s")), want: append(want("prepare [a]"), summaries...),
		}
	}
	sql := func(text, tag, outcome string) scenario {
		return after(text, roundTrip(text, complete(tag)), "statement ["+text+"]", outcome)
	}
	runScenarios(t, []scenario{
		after("kept", nil, known),
		after("closed", join(client(closeStatement("s"), syncs), server(closed, idle)), unknown),
		after("lost", lose, unknown),
		after("a failed Parse", join(client(parse("s", "b"), syncs), server(failure("42P05"), idle)), "prepare [b] error=42P05", unknown),
		after("a skipped Parse", join(client(unnamed("x"), parse("s", "b"), syncs), server(failure("42601"), idle)),
			"statement [x] error=42601", unknown),
		sql("DEALLOCATE S", "DEALLOCATE", unknown),
		sql(`deallocate prepare "S";`, "DEALLOCATE", known),
		sql("/* t */ deallocate s", "DEALLOCATE", unknown),
		sql("deallocate all", "DEALLOCATE ALL", unknown),
		sql("discard all", "DISCARD ALL", unknown),
		sql("discard plans", "DISCARD PLANS", known),
		after("an unseen tag", join(client(query("discard all")), server(complete("DISCARD ALL"), idle).Copied(0, 6)),
			"statement [discard all] rows=?", unknown),
		after("pipelined behind a DISCARD",
			join(client(query("discard all"), run("s"), syncs, parse("s", "b"), syncs),
				server(complete("DISCARD ALL"), idle, failure("26000"), idle, parsed, idle)),
			"statement [discard all]", unknown+" error=26000", "prepare [b]", "statement [b] memo"),
		{
			name: "a Query replaces the unnamed statement", script: join(prepared("", "a"), select1, executed("")),
			want: want("prepare [a]", selected1, unknown),
		},
	})
}

func TestParams(t *testing.T) {
	typed := message('P', strs("", "a")+be(2, 1)+be(4, 23))
	ask := func(formats string, values ...string) script {
		return client(typed, message('B', strs("", "")+formats+be(2, len(values))+strings.Join(values, "")+be(2, 0)), execute(""), syncs)
	}
	reply := server(parsed, bound, selected(0), idle)
	one, null, long := be(4, 1)+"1", be(4, -1), be(4, 1<<17)+strings.Repeat("x", 1<<17)
	runScenarios(t, []scenario{
		{name: "not kept", script: join(ask(be(2, 0), one), reply), want: want("statement [a]")},
		{name: "text", options: keeping, script: join(ask(be(2, 0), one, null), reply), want: want("statement [a] 23=1 0=NULL")},
		{
			name: "one format for all", options: keeping, script: join(ask(be(2, 1)+be(2, 1), one, one), reply),
			want: want("statement [a] 23:binary=1 0:binary=1"),
		},
		{
			name: "cut", options: keeping, script: join(ask(be(2, 3)+be(2, 1)+be(4, 0), one, long, one), reply),
			want: want("statement [a] cut 23:binary=1 0=xxxxxxxx"),
		},
	})
}

func TestMemoryIsBounded(t *testing.T) {
	d, text := New(trusted), strings.Repeat("x", wire.MaxText)
	for i := range 200 {
		name := fmt.Sprint(i)
		wiretest.NewFeed(join(client(parse(name, text), bindTo(name, name), syncs), server(parsed, bound, inBlock))).Into(d)
	}
	if d.statements.weight > maxStatementWeight || d.statements.find([]byte("199")) == nil || len(d.portals) != maxPortals {
		t.Errorf("the statements weigh %d or lack the newest, with %d portals", d.statements.weight, len(d.portals))
	}
	wiretest.NewFeed(client(strings.Repeat(syncs, maxPending+1))).Into(d)
	if d.queue.Len() > maxPending {
		t.Errorf("%d exchanges are open", d.queue.Len())
	}
}
