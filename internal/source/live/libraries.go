package live

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/sqltime/sqltime/internal/host"
	"github.com/sqltime/sqltime/internal/probe"
	"github.com/sqltime/sqltime/internal/symbol"
)

const (
	// rescanEvery is how soon a library that a running process loads is noticed.
	rescanEvery = 250 * time.Millisecond
	// mostWatched bounds the processes that are rescanned, and that get uprobes of their own.
	mostWatched = 256
	mostFiles   = 10_000
	everyone    = 0 // as a pid
)

// libraries puts uprobes on the code that traced processes load.
//
// A uprobe is tied to one process or to all. Those of a process that was already running are its own, so that
// nothing else on the host pays for them. A command that we start gets the other kind, since only that is in
// place before a forked child's first instruction.
type libraries struct {
	probe     *probe.Probe
	ofCommand bool
	notices   io.Closer
	stop      chan struct{}
	working   sync.WaitGroup

	mu       sync.Mutex
	files    map[host.FileID]*library
	watched  map[int]map[host.FileID]probe.Hooks
	warnings map[string]bool
}

// library is what a file offers to probe.
type library struct {
	uprobes []probe.Uprobe
	warning string
}

func watchLibraries(p *probe.Probe, o Options) (*libraries, error) {
	l := &libraries{
		probe: p, ofCommand: o.Command != "", stop: make(chan struct{}), files: map[host.FileID]*library{},
		watched: map[int]map[host.FileID]probe.Hooks{}, warnings: map[string]bool{},
	}
	var err error
	if l.notices, err = p.Notices(l.scan); err != nil {
		return nil, err
	}
	if l.ofCommand {
		// The shell's loader stands in for that of whatever a script or a static program goes on to run.
		l.prepare(o.Command)
		l.prepare("/bin/sh")
		return l, nil
	}
	for _, pid := range host.WithDescendants(o.PIDs) {
		l.scan(pid)
	}
	l.working.Go(l.rescan)
	return l, nil
}

// prepare probes a program that is about to run, and its loader.
func (l *libraries) prepare(path string) {
	f, err := os.Open(path)
	if err != nil {
		return // it will fail to run too, with a better message
	}
	defer func() { _ = f.Close() }()
	elf, err := symbol.Open(f)
	if err != nil {
		return
	}
	// Mapping it is the one way to learn the id that it will have in the command's maps.
	if code, unmap, err := host.Map(f); err == nil {
		l.mu.Lock()
		l.attach(code, everyone)
		l.mu.Unlock()
		unmap()
	}
	if loader := elf.Interpreter(); loader != "" && loader != path {
		l.prepare(loader)
	}
}

func (l *libraries) rescan() {
	ticks := time.NewTicker(rescanEvery)
	defer ticks.Stop()
	for {
		select {
		case <-l.stop:
			return
		case <-ticks.C:
		}
		l.mu.Lock()
		pids := slices.Collect(maps.Keys(l.watched))
		l.mu.Unlock()
		for _, pid := range pids {
			l.scan(pid)
		}
	}
}

// scan probes whatever a process has mapped that is not probed yet.
func (l *libraries) scan(pid int) {
	if host.ServerOf(pid) != host.NoServer {
		return
	}
	code := host.CodeOf(pid)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ofCommand {
		pid = everyone
	} else if len(code) == 0 {
		l.forget(pid)
		return
	}
	for _, c := range code {
		l.attach(c, pid)
	}
}

func (l *libraries) forget(pid int) {
	for _, hooks := range l.watched[pid] {
		l.working.Go(func() { _ = hooks.Close() }) // their process is gone
	}
	delete(l.watched, pid)
}

func (l *libraries) attach(code host.Code, pid int) {
	if l.watched[pid] == nil {
		if len(l.watched) >= mostWatched {
			l.warnings[fmt.Sprintf("more than %d processes were traced at once; the libraries of the rest were not probed", mostWatched)] = true
			return
		}
		l.watched[pid] = map[host.FileID]probe.Hooks{}
	}
	lib := l.files[code.ID]
	if lib != nil && (len(lib.uprobes) == 0 || l.watched[pid][code.ID] != nil) {
		return
	}
	f, err := code.Open()
	if err != nil {
		return // the process has gone, or has unmapped it
	}
	defer func() { _ = f.Close() }()
	if lib == nil {
		if len(l.files) >= mostFiles {
			maps.DeleteFunc(l.files, func(_ host.FileID, lib *library) bool { return len(lib.uprobes) == 0 })
		}
		lib = l.inspect(f, code.Path)
		l.files[code.ID] = lib
	}
	if lib.warning != "" {
		l.warnings[lib.warning] = true
	}
	if len(lib.uprobes) == 0 {
		return
	}
	hooks, err := l.probe.AttachUprobes(f, pid, lib.uprobes)
	if err != nil && (pid == everyone || len(host.CodeOf(pid)) > 0) {
		l.warnings[fmt.Sprintf("cannot put uprobes on %s, so statements may be missing: %v", code.Path, err)] = true
	}
	l.watched[pid][code.ID] = append(probe.Hooks{}, hooks...)
}

func (l *libraries) inspect(f *os.File, path string) *library {
	lib := &library{}
	elf, err := symbol.Open(f)
	if err != nil || !elf.Is64Bit() {
		return lib
	}
	at := elf.Functions("_dl_debug_state", "sqlite3_step", "sqlite3_reset", "sqlite3_finalize")
	add := func(hook probe.Hook, function string) {
		if offset, ok := at[function]; ok {
			lib.uprobes = append(lib.uprobes, probe.Uprobe{Hook: hook, Offset: offset})
		}
	}
	if l.ofCommand {
		add(probe.HoldForLibraries, "_dl_debug_state")
	}
	// The ends come first, so that no statement is seen to begin and never to end.
	add(probe.SQLiteReset, "sqlite3_reset")
	add(probe.SQLiteReset, "sqlite3_finalize")
	add(probe.SQLiteStepReturn, "sqlite3_step")
	add(probe.SQLiteStep, "sqlite3_step")
	if _, ok := at["sqlite3_step"]; !ok && elf.HasConstant("database disk image is malformed") {
		lib.warning = path + " has SQLite built in but is stripped of its symbols, so its statements cannot be seen; " +
			"record a build that is not stripped, or one that links to libsqlite3.so"
	}
	return lib
}

func (l *libraries) allWarnings() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Sorted(maps.Keys(l.warnings))
}

func (l *libraries) Close() error {
	close(l.stop)
	err := l.notices.Close()
	l.working.Wait()
	var all probe.Hooks
	for _, files := range l.watched {
		for _, hooks := range files {
			all = append(all, hooks...)
		}
	}
	return errors.Join(err, all.Close())
}
