// Package postgres decodes versions 3.0 and 3.2 of PostgreSQL's protocol, from a stream that may be joined midway
// and may have gaps.
//
// The client's messages are grouped into exchanges, which wait in a queue. Each counts the replies that it is
// owed, and the server's messages complete the queue in order. The two directions are framed separately, so
// that a gap in one leaves the other readable. TLS that cannot be read is only timed, by wire.Turns.
package postgres

import "github.com/sqltime/sqltime/internal/wire"

// Decoder follows one connection. It is not safe for concurrent use.
type Decoder struct {
	options wire.Options
	session wire.Session

	turns     *wire.Turns // set while the connection is only timed
	plaintext bool        // the caller decrypts

	requests framer
	replies  framer
	early    *exchange // holds the marks of a header that is split between chunks
	reading  *exchange // the owner of the client's present message, if any
	answered *exchange // the owner of the server's

	queue  wire.Queue[exchange]
	weight int    // of the queue
	serial uint64 // of the newest exchange

	statements statements
	portals    portals

	phase phase
	join  joinState
	blind blindState

	copying  bool // the server is reading COPY data, and ignores Sync and Flush
	skipping bool // it ignores all up to the next Sync, because of an error that has been emitted
	lastCode string
}

var _ wire.Decoder = (*Decoder)(nil)

// New returns a decoder for one connection.
func New(options wire.Options) *Decoder {
	d := &Decoder{options: options}
	if options.Fresh {
		d.phase = awaitStartup
	} else {
		d.blind.on = true
	}
	return d
}

// Session implements wire.Decoder.
func (d *Decoder) Session() *wire.Session { return &d.session }

// Request implements wire.Decoder.
func (d *Decoder) Request(c *wire.Chunk) {
	if d.turns != nil && d.plaintext {
		d.leaveTLS(c)
	}
	for in := c.Cursor(); in.Len() > 0 && d.listening(); {
		switch {
		case d.turns != nil:
			d.turns.Request(&in, c)
		case d.phase == started:
			d.requestMessage(&in, c)
		default:
			d.startupMessage(&in, c)
		}
	}
}

func (d *Decoder) listening() bool { return !d.join.deaf && !d.over() }
func (d *Decoder) over() bool      { return d.session.Foreign || d.phase == cancelled }

// Reply implements wire.Decoder.
func (d *Decoder) Reply(c *wire.Chunk) {
	for in := c.Cursor(); in.Len() > 0 && !d.over(); {
		switch {
		case d.turns != nil:
			d.turns.Reply(c)
			return
		case d.phase != started:
			d.encryptionAnswer(&in, c)
		case d.blind.on:
			d.blindReply(&in, c)
		default:
			d.replyMessage(&in, c)
		}
	}
	if !d.join.proven {
		d.endTurn()
	}
}

// Current implements wire.Decoder. Until an Execute has been read, the messages before it count as a Prepare or a
// Command.
func (d *Decoder) Current() *wire.Exchange {
	if d.turns != nil {
		return d.turns.Current()
	}
	for _, x := range d.queue.All() {
		if !x.silent() {
			x.checkText()
			return &x.Exchange
		}
	}
	return nil
}

// Settle implements wire.Decoder. A reply whose latest bytes show that its ReadyForQuery is yet to come stays open.
func (d *Decoder) Settle() {
	if d.turns != nil {
		d.turns.Settle()
		return
	}
	if d.blind.on && !d.visiblyUnfinished() {
		d.settle()
	}
	// It was only waiting to see whether a Sync would follow.
	if x := d.queue.Front(); x != nil && x.executed && !x.awaitsReady && (x.owed == 0 || x.failed) && x != d.reading {
		d.finish()
	}
}

// Lose implements wire.Decoder.
func (d *Decoder) Lose() {
	if d.over() {
		return
	}
	d.session.Resyncs++
	if d.turns != nil {
		d.turns.Lose()
		return
	}
	d.restart()
}

// Close implements wire.Decoder. A reply whose last bytes were not seen is given the benefit of the doubt, as
// in Settle.
func (d *Decoder) Close() {
	if d.turns != nil {
		if d.turns.Handshaking() == nil {
			d.turns.Close()
		}
		d.turns = nil
	}
	if !d.visiblyUnfinished() {
		d.settle()
	}
	d.Settle()
	if d.join.certain {
		if d.reading != nil {
			d.requestBody()
		}
		if d.answered != nil {
			d.answered.ReplyBytes += int64(d.replies.seen)
		}
		for x := d.queue.Front(); x != nil; x = d.queue.Front() {
			x.Unfinished = !x.ended
			d.finish()
		}
	}
	d.restart()
}

// restart drops all that depends on the position in the stream. That includes the names, which the missing
// messages may have given to other statements.
func (d *Decoder) restart() {
	for d.queue.Len() > 0 {
		d.release(d.queue.Pop())
	}
	d.dropRequest()
	d.replies.reset()
	d.forgetNames()
	d.phase, d.copying, d.skipping = started, false, false
	d.blind = blindState{on: true}
	d.join.certain, d.join.deaf = false, false
	d.session.Transaction = wire.TransactionUnknown
}

// giveUp stops decoding for good.
func (d *Decoder) giveUp() {
	d.restart()
	d.session.Foreign = true
}

func (d *Decoder) emit(x *wire.Exchange) {
	if d.options.Emit != nil {
		d.options.Emit(x)
	}
}
