package server

import (
	"context"
	"strings"

	"github.com/sqltime/sqltime/internal/ledger"
)

type (
	preparedKey   struct{ client, name string }
	preparedTexts map[preparedKey][]byte
)

// readPrepared takes the snapshot that Prepared answers from. If it fails, those statements stay without text.
func (w *Watch) readPrepared(ctx context.Context) {
	listed, err := w.engine.prepared(ctx, w.ask)
	if err != nil {
		return
	}
	texts := preparedTexts{}
	for key, text := range listed {
		if client := w.hosts.resolve(ctx, key.client); client != "" {
			texts[preparedKey{client, key.name}] = text
		}
		// The process list has one name for both loopback addresses.
		if port, ok := strings.CutPrefix(key.client, "localhost:"); ok {
			texts[preparedKey{"[::1]:" + port, key.name}] = text
		}
	}
	w.texts.Store(&texts)
}

// Prepared returns the text of a statement that was prepared before the recording, or nil. It never waits.
func (w *Watch) Prepared(c *ledger.Connection, name string) []byte {
	texts := w.texts.Load()
	// A connection that opened since may have the port of one that closed.
	if texts == nil || !c.Opened.IsZero() {
		return nil
	}
	return (*texts)[preparedKey{c.Client, name}]
}
