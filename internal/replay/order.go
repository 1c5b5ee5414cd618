package replay

import (
	"container/heap"
	"time"

	"github.com/sqltime/sqltime/internal/ledger"
)

const (
	// An input lists statements as they end. Holding them back this long puts nearly all in the order of their starts.
	lookAhead      = 10 * time.Second
	lookAheadJobs  = 30_000
	lookAheadBytes = 32 << 20
	// A statement that ends this long before the one ahead of it is from an older file, or follows a step of the clock.
	stepBack = time.Minute
)

// job is a statement of the input.
type job struct {
	query    *ledger.Query
	text     string
	params   []ledger.Param
	tags     ledger.Tags
	database string
	session  *session
	resets   bool // it is no SQL, and makes the session as new

	at, took time.Duration // in the input's time, since 1970
	number   uint64
	due      time.Time // zero if there is no pace
}

func (j *job) size() int {
	size := len(j.text)
	for _, p := range j.params {
		size += len(p.Value) + 64
	}
	return size
}

// order sorts jobs by when they began, within bounds of time and memory.
type order struct {
	next func(*job)

	held           jobHeap
	bytes          int
	added          uint64
	newest, offset time.Duration
	released       time.Duration
	second         []*job
}

// add takes a job that began at the given time, which is zero if unknown.
func (o *order) add(j *job, start time.Time) {
	if j.at = o.newest; start.IsZero() {
		j.took = 0
	} else {
		j.at = time.Duration(start.UnixNano()) + o.offset
	}
	if j.at+j.took < o.newest-stepBack {
		step := (o.newest - j.at).Truncate(time.Second) + time.Second
		o.offset, j.at = o.offset+step, j.at+step
	}
	o.added++
	o.newest, o.bytes = max(o.newest, j.at+j.took), o.bytes+j.size()
	// Whatever the clock says, a connection's statements keep their order.
	j.at, j.number = max(j.at, j.session.lastStart), o.added
	j.session.lastStart = j.at
	heap.Push(&o.held, j)
	for len(o.held) > 0 && (o.held[0].at < o.newest-lookAhead || len(o.held) > lookAheadJobs || o.bytes > lookAheadBytes) {
		o.release()
	}
}

// release passes on the earliest job. Some logs have only whole seconds, and those of one are spread over it.
func (o *order) release() {
	at := o.held[0].at
	o.second = append(o.second[:0], heap.Pop(&o.held).(*job))
	for at%time.Second == 0 && at > 0 && len(o.held) > 0 && o.held[0].at == at {
		o.second = append(o.second, heap.Pop(&o.held).(*job))
	}
	for i, j := range o.second {
		o.bytes -= j.size()
		j.at = max(j.at+time.Second*time.Duration(i)/time.Duration(len(o.second)), o.released)
		o.released = j.at
		o.next(j)
	}
	clear(o.second)
}

func (o *order) flush() {
	for len(o.held) > 0 {
		o.release()
	}
}

type jobHeap []*job

func (h jobHeap) Len() int      { return len(h) }
func (h jobHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *jobHeap) Push(j any)   { *h = append(*h, j.(*job)) }

func (h jobHeap) Less(i, j int) bool {
	return h[i].at < h[j].at || h[i].at == h[j].at && h[i].number < h[j].number
}

func (h *jobHeap) Pop() any {
	last := len(*h) - 1
	j := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return j
}
