//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sqltime/sqltime/e2e/lab"
)

// The test binary doubles as an application in Go: with this variable set, it runs its arguments as statements.
const asClient = "SQLTIME_TEST_CLIENT"

func init() {
	var s lab.Server
	var over lab.Transport
	var pause time.Duration
	if _, err := fmt.Sscan(os.Getenv(asClient), &s.Flavor, &s.Port, &s.Socket, &over, &pause); err != nil {
		return
	}
	s.Dir = filepath.Dir(s.Socket)
	c, err := s.Connect(over, "")
	for _, statement := range os.Args[1:] {
		var took time.Duration
		if err == nil {
			took, err = c.TimeSlowly(pause, statement)
			fmt.Println(took)
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func goClient(t *testing.T, s *lab.Server, over lab.Transport, pause time.Duration, statements ...string) []string {
	setting := fmt.Sprintf("%s=%s %d %s %s %d", asClient, s.Flavor, s.Port, s.Socket, over, pause)
	return append([]string{"env", setting, must(os.Executable())(t)}, statements...)
}

func TestSlowReaderOfASmallResult(t *testing.T) {
	eachServer(t, func(t *testing.T, flavor lab.Flavor) {
		s := start(t, flavor)
		check(t, s.CreateDocuments())
		for _, security := range []string{"plain", "tls"} {
			t.Run(security, func(t *testing.T) {
				read := func(pause time.Duration) (*report, result) {
					return run(t, lab.ToolsDir()+"/venv/bin/python", must(filepath.Abs("lab/programs/slow_reader.py"))(t),
						string(flavor), strconv.Itoa(s.Port),
						lab.User, lab.Password, lab.Database, fmt.Sprint(pause.Seconds()), security)
				}
				pause := delay()
				report, got := read(pause)
				q := report.query(t, "select body from documents")
				q.has(t, 1, 0, 10)
				near(t, "total", q.TotalSeconds, ownTime(t, got))
				near(t, "client", q.Parts["client"], pause)
				report.problem(t, "slow-client", q)
				if q.Side != "client" || strings.Contains(report.text, lab.Password) {
					t.Error(report.text)
				}
				report, _ = read(0)
				report.noProblem(t)
			})
		}
	})
}

func TestGoClient(t *testing.T) {
	eachServer(t, func(t *testing.T, flavor lab.Flavor) {
		s := start(t, flavor)
		check(t, s.CreateDocuments())
		pause := delay()
		report, got := run(t, goClient(t, s, lab.TCP, pause, lab.BigResult)...)
		q := report.query(t, "select body")
		near(t, "total", q.TotalSeconds, ownTime(t, got))
		near(t, "client", q.Parts["client"], ownTime(t, got))
		report.problem(t, "slow-client", q)

		// A slow server is not a slow client.
		sleep := "SELECT SLEEP(0.5)"
		if flavor == lab.Postgres {
			sleep = "SELECT pg_sleep(0.5)"
		}
		report, got = run(t, goClient(t, s, lab.Unix, 0, sleep)...)
		near(t, "remote", report.query(t, "select").Parts["remote"], ownTime(t, got))
		report.noProblem(t)
	})
}

func TestBothEndsAreCountedOnce(t *testing.T) {
	eachServer(t, func(t *testing.T, flavor lab.Flavor) {
		s := startWithJobs(t, flavor)
		statements := strings.Split(strings.Repeat(lab.PoolVictim+";", 199)+lab.PoolVictim, ";")
		for _, over := range []lab.Transport{lab.TCP, lab.Unix, lab.TLS} {
			t.Run(string(over), func(t *testing.T) {
				server := record(t, s.PID)
				command, client := runCommand(t, goClient(t, s, over, 0, statements...)...)
				must(lab.Output(command))(t)
				alone := server.stop(t)
				both := parseReport(t, sqltime(t, "report", client, server.dir, "--format", "json").stdout)
				both.counts(t, alone.Statements)
				if q := both.query(t, "select c2"); q.Side != "both" || q.Calls != 200 || q.TotalSeconds < alone.query(t, "select c2").TotalSeconds {
					t.Errorf("%+v", q)
				}
			})
		}
	})
}

func TestBothEndsInOneRecording(t *testing.T) {
	s := startForSysbench(t, lab.MariaDB)
	load := must(lab.Spawn(s.Sysbench("oltp_read_only", "--threads=2", "--rate=100", "--db-ps-mode=disable", "--time=60", "run")))(t)
	defer load.Kill()
	time.Sleep(500 * time.Millisecond)
	r := record(t, s.PID, "-p", strconv.Itoa(load.Command.Process.Pid), "-d", "2s")
	check(t, r.Wait())
	report := r.stop(t)
	var joined, alone int
	for _, q := range report.Queries {
		if q.Side == "both" {
			joined += q.Calls
		} else {
			alone += q.Calls
		}
	}
	// One statement on each connection may straddle each end of the recording.
	if joined < 1000 || alone > 4 {
		t.Errorf("%d joined, and %d not", joined, alone)
	}
}

func TestNetworkTime(t *testing.T) {
	link := must(lab.NewLink(10*time.Millisecond + delay()/40))(t)
	defer link.Close()
	s := startWith(t, lab.Config{Flavor: lab.MariaDB, Wrapper: link.Enter(0), Options: []string{"--bind-address=" + link.Address(0)}})
	server := record(t, s.PID)
	command, client := runCommand(t, append(link.Enter(1), "mariadb", "--no-defaults", "--skip-ssl", "-h", link.Address(0), "-P", strconv.Itoa(s.Port),
		"-u", lab.User, "-p"+lab.Password, "-e", strings.Repeat("DO SLEEP(0.02);", 20))...)
	must(lab.Output(command))(t)
	server.stop(t)

	both := parseReport(t, sqltime(t, "report", client, server.dir, "--format", "json").stdout)
	both.counts(t, 20)
	q := both.query(t, "do sleep")
	near(t, "network", q.Parts["network"]/20, link.RoundTrip())
	near(t, "blocked", q.Parts["blocked"]/20, 20*time.Millisecond)
}

func TestOtherTrafficOfAnApplicationIsLeftAlone(t *testing.T) {
	const script = `
import http.server, threading, urllib.request
server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
for _ in range(100):
    direct.open(f"http://127.0.0.1:{server.server_port}/?q=SELECT+1").read()`
	report, _ := run(t, must(exec.LookPath(lab.ToolsDir()+"/venv/bin/python"))(t), "-c", script)
	if len(report.Queries) > 0 {
		t.Error(report.text)
	}
}
