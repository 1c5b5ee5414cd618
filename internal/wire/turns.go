package wire

import (
	"slices"

	"github.com/sqltime/sqltime/internal/ledger"
)

// What encryption adds to a record's size.
const (
	overheadChaCha = 16 // TLS 1.2
	overhead13     = 17
	overheadGCM    = 24 // TLS 1.2
)

// Sizes of TLS's own messages before encryption.
const (
	alertSize      = 2
	finished12     = 16
	finishedSHA256 = 36
	finishedSHA384 = 52
	// maxFinished12 tells an encrypted Finished from the second ClientHello of TLS 1.3, which also follows a
	// ChangeCipherSpec.
	maxFinished12 = 96
	// minTicket tells a session ticket from the message that ends a login.
	minTicket = 180
)

// maxBlindTurns is the usual number of client turns in a login. It decides when the records cannot be followed.
const maxBlindTurns = 3

// Sizes tells Turns what it can infer from the sizes of a protocol's messages before encryption.
type Sizes struct {
	Unanswered []int // requests that get no reply
	Challenges []int // replies after which a login goes on
	Cancels    []int // requests that take the place of a login, and get no reply
	// LongVerdict is set if the reply that ends a login can be as long as a session ticket.
	LongVerdict bool
}

// Turns times a TLS connection that cannot be read. An exchange is a turn of the client's, and all that the
// server sends until the next one.
type Turns struct {
	sizes *Sizes
	emit  func(*Exchange)

	client, server records
	overhead       int // 0 until the handshake has shown it

	exchange Exchange
	open     bool
	opening  bool // the client's next record is the exchange's first
	answered bool // the server has sent something since the client last did
	silent   bool // all that the client has sent in this turn is of a size that needs no reply

	cipherChanged bool // the client has sent ChangeCipherSpec
	introduced    bool // the client has sent application data
	loginTurns    int
	lastReply     int // the size of the server's latest record; 0 if unknown
}

// NewTurns returns a tracker that starts at the first byte of a client's record. If login is not nil, that
// record begins the handshake, and the tracker carries the exchange on until the client is authenticated.
func NewTurns(sizes *Sizes, login *Exchange, emit func(*Exchange)) *Turns {
	t := &Turns{sizes: sizes, emit: emit, introduced: login == nil}
	if login != nil {
		t.exchange, t.open, t.loginTurns = *login, true, 1
	}
	return t
}

// Handshaking returns the login if the client has sent no application data yet, and otherwise nil.
func (t *Turns) Handshaking() *Exchange {
	if t.inLogin() && !t.introduced {
		return &t.exchange
	}
	return nil
}

// Request takes the client's bytes that are left in in, a cursor over c.
func (t *Turns) Request(in *Cursor, c *Chunk) {
	if t.answered {
		t.nextTurn()
	}
	for in.Len() > 0 {
		// A request without a reply may be followed by a long pause, which is no part of the next statement.
		if !t.open || t.silent && t.client.between() {
			t.exchange = Exchange{
				Kind: ledger.Execution, Hidden: Encrypted, Arrived: c.Arrived, Read: c.Done, TCPSeq: c.SeqAt(in),
			}
			t.open, t.opening, t.silent = true, true, false
		}
		if header, _ := t.client.step(in); header {
			t.clientRecord()
		}
	}
	t.exchange.End = c.Done
}

// Reply takes the server's bytes.
func (t *Turns) Reply(c *Chunk) {
	for in := c.Cursor(); in.Len() > 0; {
		header, n := t.server.step(&in)
		switch {
		case t.server.lost:
			t.lastReply = 0
		case n == 0 || t.isAlert(&t.server):
			continue
		case header:
			t.lastReply = t.server.size()
		}
		t.answered, t.silent = true, false
		if t.open {
			t.exchange.ReplyBytes += int64(n)
			t.exchange.End = c.Done
		}
	}
}

// Replay takes the client's bytes that were read before they were known to be TLS, with the marks of first.
func (t *Turns) Replay(head []byte, first *Exchange) {
	c := Chunk{Len: len(head), Data: head, Arrived: first.Arrived, Done: first.Read, TCPSeq: first.TCPSeq}
	in := c.Cursor()
	t.Request(&in, &c)
}

// Current is as in Decoder.
func (t *Turns) Current() *Exchange {
	if !t.open || t.silent {
		return nil
	}
	return &t.exchange
}

// Settle is as in Decoder.
func (t *Turns) Settle() {
	if !t.open || !t.answered {
		return
	}
	if t.inLogin() && (t.loginGoesOn() || !t.sizes.LongVerdict && t.lastReply >= minTicket+t.overhead) {
		return
	}
	t.finish()
}

// Stop ends the tracking because the next turn can be read. A turn without a reply is dropped, since it is the
// ciphertext of that same turn.
func (t *Turns) Stop() {
	if t.open && t.answered {
		t.finish()
	}
}

// Lose is as in Decoder.
func (t *Turns) Lose() {
	*t = Turns{sizes: t.sizes, emit: t.emit, overhead: t.overhead, introduced: true}
}

// Close is as in Decoder, except that a reply which has begun counts as complete: nothing tells otherwise.
func (t *Turns) Close() {
	if t.open && !t.silent {
		t.exchange.Unfinished = !t.answered || t.inLogin() && t.loginGoesOn()
		t.finish()
	}
	t.open = false
}

func (t *Turns) inLogin() bool { return t.open && t.exchange.Kind == ledger.Login }

func (t *Turns) finish() {
	t.open, t.introduced = false, true
	t.emit(&t.exchange)
}

func (t *Turns) nextTurn() {
	if t.inLogin() && t.loginGoesOn() {
		t.loginTurns++
	} else if t.open {
		t.finish()
	}
	t.answered, t.client = false, records{}
	if t.server.lost {
		t.server = records{}
	}
}

func (t *Turns) loginGoesOn() bool {
	if t.introduced {
		return t.hasSize(t.lastReply, t.sizes.Challenges)
	}
	if t.client.lost {
		return t.loginTurns < maxBlindTurns
	}
	// A HelloRetryRequest and a separate turn for the tickets add one turn each.
	return t.loginTurns < maxBlindTurns+2
}

func (t *Turns) clientRecord() {
	kind, size := t.client.kind(), t.client.size()
	switch {
	case !t.inLogin():
		t.silent = t.opening && (t.isAlert(&t.client) || t.hasSize(size, t.sizes.Unanswered))
		t.opening = false
	case t.introduced:
	case kind == changeCipherRecord:
		t.cipherChanged = true
	case kind == handshakeRecord && t.cipherChanged && size <= maxFinished12:
		t.overhead = size - finished12
	case kind != dataRecord:
	case t.overhead != 0:
		t.introduced, t.silent = true, t.hasSize(size, t.sizes.Cancels)
	case size == finishedSHA256+overhead13 || size == finishedSHA384+overhead13:
		t.overhead = overhead13
	case t.loginTurns >= maxBlindTurns && size > finishedSHA256+overhead13: // less is an empty Certificate
		t.introduced = true
	}
}

// isAlert recognises close_notify, which TLS 1.3 disguises as application data.
func (t *Turns) isAlert(r *records) bool {
	return r.kind() == alertRecord || r.kind() == dataRecord && r.size() == alertSize+overhead13
}

// hasSize reports whether a record can hold a message of one of the given sizes.
func (t *Turns) hasSize(record int, sizes []int) bool {
	if t.overhead != 0 {
		return slices.Contains(sizes, record-t.overhead)
	}
	return slices.Contains(sizes, record-overhead13) || slices.Contains(sizes, record-overheadGCM) ||
		slices.Contains(sizes, record-overheadChaCha)
}
