//go:build e2e

package e2e

import (
	"bytes"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/sqltime/sqltime/e2e/lab"
)

func TestReplicationIsNotStatements(t *testing.T) {
	t.Parallel()
	t.Run("mariadb", func(t *testing.T) {
		s := start(t, lab.MariaDB, "--log-bin=binlog", "--server-id=1")
		replicate(t, s, func(dir string) *exec.Cmd {
			return exec.Command("mariadb-binlog", "--no-defaults", "--read-from-remote-server", "--stop-never", "--raw", "--skip-ssl",
				"--host=127.0.0.1", "--port="+strconv.Itoa(s.Port), "--user="+lab.User, "--password="+lab.Password,
				"--result-file="+dir+"/", "binlog.000001")
		})
	})
	t.Run("postgres", func(t *testing.T) {
		s := start(t, lab.Postgres)
		replicate(t, s, func(dir string) *exec.Cmd {
			return s.PostgresClient("pg_receivewal", "--synchronous", "--no-loop", "--directory="+dir)
		})
	})
}

// replicate takes the command that streams the server's log into a folder.
func replicate(t *testing.T, s *lab.Server, receiver func(dir string) *exec.Cmd) {
	c := connect(t, s, lab.TCP)
	do(t, c, "CREATE TABLE news (body TEXT)")
	stream := func() (string, *lab.Process) {
		dir := scratch(t)
		p := must(lab.Spawn(receiver(dir)))(t)
		t.Cleanup(p.Kill)
		return dir, p
	}
	write := func(dir string, rows int) {
		var last string
		for range rows {
			last = rand.Text()
			do(t, c, "INSERT INTO news VALUES ('"+last+"')")
		}
		eventually(t, "the last row to be streamed", func() bool {
			return slices.ContainsFunc(must(filepath.Glob(dir+"/*"))(t), func(file string) bool {
				log, _ := os.ReadFile(file) // it may have been renamed since
				return bytes.Contains(log, []byte(last))
			})
		})
	}

	r := record(t, s.PID)
	dir, first := stream()
	write(dir, 1)
	setUp := r.stop(t).Statements - 1
	if setUp < 0 || setUp > 10 {
		t.Errorf("the stream's set-up took %d statements", setUp)
	}

	// The stream was open before we attached.
	r = record(t, s.PID)
	write(dir, 200)
	report := r.stop(t)
	report.counts(t, 200)
	report.noProblem(t, "slow-client", "lock-wait")
	first.Kill()

	r = record(t, s.PID)
	dir, _ = stream()
	write(dir, 1)
	write(dir, 199)
	report = r.stop(t)
	report.counts(t, setUp+200)
	report.noProblem(t, "slow-client", "lock-wait")
}
