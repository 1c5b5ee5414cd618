package ledger

import (
	"fmt"
	"reflect"
	"testing"
	"time"
)

func TestPartsKeepTheirNames(t *testing.T) {
	var server, others []Part
	for p := range NumParts {
		if ServerParts.Has(p) {
			server = append(server, p)
		} else {
			others = append(others, p)
		}
	}
	if got := fmt.Sprintf("%v %v", server, others); got != "[queue cpu runqueue disk blocked client unexplained] [network remote]" {
		t.Error(got)
	}
}

func TestPartsArithmetic(t *testing.T) {
	p := Parts{CPU: 5, Unexplained: 1}
	p.Add(&Parts{CPU: 2, Queue: 4})
	p.Sub(&Parts{CPU: 1})
	if p != (Parts{Queue: 4, CPU: 6, Unexplained: 1}) || p.Sum() != 11 {
		t.Errorf("%v sums to %v", p, p.Sum())
	}
}

func TestMergeSpansAllInputs(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	a, b, host := Process{PID: 1, Name: "mariadbd"}, Process{PID: 1, Name: "mysqld"}, Host{Name: "db1"}
	var got Facts
	got.Merge(Facts{Started: at(20), Ended: at(40), Host: host, Processes: []Process{a}, LostEvents: 1})
	got.Merge(Facts{Started: at(10), Ended: at(30), Processes: []Process{a, b}, LostEvents: 2})
	got.Merge(Facts{Warnings: []string{"no times"}})
	want := Facts{Started: at(10), Ended: at(40), Host: host, Processes: []Process{a, b}, LostEvents: 3, Warnings: []string{"no times"}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
