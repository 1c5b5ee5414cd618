package wire

// Queue holds a connection's open exchanges, oldest first.
type Queue[T any] struct {
	items []*T
	head  int
}

// All returns the items, valid until the queue changes.
func (q *Queue[T]) All() []*T { return q.items[q.head:] }

// Len counts the items.
func (q *Queue[T]) Len() int { return len(q.items) - q.head }

// Front returns the oldest item, or nil.
func (q *Queue[T]) Front() *T {
	if q.Len() == 0 {
		return nil
	}
	return q.items[q.head]
}

// Back returns the newest item, or nil.
func (q *Queue[T]) Back() *T {
	if q.Len() == 0 {
		return nil
	}
	return q.items[len(q.items)-1]
}

// Push adds the newest item.
func (q *Queue[T]) Push(x *T) {
	if q.head > len(q.items)/2 {
		n := copy(q.items, q.All())
		clear(q.items[n:])
		q.items, q.head = q.items[:n], 0
	}
	q.items = append(q.items, x)
}

// Pop removes the oldest item, which must exist.
func (q *Queue[T]) Pop() *T {
	x := q.items[q.head]
	q.items[q.head] = nil
	q.head++
	q.shrink()
	return x
}

// PopBack removes the newest item, which must exist.
func (q *Queue[T]) PopBack() *T {
	last := len(q.items) - 1
	x := q.items[last]
	q.items[last], q.items = nil, q.items[:last]
	q.shrink()
	return x
}

// shrink keeps an idle connection from holding the room that a long pipeline needed.
func (q *Queue[T]) shrink() {
	const idleCapacity = 16
	if q.Len() > 0 {
		return
	}
	q.items, q.head = q.items[:0], 0
	if cap(q.items) > idleCapacity {
		q.items = nil
	}
}
