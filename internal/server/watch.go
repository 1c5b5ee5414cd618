package server

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/sqltime/sqltime/internal/ledger"
)

// How long a server that does not answer may delay a recording's start and its end.
const (
	beginLimit = 2 * time.Second
	endLimit   = 1500 * time.Millisecond
)

// Watch reads a server's totals at the two ends of a recording.
type Watch struct {
	*Client
	texts atomic.Pointer[preparedTexts]

	began    time.Time
	cancel   context.CancelFunc
	done     chan struct{} // closed once the fields below are set
	settings map[string]string
	before   *totals
	err      error
}

// NewWatch returns a Watch that has not connected yet.
func NewWatch(dsn *DSN) *Watch { return &Watch{Client: Open(dsn), done: make(chan struct{})} }

// Begin takes the first reading. If the server is slow to answer, Begin returns and the reading goes on: a full
// pool may well clear before the recording ends.
func (w *Watch) Begin(recordingBegan time.Time) {
	var ctx context.Context
	ctx, w.cancel = context.WithCancel(context.Background())
	w.began = recordingBegan
	go func() {
		defer close(w.done)
		if w.settings, w.err = w.engine.settings(ctx, w.ask); w.err == nil {
			w.readPrepared(ctx)
			w.before, w.err = w.engine.totals(ctx, w.ask, w.settings, false)
		}
	}()
	select {
	case <-w.done:
	case <-time.After(beginLimit):
	}
}

// Warnings says what is known so far to have gone wrong with the first reading.
func (w *Watch) Warnings() []string {
	select {
	case <-w.done:
		if w.err != nil {
			return []string{w.noFigures(w.err)}
		}
	default:
	}
	return nil
}

func (w *Watch) noFigures(err error) string {
	return "--dsn gave no figures: " + w.explain(err).Error()
}

// End takes the last reading, for a recording that ended at the given time. The view is nil if the server never
// answered.
func (w *Watch) End(ended time.Time) (*ledger.ServerView, []string) {
	w.cancel()
	<-w.done
	if len(w.settings) == 0 {
		return nil, w.Warnings()
	}
	view := &ledger.ServerView{Settings: w.settings}
	if w.err != nil {
		return view, w.Warnings()
	}
	ctx, cancel := context.WithTimeout(context.Background(), endLimit)
	defer cancel()
	after, err := w.engine.totals(ctx, w.ask, w.settings, true)
	if err != nil {
		return view, []string{w.noFigures(err)}
	}
	var warnings []string
	view.Figures, warnings = after.since(w.before)
	late := w.before.at.Sub(w.began)
	if late > beginLimit {
		warnings = append(warnings, "the server answered --dsn only "+late.Round(100*time.Millisecond).String()+
			" into the recording, so its figures lack what came before; "+w.engine.whenSilent())
	}
	view.Read, view.Edges = true, min(late, beginLimit)+after.at.Sub(ended)
	return view, warnings
}

// Close ends a first reading that is still waiting, and logs out.
func (w *Watch) Close() error {
	if w.cancel != nil {
		w.cancel()
		<-w.done
	}
	return w.Client.Close()
}
