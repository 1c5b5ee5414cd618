package lab

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"syscall"
	"time"
)

// Binary returns the sqltime that `make build` made, or the one that $SQLTIME names.
func Binary() (string, error) {
	if path := os.Getenv("SQLTIME"); path != "" {
		return path, nil
	}
	for _, path := range []string{"bin/sqltime", "../bin/sqltime"} {
		if _, err := os.Stat(path); err == nil {
			return filepath.Abs(path)
		}
	}
	return "", errors.New("bin/sqltime is missing; run make build")
}

// Recorder is a running sqltime whose probes are live.
type Recorder struct {
	*Process
	Stdout bytes.Buffer // valid once it has ended

	stderr watcher
}

var recordingLine = regexp.MustCompile(`(?m)^recording`)

// watcher collects output, and says when the recording line has come.
type watcher struct {
	mu    sync.Mutex
	text  bytes.Buffer
	ready chan struct{}
	once  sync.Once
}

func (w *watcher) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.text.Write(p)
	if recordingLine.Match(w.text.Bytes()) {
		w.once.Do(func() { close(w.ready) })
	}
	return len(p), nil
}

// Record starts a command that records, and waits until it says so.
func Record(command *exec.Cmd) (*Recorder, error) {
	r := &Recorder{stderr: watcher{ready: make(chan struct{})}}
	if command.Stdout == nil {
		command.Stdout = &r.Stdout
	}
	command.Stderr = &r.stderr
	var err error
	if r.Process, err = Spawn(command); err != nil {
		return nil, err
	}
	select {
	case <-r.stderr.ready:
	case <-r.done:
	case <-time.After(time.Minute):
	}
	if !recordingLine.MatchString(r.Stderr()) {
		r.Kill()
		return nil, fmt.Errorf("%s did not start recording:\n%s", command, r.Stderr())
	}
	return r, nil
}

// Stderr is what it has printed there so far.
func (r *Recorder) Stderr() string {
	r.stderr.mu.Lock()
	defer r.stderr.mu.Unlock()
	return r.stderr.text.String()
}

// Interrupt stops it as Ctrl-C would.
func (r *Recorder) Interrupt() error {
	if err := r.Stop(syscall.SIGINT); err != nil {
		return fmt.Errorf("sqltime: %w\n%s", err, r.Stderr())
	}
	return nil
}
