package mysql

import "bytes"

// fields reads the values in a payload. After a read past the end, short is set and all values are empty.
type fields struct {
	rest  []byte
	short bool
}

func (f *fields) fail() { f.rest, f.short = nil, true }

func (f *fields) take(n uint64) []byte {
	if n > uint64(len(f.rest)) {
		f.fail()
		return nil
	}
	b := f.rest[:n]
	f.rest = f.rest[n:]
	return b
}

// fixed reads an integer of n bytes.
func (f *fields) fixed(n uint64) uint64 {
	var v uint64
	for i, b := range f.take(n) {
		v |= uint64(b) << (8 * i)
	}
	return v
}

// varying reads a length-encoded integer.
func (f *fields) varying() uint64 {
	switch first := f.fixed(1); first {
	case 0xfc:
		return f.fixed(2)
	case 0xfd:
		return f.fixed(3)
	case 0xfe:
		return f.fixed(8)
	default:
		return first
	}
}

// counted reads a length-encoded string.
func (f *fields) counted() []byte { return f.take(f.varying()) }

// terminated reads a string that ends with a zero byte.
func (f *fields) terminated() []byte {
	s, rest, found := bytes.Cut(f.rest, []byte{0})
	if !found {
		f.fail()
		return nil
	}
	f.rest = rest
	return s
}
