package cli

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/sqltime/sqltime/internal/unit"
)

// progress is one line that is rewritten in place. It shows only on a terminal.
type progress struct {
	terminal io.Writer // nil if there is none
}

func newProgress(w io.Writer) *progress {
	if !isTerminal(w) {
		return &progress{}
	}
	return &progress{terminal: w}
}

func (p *progress) show(line func() string) {
	if p.terminal != nil {
		_, _ = io.WriteString(p.terminal, "\r"+line()+"\x1b[K") // a terminal that has gone must not stop the work
	}
}

func (p *progress) clear() { p.show(func() string { return "" }) }

// follow shows a line for work that takes long enough to need one, until the result is called.
func (p *progress) follow(line func() string) (stop func()) {
	done := make(chan struct{})
	var showing sync.WaitGroup
	showing.Go(func() {
		ticks := time.NewTicker(300 * time.Millisecond)
		defer ticks.Stop()
		for shown := false; ; shown = true {
			select {
			case <-ticks.C:
				p.show(line)
			case <-done:
				if shown {
					p.clear()
				}
				return
			}
		}
	})
	return func() {
		close(done)
		showing.Wait()
	}
}

func bar(read, total int64) string {
	const width = 40
	switch {
	case read == 0:
		return "reading"
	case read > total: // from a pipe, or read twice to be joined
		return "read " + unit.Bytes(read)
	}
	return fmt.Sprintf("[%-*s] %s of %s", width, strings.Repeat("#", int(width*read/total)), unit.Percent(read, total), unit.Bytes(total))
}
