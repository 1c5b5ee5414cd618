// Package mysql decodes the client protocol of MySQL and MariaDB, from a stream that may be joined midway and
// may have gaps.
//
// Bytes pass through up to three layers. TLS that cannot be read is only timed, by wire.Turns. Compressed
// frames are inflated. Packets are matched into exchanges: a request joins a queue, and the replies complete
// that queue in order.
package mysql

import "github.com/sqltime/sqltime/internal/wire"

// Decoder follows one connection. It is not safe for concurrent use.
type Decoder struct {
	options wire.Options
	session wire.Session

	turns     *wire.Turns  // set while the connection is only timed
	frames    *compression // set while it is compressed
	plaintext bool         // the caller decrypts

	requests framer
	replies  framer
	next     *exchange // the request that is being read
	queue    queue
	reply    replyState // of the queue's front
	prepared statements

	login loginState
	join  joinState

	uploading    bool // the client's packets are a file's contents
	deprecateEOF feature
	attributes   feature

	statusSeen         bool
	noBackslashEscapes bool
	lastError          uint16
	lastErrorText      string
}

var _ wire.Decoder = (*Decoder)(nil)

// New returns a decoder for one connection.
func New(options wire.Options) *Decoder {
	d := &Decoder{options: options}
	if options.Fresh {
		d.login.phase = awaitGreeting
	} else {
		d.join.sniffing = true
	}
	return d
}

// Session implements wire.Decoder.
func (d *Decoder) Session() *wire.Session { return &d.session }

// Request implements wire.Decoder.
func (d *Decoder) Request(c *wire.Chunk) {
	if d.login.phase == awaitGreeting {
		d.giveUp()
	}
	if d.turns != nil && d.plaintext {
		d.leaveTLS()
	}
	if d.login.phase == authenticating && d.requests.between() && len(c.Data) >= packetHeader && c.Data[3] == 0 {
		// A login whose verdict was not copied must end before the first command is read, which may be compressed.
		d.settle()
	}
	in := c.Cursor()
	d.route(&in, c)
}

// route hands the client's bytes to the outermost layer, which may change between any two of them.
func (d *Decoder) route(in *wire.Cursor, c *wire.Chunk) {
	for in.Len() > 0 && d.listening() {
		switch {
		case d.turns != nil:
			d.turns.Request(in, c)
		case d.join.sniffing:
			d.sniff(in, c)
		case d.frames != nil:
			d.requestFrames(in, c)
		default:
			d.requestPackets(in, c)
		}
	}
}

func (d *Decoder) listening() bool { return !d.join.deaf && !d.session.Foreign }

// Reply implements wire.Decoder.
func (d *Decoder) Reply(c *wire.Chunk) {
	if d.session.Foreign {
		return
	}
	if d.turns != nil {
		d.turns.Reply(c)
		return
	}
	if d.login.phase == awaitGreeting && d.queue.Front() == nil {
		d.openLogin(c)
	}
	in := c.Cursor()
	switch {
	case d.queue.Front() == nil:
		d.unaskedReply()
	case d.frames != nil:
		d.replyFrames(&in, c)
	default:
		d.replyPackets(&in, c)
	}
	if d.join.deaf {
		d.listenAgain()
	}
}

// Current implements wire.Decoder. While a request is still being read, it has no text and its Kind is a guess.
func (d *Decoder) Current() *wire.Exchange {
	if d.turns != nil {
		return d.turns.Current()
	}
	if x := d.queue.Front(); x != nil {
		return &x.Exchange
	}
	if d.next != nil {
		return &d.next.Exchange
	}
	return nil
}

// Settle implements wire.Decoder.
func (d *Decoder) Settle() {
	switch {
	case d.turns != nil:
		d.turns.Settle()
	case d.login.phase == loggedIn || d.login.phase == authenticating:
		d.settle()
	}
}

// Lose implements wire.Decoder.
func (d *Decoder) Lose() {
	if d.session.Foreign {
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
		d.turns.Close()
		d.turns = nil
	}
	if !d.reply.visiblyUnfinished() {
		d.Settle()
	}
	if d.join.certain && d.next != nil && len(d.requests.body) > 0 {
		d.command()
	}
	for x := d.queue.Front(); x != nil; x = d.queue.Front() {
		if !d.join.proven && !x.convincing() {
			break
		}
		if !d.replies.done {
			d.count(x, d.replies.seen)
		}
		d.replies.reset()
		x.Unfinished = true
		d.finish()
	}
	d.restart()
	d.prepared = statements{}
}

// restart drops all that depends on the position in the stream.
func (d *Decoder) restart() {
	for d.queue.Front() != nil {
		d.queue.pop().release()
	}
	d.dropRequest()
	d.dropReply()
	d.reply = replyState{}
	d.prepared.forgetPosition()
	d.login.phase, d.uploading = loggedIn, false
	d.session.Transaction = wire.TransactionUnknown
	d.join = joinState{proven: d.join.proven, sniffing: !d.join.proven, failures: d.join.failures}
	if !d.join.proven {
		d.frames = nil
	}
}

// dropRequest forgets a request that was read in part.
func (d *Decoder) dropRequest() {
	d.dropNext()
	d.requests.reset()
	if d.frames != nil {
		d.frames.requests.reset()
	}
}

// dropReply forgets a packet of the server's that was read in part.
func (d *Decoder) dropReply() {
	d.replies.reset()
	if d.frames != nil {
		d.frames.replies.reset()
		d.frames.lost = false
	}
}

// giveUp stops decoding for good.
func (d *Decoder) giveUp() {
	d.restart()
	d.prepared = statements{}
	d.session.Foreign = true
}

func (d *Decoder) emit(x *wire.Exchange) {
	if d.options.Emit != nil {
		d.options.Emit(x)
	}
}
