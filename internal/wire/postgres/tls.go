package postgres

import (
	"github.com/sqltime/sqltime/internal/ledger"
	"github.com/sqltime/sqltime/internal/wire"
)

// turnSizes are sizes of messages, headers included.
var turnSizes = wire.Sizes{
	Unanswered: []int{
		5, // Terminate
	},
	Challenges: []int{
		9,      // a password in clear, GSSAPI or SSPI
		13,     // MD5
		22,     // OAUTHBEARER
		24, 43, // SCRAM, without and with channel binding
		93, 94, 95, // SCRAM's salt, after the usual client nonce of 24 characters and with 4 to 6 digits of iterations
		101, 102, 103, // the same after a nonce of 32
	},
	Cancels:     []int{16, 44}, // in versions 3.0 and 3.2
	LongVerdict: true,
}

// Plaintext implements wire.Decoder. If the client's next chunk is a StartupMessage, the login includes the
// handshake before it.
func (d *Decoder) Plaintext() {
	if d.plaintext {
		return
	}
	d.plaintext, d.session.Encrypted = true, true
	if d.turns == nil && d.phase == started && !d.join.certain {
		d.restart()
	}
}

// startsHandshake recognises a ClientHello, which as a length would be far too long for a StartupMessage.
func startsHandshake(head []byte) bool { return head[0] == 0x16 && head[1] == 3 }

// startTurns only times the connection from here on. If login is not nil, the handshake is yet to come.
func (d *Decoder) startTurns(login *exchange) {
	var carried *wire.Exchange
	if login != nil {
		carried = &login.Exchange
		carried.Kind = ledger.Login
	}
	d.turns = wire.NewTurns(&turnSizes, carried, d.emit)
	d.session.Encrypted = true
	d.restart()
}

// directTLS follows head, the start of a handshake that no SSLRequest announced.
func (d *Decoder) directTLS(head []byte) {
	login := d.queue.Front()
	marks := wire.Exchange{Read: login.End}
	d.startTurns(login)
	d.turns.Replay(head, &marks)
}

// startGSS follows the server's consent to GSSAPI encryption. That has no TLS records, so Turns counts the login's
// turns, and it has one fewer than TLS: the GSSENCRequest makes up for it.
func (d *Decoder) startGSS(c *wire.Chunk) {
	d.startTurns(d.queue.Front())
	d.turns.Reply(&wire.Chunk{Len: 1, Done: c.Done})
}

// leaveTLS is called before c, the first decrypted chunk.
func (d *Decoder) leaveTLS(c *wire.Chunk) {
	turns := d.turns
	d.turns = nil
	d.restart()
	// No typed message starts with a zero byte.
	if login := turns.Current(); login != nil && login.Kind == ledger.Login && len(c.Data) > 0 && c.Data[0] == 0 {
		x := exchanges.Get().(*exchange)
		x.Exchange = *login
		d.openLogin(x)
		return
	}
	turns.Stop()
}
