package wire

// Tail holds the latest bytes of a reply whose framing is lost, back to the last gap.
type Tail struct {
	bytes [63]byte
	have  uint8
}

// Len counts the bytes that are held.
func (t *Tail) Len() int { return int(t.have) }

// Add takes in the next bytes, without advancing in, and returns as many of the latest ones as are at hand.
func (t *Tail) Add(in *Cursor) []byte {
	if in.Gap > 0 {
		t.have = 0
		return t.append(in.Tail)
	}
	if len(in.Tail) == 0 {
		return t.append(in.Data)
	}
	t.append(in.Data)
	return t.append(in.Tail)
}

func (t *Tail) append(b []byte) []byte {
	if len(b) >= len(t.bytes) {
		t.have = uint8(copy(t.bytes[:], b[len(b)-len(t.bytes):]))
		return b
	}
	kept := min(int(t.have), len(t.bytes)-len(b))
	copy(t.bytes[:], t.bytes[int(t.have)-kept:t.have])
	t.have = uint8(kept + copy(t.bytes[kept:], b))
	return t.bytes[:t.have]
}
