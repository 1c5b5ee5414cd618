package wiretest

import "github.com/sqltime/sqltime/internal/wire"

// A fuzz input is a series of steps: a byte of flags, a length, and that many bytes.
const (
	fuzzClient = 1 << iota
	fuzzCut
	fuzzTail
	fuzzCall
)

// Seed writes a script of short, whole chunks as a fuzz input.
func (s Script) Seed() (input []byte) {
	for _, st := range s {
		var flags byte
		if st.Client {
			flags = fuzzClient
		}
		input = append(append(input, flags, byte(len(st.Data))), st.Data...)
	}
	return input
}

// FromFuzz reads any bytes as a script. A cut chunk keeps up to 15 times headUnit of its start.
func FromFuzz(input []byte, headUnit int) (s Script) {
	calls := Join(Settle, Lose, Plaintext, Script{{Call: func(d wire.Decoder) { d.Current() }}})
	for len(input) >= 2 {
		flags, n := input[0], min(int(input[1]), len(input)-2)
		st := Step{Client: flags&fuzzClient != 0, Data: input[2 : 2+n], Cut: flags&fuzzCut != 0, Head: int(flags>>4) * headUnit}
		if flags&fuzzTail != 0 {
			st.Tail = 32
		}
		if flags&fuzzCall != 0 {
			st.Call = calls[flags>>6].Call
		}
		s, input = append(s, st), input[2+n:]
	}
	return s
}
