package cli

import "io"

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
