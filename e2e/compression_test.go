//go:build e2e

package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/sqltime/sqltime/e2e/lab"
)

// console is a server's own command-line client, fed through pipes.
type console struct {
	in  io.Writer
	out *bufio.Reader
}

// openConsole logs in over the Unix socket, whose small buffer fills before compressing has taken any time.
func openConsole(t *testing.T, s *lab.Server, algorithm string) console {
	client, compress := "mariadb", []string{"--skip-ssl", "--compress"}
	if s.Flavor == lab.MySQL {
		client, compress = lab.ToolsDir()+"/mysql/bin/mysql", []string{"--compression-algorithms=" + algorithm}
	}
	command := exec.Command(client, append([]string{
		"--no-defaults", "--batch", "--quick", "--unbuffered", "--skip-column-names",
		"-S", s.Socket, "-u", lab.User, "-p" + lab.Password, "-D", lab.Database,
	}, compress...)...)
	out := must(command.StdoutPipe())(t)
	check(t, out.(*os.File).SetReadDeadline(time.Now().Add(2*time.Minute)))
	c := console{must(command.StdinPipe())(t), bufio.NewReader(out)}
	t.Cleanup(must(lab.Spawn(command))(t).Kill)

	variable, want := "Compression", "ON"
	if s.Flavor == lab.MySQL {
		variable, want = "Compression_algorithm", algorithm
	}
	contains(t, c.ask(t, "SHOW SESSION STATUS LIKE '"+variable+"'", 0, 1), want)
	return c
}

// ask sends a statement, pauses, reads so many rows, and returns the last.
func (c console) ask(t *testing.T, statement string, pause time.Duration, rows int) (last string) {
	t.Helper()
	must(fmt.Fprintln(c.in, statement+";"))(t)
	time.Sleep(pause)
	for range rows {
		last = must(c.out.ReadString('\n'))(t)
	}
	return last
}

// compressible is long enough to be sent compressed; short packets are only framed.
var compressible = "SELECT c2 FROM jobs WHERE c1 = 7 AND '" + strings.Repeat("padding ", 40) + "' <> ''"

func TestCompression(t *testing.T) {
	eachMySQL(t, func(t *testing.T, flavor lab.Flavor) {
		s := start(t, flavor)
		check(t, s.CreateJobs())
		check(t, s.Exec("CREATE TABLE noise (body TEXT)", "INSERT INTO noise SELECT HEX(RANDOM_BYTES(800)) FROM "+lab.Series(1000)))
		algorithms := []string{"zlib"}
		if flavor == lab.MySQL {
			algorithms = append(algorithms, "zstd")
		}
		for _, algorithm := range algorithms {
			t.Run(algorithm+"/old connection", func(t *testing.T) {
				c := openConsole(t, s, algorithm)
				slowConsole(t, s, record(t, s.PID), c)
			})
			t.Run(algorithm+"/new connection", func(t *testing.T) {
				r := record(t, s.PID)
				slowConsole(t, s, r, openConsole(t, s, algorithm))
			})
		}
		for _, over := range []lab.Transport{lab.TCP, lab.TLS} {
			t.Run("go driver/"+string(over), func(t *testing.T) {
				old := connect(t, s, over, "compress=true")
				r := record(t, s.PID)
				for _, c := range []*lab.Client{old, connect(t, s, over, "compress=true")} {
					do(t, c, compressible, "SELECT 1", compressible)
				}
				report := r.stop(t)
				report.counts(t, 6)
				report.query(t, "select c2 from jobs where c1 = ? and").has(t, 4, 0, 4)
			})
		}
	})
}

func slowConsole(t *testing.T, s *lab.Server, r *recorder, c console) {
	pause := delay()
	c.ask(t, compressible, 0, 1)
	c.ask(t, "SELECT body FROM noise", pause, 1000)
	c.ask(t, compressible, 0, 1)
	report := r.stop(t)
	report.query(t, "select c2 from jobs where c1 = ? and").has(t, 2, 0, 2)
	q := report.query(t, "select body from noise")
	near(t, "client", q.Parts["client"], pause)
	q.explained(t)
	report.problem(t, "slow-client", q)

	r = record(t, s.PID)
	c.ask(t, "SELECT body FROM noise", 0, 1000)
	r.stop(t).noProblem(t)
}
