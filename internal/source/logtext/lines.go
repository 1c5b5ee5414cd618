// Package logtext is what the readers of logs share: lines, and statements that have only a duration.
package logtext

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
)

// MaxText is the most of a line or a statement that is kept. A longer one gets a fingerprint of its start.
const MaxText = 1 << 20

// Lines reads lines of any length.
type Lines struct {
	Number int   // of the last line
	Err    error // why reading ended early, if it did

	reader *bufio.Reader
	long   []byte
}

// NewLines reads from r.
func NewLines(r io.Reader) *Lines { return &Lines{reader: bufio.NewReaderSize(r, 64<<10)} }

// All yields each line without its ending. A line is valid until the next.
func (l *Lines) All(yield func([]byte) bool) {
	for {
		line, err := l.reader.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			l.long = append(l.long[:0], line...)
			for errors.Is(err, bufio.ErrBufferFull) {
				line, err = l.reader.ReadSlice('\n')
				l.long = Append(l.long, line)
			}
			line = l.long
		}
		if len(line) > 0 {
			l.Number++
			if !yield(Clean(line)) {
				return
			}
		}
		if err != nil {
			if err != io.EOF { //nolint:errorlint // a wrapped EOF is a stream that was cut short
				l.Err = err
			}
			return
		}
	}
}

var colorCode = regexp.MustCompile(`\x1b\[[0-9;]*[mK]`)

// Clean removes a line's ending, and what it picks up on its way here: the byte-order mark of a file that was
// joined to another, a web page's no-break spaces, and a terminal's colours.
func Clean(line []byte) []byte {
	for n := len(line); n > 0 && (line[n-1] == '\n' || line[n-1] == '\r'); n-- {
		line = line[:n-1]
	}
	line = bytes.TrimPrefix(line, []byte("\xef\xbb\xbf"))
	if bytes.IndexByte(line, 0xa0) >= 0 {
		line = bytes.ReplaceAll(line, []byte("\u00a0"), []byte(" "))
	}
	if bytes.IndexByte(line, 0x1b) >= 0 {
		line = colorCode.ReplaceAll(line, nil)
	}
	return line
}

// Append appends up to MaxText.
func Append(text, more []byte) []byte {
	return append(text, more[:min(len(more), max(MaxText-len(text), 0))]...)
}
