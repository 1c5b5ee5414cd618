package pglog

import (
	"bytes"
	"encoding/json"
	"regexp"

	"github.com/sqltime/sqltime/internal/source/logtext"
)

// The columns of csvlog that are used. Later versions add theirs at the end.
const (
	csvTime, csvUser, csvDatabase, csvPID, csvClient = 0, 1, 2, 3, 4
	csvSeverity, csvMessage                          = 11, 13
)

// csvState gathers a record's lines. It goes by how a record starts rather than by counting quotes, so that it
// finds its way in a file that was cut inside one.
type csvState struct {
	text []byte
	line int // 0 if no record is open
}

func startsCSV(line []byte) bool {
	line = bytes.TrimPrefix(line, []byte(`"`))
	if _, ok := logtext.Timestamp(line); !ok {
		return false
	}
	first, _, found := bytes.Cut(line[:min(len(line), 36)], []byte(","))
	return found && bytes.Count(first, []byte(" ")) <= 2 && bytes.Count(first, []byte(":")) <= 3 && !bytes.ContainsAny(first, "[=@")
}

func (r *reader) csvLine(line []byte) bool {
	c := &r.csv
	switch {
	case startsCSV(line) && (c.line == 0 || bytes.Count(c.text, []byte(`"`))%2 == 0 || bytes.Count(line, []byte(",")) > csvMessage):
		r.finishCSV()
		c.text, c.line = append(c.text[:0], line...), r.lines.Number
	case c.line != 0:
		c.text = logtext.Append(logtext.Append(c.text, []byte("\n")), line)
	default:
		return false
	}
	return true
}

func (r *reader) finishCSV() {
	c := &r.csv
	if c.line == 0 {
		return
	}
	line := c.line
	c.line = 0
	var fields [csvMessage + 1][]byte
	rest, more := c.text, true
	for i := range fields {
		if !more {
			r.Skip(line, "a record has only %d columns", i)
			return
		}
		fields[i], rest, more = nextField(rest)
	}
	at, _ := logtext.Timestamp(fields[csvTime])
	r.handle(&record{line, at, fields[csvPID], fields[csvUser], fields[csvDatabase], fields[csvClient], fields[csvSeverity], fields[csvMessage]})
}

// nextField unquotes in place. A field that was cut ends with the text.
func nextField(text []byte) (field, rest []byte, more bool) {
	if len(text) == 0 || text[0] != '"' {
		return bytes.Cut(text, []byte(","))
	}
	field, rest = text[:0], text[1:]
	for {
		part, after, found := bytes.Cut(rest, []byte(`"`))
		field = append(field, part...)
		if !found || len(after) == 0 || after[0] != '"' {
			rest, more = bytes.CutPrefix(after, []byte(","))
			return field, rest, more
		}
		field, rest = append(field, '"'), after[1:]
	}
}

func (r *reader) jsonLine(line []byte) bool {
	line = bytes.TrimSpace(line)
	if !bytes.HasPrefix(line, []byte(`{"`)) || !bytes.Contains(line, []byte(`"error_severity"`)) {
		return false
	}
	var entry struct {
		Timestamp, User, DBName, Message string
		PID                              json.Number
		Host                             string `json:"remote_host"`
		Severity                         string `json:"error_severity"`
	}
	if err := json.Unmarshal(line, &entry); err != nil {
		r.Skip(r.lines.Number, "a line is not whole JSON")
		return true
	}
	at, _ := logtext.Timestamp([]byte(entry.Timestamp))
	r.handle(&record{
		r.lines.Number, at, []byte(entry.PID), []byte(entry.User), []byte(entry.DBName), []byte(entry.Host),
		[]byte(entry.Severity), []byte(entry.Message),
	})
	return true
}

var (
	quotedQueryText = regexp.MustCompile(`Query Text"?: ("(?:[^"\\]|\\.)*")`)
	planStart       = regexp.MustCompile(`\n\s*(Query Parameters:|[^\n]*  \((cost|actual)[= ])`)
)

// planText returns the SQL in auto_explain's text, JSON or YAML.
func planText(plan []byte) []byte {
	var sql string
	if m := quotedQueryText.FindSubmatch(plan); m != nil && json.Unmarshal(m[1], &sql) == nil {
		return []byte(sql)
	}
	_, text, _ := bytes.Cut(plan, []byte("Query Text: "))
	if at := planStart.FindIndex(text); at != nil {
		return text[:at[0]]
	}
	first, _, _ := bytes.Cut(text, []byte("\n"))
	return first
}
