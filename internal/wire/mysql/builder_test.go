package mysql

import (
	"bytes"
	"compress/zlib"
	"fmt"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/sqltime/sqltime/internal/wire/wiretest"
)

type script = wiretest.Script

var (
	join, client, server    = wiretest.Join, wiretest.Client, wiretest.Server
	settle, lose, plaintext = wiretest.Settle, wiretest.Lose, wiretest.Plaintext
)

func le(size int, v uint64) string {
	b := make([]byte, size)
	for i := range b {
		b[i] = byte(v >> (8 * i))
	}
	return string(b)
}

func counted(s string) string {
	switch n := uint64(len(s)); {
	case n < 251:
		return le(1, n) + s
	case n < 1<<16:
		return "\xfc" + le(2, n) + s
	case n < 1<<24:
		return "\xfd" + le(3, n) + s
	default:
		return "\xfe" + le(8, n) + s
	}
}

// packets frames payloads, numbering them from seq.
func packets(seq byte, payloads ...string) string {
	var b strings.Builder
	for _, payload := range payloads {
		for more := true; more; seq++ {
			n := min(len(payload), maxPayload)
			b.WriteString(le(3, uint64(n)) + le(1, uint64(seq)))
			b.WriteString(payload[:n])
			payload, more = payload[n:], n == maxPayload
		}
	}
	return b.String()
}

// ask sends each payload as a command, all in one chunk.
func ask(payloads ...string) script {
	var data []string
	for _, payload := range payloads {
		data = append(data, packets(0, payload))
	}
	return client(data...)
}

func answer(payloads ...string) script { return server(packets(1, payloads...)) }

// roundTrip is a text statement and its reply.
func roundTrip(sql string, reply ...string) script { return join(ask(query(sql)), answer(reply...)) }

func query(sql string) string    { return "\x03" + sql }
func prepare(sql string) string  { return "\x16" + sql }
func closeStmt(id uint64) string { return "\x19" + le(4, id) }

func execute(id, flags uint64, values ...string) string {
	return "\x17" + le(4, id) + le(1, flags) + le(4, 1) + strings.Join(values, "")
}

func okWith(status uint64) string  { return "\x00\x00\x00" + le(2, status) + "\x00\x00" }
func eofWith(status uint64) string { return "\xfe\x00\x00" + le(2, status) }
func endWith(status uint64) string { return "\xfe" + okWith(status)[1:] }
func failure(code uint64) string   { return "\xff" + le(2, code) + "#HY000no good" }

var (
	okay     = okWith(2)
	eof      = eofWith(2)
	end      = endWith(2)
	progress = "\xff\xff\xff\x01\x01\x02\x10\x00\x00" + counted("copying")
	column   = counted("def") + counted("shop") + counted("t") + counted("t") + counted("c") + counted("c") +
		"\x0c\x21\x00\x10\x00\x00\x00\xfd\x00\x00\x00\x00\x00"
)

func rows(n int) []string { return slices.Repeat([]string{counted("a value of some length")}, n) }

// classic is a result of n rows with EOF packets.
func classic(n int, status uint64) []string {
	return slices.Concat([]string{"\x01", column, eofWith(status)}, rows(n), []string{eofWith(status)})
}

// modern is a result of n rows under CLIENT_DEPRECATE_EOF.
func modern(n int, status uint64) []string {
	return slices.Concat([]string{"\x01", column}, rows(n), []string{endWith(status)})
}

func preparedOK(id, columns, params uint64) string {
	return "\x00" + le(4, id) + le(2, columns) + le(2, params) + "\x00\x00\x00"
}

// prepared is a prepare of a statement without columns, and its reply with EOF packets.
func prepared(id uint64, sql string) script {
	n := strings.Count(sql, "?")
	reply := append([]string{preparedOK(id, 0, uint64(n))}, slices.Repeat([]string{column}, n)...)
	if n > 0 {
		reply = append(reply, eof)
	}
	return join(ask(prepare(sql)), answer(reply...))
}

const baseCapabilities = clientProtocol41 | clientSecureConnection | clientConnectWithDB

func greeting(offered uint64) script {
	return server(packets(0, "\x0a5.5.5-10.11.6-MariaDB\x00"+le(4, 77)+"12345678\x00"+le(2, offered)+"\x21"+le(2, 2)+
		le(2, offered>>16)+"\x15"+strings.Repeat("\x00", 10)+"123456789012\x00mysql_native_password\x00"))
}

func sslRequest(flags uint64) string {
	return le(4, baseCapabilities|flags) + le(4, 1<<24) + "\x21" + strings.Repeat("\x00", 23)
}

func response(flags uint64) string {
	return sslRequest(flags) + "ann\x00" + counted("SECRET\x00SECRET") + "shop\x00mysql_native_password\x00"
}

var hello = greeting(1<<32 - 1)

func login(flags uint64) script {
	return join(hello, client(packets(1, response(flags))), server(packets(2, okay)))
}

func record(kind byte, size int) string {
	return string([]byte{kind, 3, 3, byte(size >> 8), byte(size)}) + strings.Repeat("\xa7", size)
}

func data13(size int) string { return record(23, size+17) }
func data12(size int) string { return record(23, size+24) }

func rawFrame(seq uint64, contents string) string {
	return le(3, uint64(len(contents))) + le(1, seq) + le(3, 0) + contents
}

func zlibFrame(seq uint64, contents string) string {
	var b bytes.Buffer
	w := zlib.NewWriter(&b)
	if _, err := w.Write([]byte(contents)); err != nil || w.Close() != nil {
		panic("a buffer cannot fail")
	}
	return le(3, uint64(b.Len())) + le(1, seq) + le(3, uint64(len(contents))) + b.String()
}

var zstdEncoder, _ = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))

func zstdFrame(seq uint64, contents string) string {
	b := zstdEncoder.EncodeAll([]byte(contents), nil)
	return le(3, uint64(len(b))) + le(1, seq) + le(3, uint64(len(contents))) + string(b)
}

// numbers returns about n bytes of text that compresses poorly.
func numbers(n int) string {
	var b strings.Builder
	for i := uint32(1); b.Len() < n; i++ {
		fmt.Fprintf(&b, "%d,", i*2654435761)
	}
	return b.String()
}
