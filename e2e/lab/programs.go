package lab

import (
	"embed"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

//go:embed programs
var programs embed.FS

// Compile builds one of the C programs in programs/, and returns its path.
func (l *Lab) Compile(name string, flags ...string) (string, error) {
	source, err := programs.ReadFile("programs/" + name + ".c")
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(l.Dir, "program-")
	if err != nil {
		return "", err
	}
	program := filepath.Join(dir, name)
	cc := exec.Command("cc", append([]string{"-O1", "-Wall", "-Werror", "-o", program, "-x", "c", "-", "-x", "none"}, flags...)...)
	cc.Stdin = strings.NewReader(string(source))
	if _, err := Output(cc); err != nil {
		return "", err
	}
	return program, os.Chmod(dir, 0o755)
}

// Script writes out one of the files in programs/ that need no compiling, and returns its path.
func (l *Lab) Script(name string) (string, error) {
	source, err := programs.ReadFile("programs/" + name)
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(l.Dir, "script-")
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, name)
	return path, errors.Join(os.Chmod(dir, 0o755), os.WriteFile(path, source, 0o644))
}

// The cache's query with the clock read twice for each row, and with the time bound once.
const (
	ClockPerRow = "SELECT id FROM entries WHERE expires > now() ORDER BY expires - now() LIMIT 500"
	ClockBound  = "SELECT id FROM entries WHERE expires > ?1 ORDER BY expires - ?1 LIMIT 500"
)

// CreateCache makes a SQLite database of entries that have not expired, with the cache program.
func (l *Lab) CreateCache(cache string, rows int) (string, error) {
	database := filepath.Join(l.Dir, "cache-"+strconv.Itoa(rows)+".db")
	if _, err := os.Stat(database); err == nil {
		return database, nil
	}
	return database, Run(cache, database, "CREATE TABLE entries (id INTEGER PRIMARY KEY, expires INTEGER)",
		"INSERT INTO entries SELECT n, 9000000000 + n FROM "+Series(rows)+" ORDER BY n")
}

// WithoutTZ is our environment, less TZ.
func WithoutTZ() []string {
	var environment []string
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "TZ=") {
			environment = append(environment, variable)
		}
	}
	return environment
}
