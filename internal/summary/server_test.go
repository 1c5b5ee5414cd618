package summary

import (
	"strings"
	"testing"
	"time"

	"github.com/sqltime/sqltime/internal/ledger"
)

func TestAMissingFigureIsNotBlamedOnTheWrongServer(t *testing.T) {
	both := []ledger.Process{{PID: 1, Name: "mariadbd"}, {PID: 2, Name: "postgres"}}
	for want, processes := range map[string][]ledger.Process{"MariaDB keeps none": both[:1], "another server": both} {
		b := NewBuilder()
		b.Statement(&ledger.Statement{Kind: ledger.Execution, Side: ledger.ServerSide, Query: &ledger.Query{ID: "1", SQL: "select ?"}, Total: time.Second})
		s := b.Finish(ledger.Facts{
			Processes: processes, Server: &ledger.ServerView{Read: true, Settings: map[string]string{"aria_pagecache_buffer_size": "1"}},
		})
		if f := s.Queries[0].Server; f.Known() || !strings.Contains(f.Note, want) {
			t.Errorf("got %+v, want %q", f, want)
		}
	}
}
