package postgres

import (
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/sqltime/sqltime/internal/wire/wiretest"
)

type script = wiretest.Script

var (
	join, client, server    = wiretest.Join, wiretest.Client, wiretest.Server
	settle, lose, plaintext = wiretest.Settle, wiretest.Lose, wiretest.Plaintext
)

func be(size, n int) string { return string(binary.BigEndian.AppendUint64(nil, uint64(n))[8-size:]) }

func untyped(body string) string            { return be(4, 4+len(body)) + body }
func message(kind byte, body string) string { return string(kind) + untyped(body) }
func strs(all ...string) string             { return strings.Join(all, "\x00") + "\x00" }

func startup(parameters ...string) string {
	return untyped(be(4, 3<<16) + strs(parameters...) + "\x00")
}
func query(text string) string          { return message('Q', strs(text)) }
func parse(name, text string) string    { return message('P', strs(name, text)+be(2, 0)) }
func bindTo(portal, name string) string { return message('B', strs(portal, name)+be(6, 0)) }
func execute(portal string) string      { return message('E', strs(portal)+be(4, 0)) }
func closeStatement(name string) string { return message('C', "S"+strs(name)) }
func run(name string) string            { return bindTo("", name) + execute("") }
func unnamed(text string) string        { return parse("", text) + bindTo("", "") + describe + execute("") }

func complete(tag string) string        { return message('C', strs(tag)) }
func failure(code string) string        { return message('E', strs("SERROR", "VERROR", "C"+code, "Mno", "")) }
func auth(code int, data string) string { return message('R', be(4, code)+data) }
func rows(n int) string                 { return strings.Repeat(message('D', be(2, 1)+be(4, 5)+"value"), n) }
func selected(n int) string             { return rows(n) + complete(fmt.Sprint("SELECT ", n)) }
func result(n int) string               { return columns + selected(n) }

var (
	askSSL   = untyped(be(4, sslRequest))
	askGSS   = untyped(be(4, gssEncRequest))
	cancel   = untyped(be(4, cancelRequest) + be(8, 7))
	hello    = startup("user", "ann", "database", "shop")
	password = message('p', strs("secret"))
	describe = message('D', "P\x00")
	syncs    = message('S', "")
	flush    = message('H', "")
	copyDone = message('c', "")
	goodbye  = message('X', "")

	parsed, bound, closed = message('1', ""), message('2', ""), message('3', "")
	idle, inBlock, broken = message('Z', "I"), message('Z', "T"), message('Z', "E")

	columns      = message('T', be(2, 1)+strs("c")+be(8, 0)+be(8, 0)+be(2, 0))
	copyIn       = message('G', "\x00"+be(2, 0))
	notice       = message('N', strs("SNOTICE", "C00000", ""))
	notification = message('A', be(4, 1)+strs("jobs", ""))
	welcome      = auth(0, "") + message('S', strs("server_version", "18.1")) + message('K', be(4, 4711)+be(4, 9)) + idle

	login   = join(client(hello), server(welcome))
	select1 = roundTrip("select 1", result(1))
)

const selected1 = "statement [select 1] rows=1"

func roundTrip(text string, reply ...string) script {
	return join(client(query(text)), server(append(reply, idle)...))
}

func prepared(name, text string) script {
	return join(client(parse(name, text), syncs), server(parsed, idle))
}

func executed(name string) script {
	return join(client(run(name), syncs), server(bound, selected(0), idle))
}

func record(kind byte, size int) string {
	return string(kind) + "\x03\x03" + be(2, size) + strings.Repeat("\xa5", size)
}

// sealed is a record of TLS 1.3 that holds the given number of bytes.
func sealed(size int) string { return record(23, size+17) }
