package unit

import (
	"testing"
	"time"
)

func TestQuantities(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Duration(0), "0"},
		{Duration(999), "999 ns"},
		{Duration(1000), "1.00 µs"},
		{Duration(9996), "10.0 µs"},
		{Duration(999_600), "1.00 ms"},
		{Duration(803 * time.Millisecond), "803 ms"},
		{Duration(-12400 * time.Millisecond), "-12.4 s"},
		{Duration(time.Hour), "60 min"},
		{Duration(24 * time.Hour), "24.0 h"},
		{Percent[int64](0, 10), "0%"},
		{Percent[int64](1, 1000), "<1%"},
		{Percent[int64](999, 1000), "99%"},
		{Percent[int64](10, 10), "100%"},
		{Percent[int64](1, 0), "-"},
		{Count(1, "query", "queries"), "1 query"},
		{Count(48211, "query", "queries"), "48,211 queries"},
		{Bytes(8_400_000), "8.4 MB"},
		{Bytes(-1), "0 B"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
