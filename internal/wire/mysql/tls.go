package mysql

import "github.com/sqltime/sqltime/internal/wire"

// turnSizes are sizes of packets, headers included.
var turnSizes = wire.Sizes{
	Unanswered: []int{
		5, // COM_QUIT
		9, // COM_STMT_CLOSE
	},
	Challenges: []int{
		6,  // caching_sha2_password asks for the password
		26, // a switch to mysql_clear_password
		42, // to sha256_password
		48, // to mysql_native_password or caching_sha2_password
		52, // to client_ed25519
	},
}

// Plaintext says that the caller decrypts the connection. In a login, that holds for the chunks after the
// SSLRequest, which need not have been seen yet. Later, it holds from the next request on.
func (d *Decoder) Plaintext() {
	if d.plaintext {
		return
	}
	d.plaintext = true
	switch {
	case d.turns != nil:
		if login := d.turns.Handshaking(); login != nil {
			d.turns = nil
			d.resumeLogin(login)
		}
	case d.login.phase == loggedIn && !d.join.proven:
		d.session.Encrypted = true
		if d.queue.Front() == nil {
			d.restart()
		}
	}
}

// startTLS follows an SSLRequest.
func (d *Decoder) startTLS() {
	d.session.Encrypted = true
	if !d.plaintext {
		d.turns = wire.NewTurns(&turnSizes, &d.queue.Front().Exchange, d.emit)
		d.restart()
	}
}

// joinTLS follows a turn that starts with head, the beginning of a record.
func (d *Decoder) joinTLS(head []byte) {
	if !d.options.Trusted {
		d.fail()
		return
	}
	d.session.Encrypted = true
	d.turns = wire.NewTurns(&turnSizes, nil, d.emit)
	d.turns.Replay(head, &d.next.Exchange)
	d.restart()
}

func (d *Decoder) leaveTLS() {
	d.turns.Stop()
	d.turns = nil
	d.restart()
}
