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

	if err := inAServer(l, binary); err != nil {
		return err
	}
	return inPrograms(l, binary)
}

func inAServer(l *lab.Lab, binary string) error {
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

func inPrograms(l *lab.Lab, binary string) error {
	fmt.Println()
	cache, err := l.Compile("cache", "-lsqlite3")
	if err != nil {
		return err
	}
	loop, err := l.Compile("loop")
	if err != nil {
		return err
	}
	database, err := l.CreateCache(cache, 1_000_000)
	if err != nil {
		return err
	}
	step("a SQLite query reads the clock for each row, and a program calls localtime() with TZ unset")
	step("the report of `sqltime run`:\n")
	command := exec.Command(binary, "run", "-o", filepath.Join(l.Dir, "programs"), "--",
		"sh", "-c", `"$0" "$1" "$2" "$2" "$2" "$2" "$2" && "$3" localtime 700000`, cache, database, lab.ClockPerRow, loop)
	// The database is root's, so the command must not run as the user behind sudo.
	command.Env, command.Stderr = append(lab.WithoutTZ(), "SUDO_UID="), os.Stdout
	return command.Run()
}
