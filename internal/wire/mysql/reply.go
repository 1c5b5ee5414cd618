package mysql

import "github.com/sqltime/sqltime/internal/wire"

const (
	// maxReplyPacket covers an OK packet with the changes to the session's state.
	maxReplyPacket = 1024
	maxColumns     = 1<<16 - 1
)

// stage says which packet of a reply comes next.
type stage uint8

const (
	atResult      stage = iota // an OK, an ERR, a column count or a request for a file
	inColumns                  // a column's definition
	afterColumns               // an EOF, or a row under CLIENT_DEPRECATE_EOF
	inRows                     // a row or the result's end
	inUpload                   // the verdict on a file
	inAuth                     // a greeting, a challenge or the verdict on a login
	atPrepared                 // the id of a new statement
	inDefinitions              // a definition of one of its parameters or columns
	atFinalEOF                 // the EOF that ends those, if this connection has such packets
	atText                     // a reply that is one packet of text
)

// replyState is the position in the reply to the oldest open request.
type replyState struct {
	stage   stage
	begun   bool
	seq     byte // of the next packet
	anySeq  bool
	bytes   int // so far, before compression
	pending int // definitions still to come

	// blind is set when the framing is lost. The reply's end must then be guessed from tail.
	blind bool
	tail  wire.Tail
}

// expect prepares for the reply to x.
func (d *Decoder) expect(x *exchange) {
	d.reply.seq, d.reply.anySeq, d.reply.stage = x.replySeq, x.anySeq, atResult
	// The text is parsed under the mode that the replies before it have left.
	x.NoBackslashEscapes = d.noBackslashEscapes
	switch x.command {
	case comConnect, comChangeUser:
		d.reply.stage = inAuth
	case comPrepare:
		d.reply.stage = atPrepared
		x.statement.noBackslashEscapes = d.noBackslashEscapes
	case comExecute, comBulkExecute:
		if x.statement != nil {
			x.NoBackslashEscapes = x.statement.noBackslashEscapes
		}
	case comFetch, comFieldList:
		d.reply.stage = inRows
	case comStatistics:
		d.reply.stage = atText
	}
}

// replyPackets reads the server's packets from in, which came in or with c.
func (d *Decoder) replyPackets(in *wire.Cursor, c *wire.Chunk) {
	all := *in
	if d.reply.blind && !d.nextReplyStarts(in) {
		d.blindBytes(&all, in.Len(), c)
		return
	}
	for x := d.queue.Front(); x != nil; x = d.queue.Front() {
		if x.command == comUnknown && in.Len() > 0 {
			d.reply.blind = true
		}
		if d.reply.blind {
			d.goBlind(&all, in.Len(), c)
			return
		}
		switch d.replies.next(in, packetHeader, maxReplyPacket) {
		case starved:
			if d.reply.stage != atFinalEOF && (d.reply.begun || d.replies.seen > 0) {
				x.End = c.Done
			}
			return
		case hitGap:
			d.reply.blind = true
		case gotHeader:
			d.replyHeader()
		case gotPayload:
			d.count(x, d.replies.seen)
			d.replyPayload(x, c)
		}
	}
	d.replies.reset()
}

// count adds n bytes of packets to the reply. Under compression, ReplyBytes counts the frames instead.
func (d *Decoder) count(x *exchange, n int) {
	d.reply.bytes += n
	if d.frames == nil {
		x.ReplyBytes += int64(n)
	}
}

func (d *Decoder) replyHeader() {
	r, size, seq := &d.reply, d.replies.size, d.replies.seq()
	if r.stage == atFinalEOF && size != classicEOFSize {
		d.deprecateEOF = used
		if d.finish(); d.queue.Front() == nil {
			return
		}
	}
	switch {
	case d.login.phase == awaitGreeting:
		if seq != 0 || size > maxGreetingSize {
			d.giveUp()
		}
	case r.stage == inAuth && r.begun, r.stage == inUpload, r.anySeq:
		// The client's packets have used up sequence ids.
	case d.frames != nil:
		// The server renumbers its packets after the frames that carry them.
	case !r.begun && size == classicEOFSize && d.join.certain:
		// Perhaps the last packet of a prepare that was taken to be complete.
	case seq != r.seq:
		d.misframed()
	}
}

// misframed handles a reply that breaks the protocol's rules.
func (d *Decoder) misframed() {
	if !d.join.certain && d.login.phase == loggedIn {
		d.fail()
		return
	}
	d.session.Resyncs++
	d.reply.blind = true
}

func (d *Decoder) replyPayload(x *exchange, c *wire.Chunk) {
	r, body := &d.reply, d.replies.body
	if !r.begun && d.isClassicEOF() && x.answersWithResult() {
		return
	}
	r.begun, r.seq, r.anySeq, x.doubtful = true, d.replies.seq()+1, false, false
	switch {
	case d.login.phase == awaitGreeting:
		d.greeting(x, c)
	case len(body) > 0 && body[0] == errMarker:
		d.errorPacket(x, c)
	case r.stage == inColumns:
		if r.pending--; r.pending == 0 {
			r.stage = afterColumns
		}
	case r.stage == inDefinitions || r.stage == atFinalEOF:
		d.definition(x, c)
	case r.stage == atText:
		d.complete(x, c)
	case d.replies.size == 0:
		d.misframed()
	case len(body) == 0:
		r.blind = true
	case r.stage == inRows || r.stage == afterColumns:
		d.row(x, c)
	case r.stage == inAuth:
		if body[0] == okMarker {
			d.okPacket(x, c)
		}
	case r.stage == atPrepared:
		d.preparedPacket(x, c)
	default:
		d.result(x, c)
	}
}

// answersWithResult reports whether a reply cannot start with an EOF packet.
func (x *exchange) answersWithResult() bool {
	return x.command == comQuery || x.command == comExecute || x.command == comBulkExecute || x.command == comPrepare
}

func (d *Decoder) isClassicEOF() bool {
	return d.replies.size == classicEOFSize && (len(d.replies.body) == 0 || d.replies.body[0] == eofMarker)
}

// complete ends x with the packet just read.
func (d *Decoder) complete(x *exchange, c *wire.Chunk) {
	d.confirm()
	x.End = c.Done
	d.finish()
}

// confirm notes that the reply fits the request, so both were framed rightly.
func (d *Decoder) confirm() { d.join.proven, d.join.certain = true, true }

func (d *Decoder) result(x *exchange, c *wire.Chunk) {
	r, f := &d.reply, fields{rest: d.replies.body}
	switch f.rest[0] {
	case okMarker, eofMarker:
		d.okPacket(x, c)
		return
	case infileMarker:
		d.confirm()
		r.stage, d.uploading = inUpload, true
		return
	}
	columns := f.varying()
	// Both MariaDB's metadata cache and MySQL's optional metadata add a byte that says if definitions follow.
	omitted := len(f.rest) == 1 && f.rest[0] == 0
	switch {
	case d.replies.size > 4 || columns > maxColumns:
		d.misframed()
	case !d.replies.whole():
		r.blind = true
	case f.short || columns == 0:
		d.misframed()
	case omitted:
		d.confirm()
		r.stage = afterColumns
	default:
		d.confirm()
		r.stage, r.pending = inColumns, int(columns)
	}
}

func (d *Decoder) row(x *exchange, c *wire.Chunk) {
	r := &d.reply
	if r.stage == afterColumns {
		r.stage = inRows
		d.deprecateEOF = featureIf(!d.isClassicEOF())
		if d.isClassicEOF() {
			d.columnsEOF(x, c)
			return
		}
	}
	// A row starts with this byte only if its first value takes 16 MB.
	if d.replies.body[0] == eofMarker && d.replies.size < maxPayload {
		d.okPacket(x, c)
	} else if x.Rows.Known && x.command != comFieldList {
		x.Rows.N++
	}
}

// columnsEOF ends the reply if the server has opened a cursor, whose rows come with later fetches.
func (d *Decoder) columnsEOF(x *exchange, c *wire.Chunk) {
	if !x.cursor {
		return
	}
	switch status, _, ok := readOK(d.replies.body, classicEOFSize); {
	case !ok:
		d.reply.blind = true
	case status&statusCursorExists != 0:
		d.setStatus(x, status)
		d.complete(x, c)
	}
}

func (d *Decoder) preparedPacket(x *exchange, c *wire.Chunk) {
	const baseSize = 12
	f := fields{rest: d.replies.body}
	if f.fixed(1) != okMarker || d.replies.size < baseSize-2 {
		d.misframed()
		return
	}
	id := uint32(f.fixed(4))
	if !f.short {
		d.confirm()
		d.prepared.add(id, x.statement)
	}
	columns, params := int(f.fixed(2)), int(f.fixed(2))
	if f.short {
		d.reply.blind = true
		return
	}
	x.statement.params = params
	if body := d.replies.body; columns+params == 0 || len(body) > baseSize && body[baseSize] == 0 {
		d.complete(x, c)
		return
	}
	d.reply.stage, d.reply.pending = inDefinitions, columns+params
}

func (d *Decoder) definition(x *exchange, c *wire.Chunk) {
	r := &d.reply
	switch {
	case d.isClassicEOF():
		d.deprecateEOF = unused
		if r.pending == 0 {
			d.complete(x, c)
		}
	case r.pending > 1:
		r.pending--
	case d.deprecateEOF == used:
		d.complete(x, c)
	case d.deprecateEOF == unused:
		r.pending = 0
	default:
		r.stage, r.pending, x.End = atFinalEOF, 0, c.Done
	}
}
