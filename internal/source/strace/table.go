package strace

import (
	"slices"
	"strings"
	"time"

	"github.com/sqltime/sqltime/internal/source/logtext"
)

// column is a heading of the table of -c. -U chooses them and their order.
type column string

func (r *reader) tableLine(line string, number int) {
	fields := strings.Fields(strings.Replace(line, "% time", "%time", 1))
	if slices.Contains(fields, "syscall") && slices.Contains(fields, "calls") {
		r.columns = r.columns[:0]
		for _, field := range fields {
			r.columns = append(r.columns, column(field))
		}
		return
	}
	columns := r.columns
	if len(fields) == len(columns)-1 { // a syscall that never failed has no errors
		columns = slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return c == "errors" })
	}
	if len(fields) != len(columns) || len(fields) == 0 {
		return
	}
	cell := func(c column) string {
		if i := slices.Index(columns, c); i >= 0 {
			return fields[i]
		}
		return "0"
	}
	name := cell("syscall")
	if name == "total" || !isName([]byte(name)) || !strings.ContainsAny(fields[0][:1], "0123456789") && columns[0] != "syscall" {
		return
	}
	calls, counted := logtext.Integer([]byte(cell("calls")))
	// Some versions write the locale's decimal comma.
	took, timed := logtext.Duration([]byte(strings.Replace(cell("seconds"), ",", ".", 1)), time.Second)
	if !counted || !timed {
		r.Skip(number, "the row of %s has something other than numbers", name)
		return
	}
	s := row(r.tabled, key{name: name})
	s.Calls += calls
	s.Time += took
}
