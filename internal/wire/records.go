package wire

// The types of TLS record.
const (
	changeCipherRecord = 20
	alertRecord        = 21
	handshakeRecord    = 22
	dataRecord         = 23
)

const (
	recordHeader = 5
	maxRecord    = 1<<14 + 2048
)

// IsTLSData reports whether b, which must have four bytes, can be the start of a record of application data.
func IsTLSData(b []byte) bool {
	return b[0] == dataRecord && b[1] == 3 && b[2] >= 1 && b[2] <= 3 && b[3] <= maxRecord>>8
}

// records follows the headers of the TLS records in one direction.
type records struct {
	header [recordHeader]byte
	have   int  // bytes of the next header
	left   int  // bytes of the current record
	lost   bool // until the next turn, which starts on a record
}

func (r *records) between() bool { return r.have == 0 && r.left == 0 && !r.lost }
func (r *records) kind() byte    { return r.header[0] }
func (r *records) size() int     { return int(r.header[3])<<8 | int(r.header[4]) }

// step reads a piece of a header or of a body. It reports whether that completed a header, and how many bytes
// are now known to belong to the current record.
func (r *records) step(in *Cursor) (header bool, n int) {
	if r.lost {
		n, *in = in.Len(), Cursor{}
		return false, n
	}
	if r.left > 0 {
		_, n = in.Take(r.left)
		r.left -= n
		return false, n
	}
	n, gap := in.Fill(r.header[r.have:])
	r.have += n
	if r.have < recordHeader && !gap {
		return false, 0
	}
	n, r.have = r.have, 0
	if gap || r.kind() < changeCipherRecord || r.kind() > dataRecord || r.header[1] != 3 || r.size() > maxRecord {
		r.lost = true
		return false, n
	}
	r.left = r.size()
	return true, n
}
