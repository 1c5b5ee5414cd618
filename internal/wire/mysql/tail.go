package mysql

// maxLastPacket covers an error with the longest message.
const maxLastPacket = 600

// lastPacket returns the payload of a packet that ends exactly where b does and that ends a reply, or nil. The
// framing was lost at the given stage, and the reply has replyBytes so far.
//
// It errs towards nil: that only delays the exchange until the next request, while a false end shortens it.
func lastPacket(b []byte, lostAt stage, replyBytes int) []byte {
	for size := classicEOFSize; size <= min(len(b)-packetHeader, maxLastPacket); size++ {
		before, body := splitLast(b, size)
		if body == nil {
			continue
		}
		if isError(body) {
			return body
		}
		if status, ok := endsResult(body); !ok || status&statusMoreResults != 0 {
			continue
		}
		switch {
		case lostAt == inAuth:
			if body[0] == okMarker {
				return body
			}
		case lostAt == atPrepared || lostAt == inDefinitions:
		case body[0] == okMarker:
			// A row can look the same, but is never alone and never follows the end of a result.
			if replyBytes == packetHeader+size || announcesMore(before) {
				return body
			}
		case size > classicEOFSize || !mayEndColumns(before, lostAt):
			return body
		}
	}
	return nil
}

// splitLast returns the last size bytes of b if a header before them gives that size, and what precedes the header.
func splitLast(b []byte, size int) (before, body []byte) {
	start := len(b) - size - packetHeader
	if uint24(b[start:]) != size {
		return nil, nil
	}
	return b[:start], b[start+packetHeader:]
}

func isError(body []byte) bool {
	return len(body) >= 9 && body[0] == errMarker && body[3] == '#' && (body[1] != 0xff || body[2] != 0xff)
}

func endsResult(body []byte) (status uint16, ok bool) {
	classic := body[0] == eofMarker && len(body) == classicEOFSize
	if !classic && (len(body) < minOKSize || body[0] != okMarker && body[0] != eofMarker) {
		return 0, false
	}
	status, rest, ok := readOK(body, len(body))
	return status, ok && !rest.short
}

// announcesMore reports whether b ends with a result that says another follows.
func announcesMore(b []byte) bool {
	for size := classicEOFSize; size <= min(len(b)-packetHeader, maxLastPacket); size++ {
		if _, body := splitLast(b, size); body != nil {
			if status, ok := endsResult(body); ok && status&statusMoreResults != 0 {
				return true
			}
		}
	}
	return false
}

// mayEndColumns reports whether an EOF packet after b could be the one that comes before the rows.
func mayEndColumns(b []byte, lostAt stage) bool {
	const fixedFields = 0x0c // the length that announces the end of every column definition
	n := len(b)
	if n <= fixedFields {
		return lostAt != inRows
	}
	definition := b[n-fixedFields-1] == fixedFields && b[n-2] == 0 && b[n-1] == 0
	omitted := uint24(b[n-packetHeader-2:]) == 2 && b[n-1] == 0
	return definition || omitted && lostAt != inRows
}
