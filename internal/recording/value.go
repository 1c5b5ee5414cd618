package recording

import (
	"reflect"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/parquet-go/parquet-go"
)

// integerOffset is where a parquet.Value keeps its integer. Making a Value through its constructors stalls the CPU,
// which came to a third of the writer's time, and it has no setter. So we copy a template and set this one field.
var integerOffset = func() uintptr {
	field, ok := reflect.TypeFor[parquet.Value]().FieldByName("u64")
	if !ok || field.Type.Kind() != reflect.Uint64 {
		panic("recording: this version of parquet-go lays out Value differently; update setIntegers")
	}
	return field.Offset
}()

// setIntegers fills values for the column with the given index, which is required if known is nil.
func setIntegers(values []parquet.Value, numbers *[chunkRows]int64, known *[chunkRows]bool, index int) {
	level := 0
	if known != nil {
		level = 1
	}
	null, template := parquet.NullValue().Level(0, 0, index), parquet.Int64Value(0).Level(0, level, index)
	for i, n := range numbers[:len(values)] {
		if known != nil && !known[i] {
			values[i] = null
			continue
		}
		values[i] = template
		*(*int64)(unsafe.Add(unsafe.Pointer(&values[i]), integerOffset)) = n
	}
}

func bytesValue(b []byte, index int) parquet.Value {
	if len(b) == 0 {
		return parquet.NullValue().Level(0, 0, index)
	}
	return parquet.ByteArrayValue(b).Level(0, 1, index)
}

// validText returns the bytes of s for reading only. DuckDB refuses a whole file if one string is not UTF-8.
func validText(s string) []byte {
	if !utf8.ValidString(s) {
		s = strings.ToValidUTF8(s, string(utf8.RuneError))
	}
	return unsafe.Slice(unsafe.StringData(s), len(s))
}
