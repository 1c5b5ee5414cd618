// Package logtext is what the readers of logs share: lines, and statements that have only a duration.
package logtext

import (
	"bufio"
	"bytes"
	"errors"
	"io"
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
			// Files that were joined keep their byte-order marks.
			if line = bytes.TrimPrefix(bytes.TrimRight(line, "\r\n"), []byte("\xef\xbb\xbf")); !yield(line) {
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

// Append appends up to MaxText.
func Append(text, more []byte) []byte {
	return append(text, more[:min(len(more), max(MaxText-len(text), 0))]...)
}
