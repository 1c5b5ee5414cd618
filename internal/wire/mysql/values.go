package mysql

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
)

// The types whose values are not length-encoded strings.
const (
	typeTiny      = 0x01
	typeShort     = 0x02
	typeLong      = 0x03
	typeFloat     = 0x04
	typeDouble    = 0x05
	typeNull      = 0x06
	typeTimestamp = 0x07
	typeLongLong  = 0x08
	typeInt24     = 0x09
	typeDate      = 0x0a
	typeTime      = 0x0b
	typeDateTime  = 0x0c
	typeYear      = 0x0d
)

var typeNames = map[byte]string{
	0x00: "decimal", typeTiny: "tiny", typeShort: "short", typeLong: "long", typeFloat: "float",
	typeDouble: "double", typeNull: "null", typeTimestamp: "timestamp", typeLongLong: "longlong",
	typeInt24: "int24", typeDate: "date", typeTime: "time", typeDateTime: "datetime", typeYear: "year",
	0x0f: "varchar", 0x10: "bit", 0xf2: "vector", 0xf5: "json", 0xf6: "newdecimal", 0xf7: "enum", 0xf8: "set",
	0xf9: "tiny_blob", 0xfa: "medium_blob", 0xfb: "long_blob", 0xfc: "blob", 0xfd: "var_string",
	0xfe: "string", 0xff: "geometry",
}

// paramType is a type's code and, in the top bit, whether it is unsigned.
type paramType uint16

func (t paramType) code() byte     { return byte(t) }
func (t paramType) unsigned() bool { return t&0x8000 != 0 }

func (t paramType) name() string {
	if name, ok := typeNames[t.code()]; ok {
		return name
	}
	return "unknown"
}

// read returns the next value as text, in memory of its own.
func (t paramType) read(f *fields) []byte {
	switch t.code() {
	case typeNull:
		return nil
	case typeTiny:
		return t.readInteger(f, 1)
	case typeShort, typeYear:
		return t.readInteger(f, 2)
	case typeLong, typeInt24:
		return t.readInteger(f, 4)
	case typeLongLong:
		return t.readInteger(f, 8)
	case typeFloat:
		return strconv.AppendFloat(nil, float64(math.Float32frombits(uint32(f.fixed(4)))), 'g', -1, 32)
	case typeDouble:
		return strconv.AppendFloat(nil, math.Float64frombits(f.fixed(8)), 'g', -1, 64)
	case typeDate, typeDateTime, typeTimestamp:
		return formatDate(fields{rest: f.counted()}, t.code() != typeDate)
	case typeTime:
		return formatTime(fields{rest: f.counted()})
	default:
		return bytes.Clone(f.counted())
	}
}

func (t paramType) readInteger(f *fields, size uint64) []byte {
	v := f.fixed(size)
	if t.unsigned() {
		return strconv.AppendUint(nil, v, 10)
	}
	shift := 64 - 8*size
	return strconv.AppendInt(nil, int64(v<<shift)>>shift, 10)
}

// formatDate relies on fields giving zero for the trailing parts that the client left out.
func formatDate(f fields, withClock bool) []byte {
	text := fmt.Appendf(nil, "%04d-%02d-%02d", f.fixed(2), f.fixed(1), f.fixed(1))
	if !withClock {
		return text
	}
	return appendClock(append(text, ' '), 0, f)
}

func formatTime(f fields) []byte {
	var text []byte
	if f.fixed(1) != 0 {
		text = append(text, '-')
	}
	days := f.fixed(4)
	return appendClock(text, days, f)
}

func appendClock(text []byte, days uint64, f fields) []byte {
	text = fmt.Appendf(text, "%02d:%02d:%02d", 24*days+f.fixed(1), f.fixed(1), f.fixed(1))
	if micros := f.fixed(4); micros != 0 {
		text = fmt.Appendf(text, ".%06d", micros)
	}
	return text
}
