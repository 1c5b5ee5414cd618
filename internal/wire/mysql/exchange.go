package mysql

import (
	"sync"

	"github.com/sqltime/sqltime/internal/ledger"
	"github.com/sqltime/sqltime/internal/wire"
)

// The limits of a pipeline. A longer one means that the replies are not reaching the decoder.
const (
	maxPending      = 4096
	maxPendingBytes = 16 << 20
)

// exchange is a request that awaits its reply.
type exchange struct {
	wire.Exchange
	command  byte
	replySeq byte // the sequence id with which the reply must start
	anySeq   bool // replySeq is not known
	cursor   bool // an execute that asked for a cursor
	// doubtful is set when the reply may have gone by in a gap, behind an earlier one.
	doubtful bool

	buffer    []byte // holds Text, or an execute's payload
	cut       bool   // buffer lacks the end of that payload
	statement *statement
	longData  []longData

	// What the session becomes if the request succeeds.
	user, database string
	setsDatabase   bool
}

// exchanges are shared, so that an idle connection holds none and a busy one allocates none.
var exchanges = sync.Pool{New: func() any { return new(exchange) }}

func (x *exchange) release() {
	*x = exchange{buffer: x.buffer[:0]}
	exchanges.Put(x)
}

// convincing reports whether a request is unlikely to be another protocol's, even though no reply confirmed it.
func (x *exchange) convincing() bool {
	return x.Kind != ledger.Command && x.command != comUnknown && x.command != comBulkExecute
}

// queue holds the open exchanges, and counts their weight.
type queue struct {
	wire.Queue[exchange]
	bytes int
}

func (q *queue) full() bool { return q.Len() >= maxPending || q.bytes > maxPendingBytes }

func (q *queue) push(x *exchange) {
	q.Push(x)
	q.bytes += x.weight()
}

func (q *queue) pop() *exchange {
	x := q.Pop()
	q.bytes -= x.weight()
	return x
}

// weight counts the bytes that only this exchange keeps alive.
func (x *exchange) weight() int {
	n := len(x.buffer)
	if x.command == comPrepare {
		n += len(x.Text)
	}
	for _, data := range x.longData {
		n += len(data.value)
	}
	return n
}

// begin notes the marks of a request's first byte, unless an outer layer already has.
func (d *Decoder) begin(c *wire.Chunk, seq ledger.Count) {
	if d.next != nil {
		return
	}
	x := exchanges.Get().(*exchange)
	x.Kind, x.Hidden, x.Rows = ledger.Execution, wire.NotCopied, ledger.Counted(0)
	x.Arrived, x.Read, x.TCPSeq = c.Arrived, c.Done, seq
	d.next = x
}

func (d *Decoder) dropNext() {
	if d.next != nil {
		d.next.release()
		d.next = nil
	}
}

// enqueue makes the request that was being read await its reply.
func (d *Decoder) enqueue() {
	if d.queue.full() {
		d.fail()
		return
	}
	x := d.next
	d.next = nil
	d.queue.push(x)
	if d.queue.Front() == x {
		d.expect(x)
	}
}

// finish emits the oldest exchange, whose End must be set.
func (d *Decoder) finish() {
	x := d.queue.pop()
	switch x.command {
	case comExecute, comBulkExecute:
		d.readParams(x)
	case comConnect:
		d.closeLogin(x)
	}
	if d.uploading {
		// The file's end was not seen, so the client's next bytes cannot be trusted to be a command.
		d.join.deaf, d.uploading = true, false
	}
	d.reply = replyState{}
	if next := d.queue.Front(); next != nil {
		if next.End.At < x.End.At {
			next.End = x.End
		}
		d.expect(next)
	}
	d.emit(&x.Exchange)
	x.release()
}
