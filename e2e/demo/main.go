// Command demo provokes incidents on a throw-away MariaDB, records them, and prints the report.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/sqltime/sqltime/e2e/lab"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func step(text string) { fmt.Fprintln(os.Stderr, "demo:", text) }

func run() (err error) {
	binary, err := lab.Binary()
	if err != nil {
		return err
	}
	l, err := lab.New()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.Close()) }()

	step("starting a throw-away MariaDB on loopback, with a pool of two threads")
	server, err := l.Start(lab.Config{Flavor: lab.MariaDB, Options: lab.SmallPool})
	if err != nil {
		return err
	}
	defer server.Close()
	if err := errors.Join(server.CreateJobs(), server.CreateDocuments(), server.CreateJoinTable("MyISAM", 2048)); err != nil {
		return err
	}
	clients := make([]*lab.Client, 3)
	for i := range clients {
		if clients[i], err = server.Connect(lab.TCP, ""); err != nil {
			return err
		}
	}

	command := exec.Command(binary, "record", "-p", strconv.Itoa(server.PID), "-o", filepath.Join(l.Dir, "recording"))
	command.Stdout = os.Stdout
	recorder, err := lab.Record(command)
	if err != nil {
		return err
	}
	defer recorder.Kill()
	if err := provoke(clients[0], clients[1:]); err != nil {
		return err
	}
	step("the report of `sqltime record`:\n")
	return recorder.Interrupt()
}

func provoke(app *lab.Client, others []*lab.Client) error {
	step("a point select arrives while both threads are taken")
	wait := lab.Occupy(others, "DO SLEEP(0.9)")
	_, err := app.Time(lab.PoolVictim)
	if err := errors.Join(err, wait()); err != nil {
		return err
	}
	step("a client pauses before it reads 8 MB")
	if _, err := app.TimeSlowly(600*time.Millisecond, lab.BigResult); err != nil {
		return err
	}
	step("a self-join runs on a MyISAM table")
	_, err = app.Time(lab.SelfJoin)
	return err
}
