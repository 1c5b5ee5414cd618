package replay

import (
	"slices"
	"testing"
	"time"
)

func TestOrder(t *testing.T) {
	const ms = time.Millisecond
	type logged struct {
		session  int
		at, took time.Duration
	}
	for name, c := range map[string]struct {
		log  []logged
		want []uint64 // by their places in the log
		at   []time.Duration
	}{
		"a long statement is logged late": {[]logged{{0, 20 * ms, ms}, {1, 10 * ms, time.Second}}, []uint64{2, 1}, []time.Duration{10 * ms, 20 * ms}},
		"a connection keeps its order":    {[]logged{{0, 20 * ms, ms}, {0, 10 * ms, ms}}, []uint64{1, 2}, []time.Duration{20 * ms, 20 * ms}},
		"whole seconds are spread":        {[]logged{{0, 0, ms}, {1, 0, ms}}, []uint64{1, 2}, []time.Duration{0, 500 * ms}},
		"an older file follows on":        {[]logged{{0, time.Hour + ms, 0}, {1, 2 * ms, 0}}, []uint64{1, 2}, []time.Duration{time.Hour + ms, time.Hour + 2*ms}},
	} {
		zero := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
		var got []uint64
		var at []time.Duration
		var sessions [2]session
		o := order{next: func(j *job) { got, at = append(got, j.number), append(at, j.at-time.Duration(zero.UnixNano())) }}
		for _, l := range c.log {
			o.add(&job{session: &sessions[l.session], took: l.took}, zero.Add(l.at))
		}
		if o.flush(); !slices.Equal(got, c.want) || !slices.Equal(at, c.at) {
			t.Errorf("%s: %v at %v", name, got, at)
		}
	}
}
