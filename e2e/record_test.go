//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sqltime/sqltime/e2e/lab"
)

const nobody = 65534

// asNobody runs a copy of the binary, since the checkout may be in a private folder.
func asNobody(t *testing.T, args ...string) *exec.Cmd {
	copied := filepath.Join(scratch(t), "sqltime")
	check(t, lab.Run("cp", binary, copied))
	command := exec.Command(copied, args...)
	command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	return command
}

// inNamespaces runs a script in pid and mount namespaces of its own, with sqltime as $0.
func inNamespaces(script string, args ...string) *exec.Cmd {
	return exec.Command("unshare", append([]string{"--pid", "--fork", "--kill-child", "--mount-proc", "bash", "-ec", script, binary}, args...)...)
}

func idleProcess(t *testing.T) int {
	p := must(lab.Spawn(exec.Command("sleep", "120")))(t)
	t.Cleanup(p.Kill)
	return p.Command.Process.Pid
}

func TestBadInput(t *testing.T) {
	pid := strconv.Itoa(idleProcess(t))
	t.Run("no root", func(t *testing.T) {
		finish(t, asNobody(t, "record", "-p", pid)).failsWith(t, 1, "needs root", "sudo")
	})
	t.Run("no BTF", func(t *testing.T) {
		finish(t, inNamespaces(`mount -t tmpfs none /sys/kernel/btf; sleep 9 & "$0" record -p $! -d 1s`)).failsWith(t, 1, "BTF", "CONFIG_DEBUG_INFO_BTF")
	})
	t.Run("no server", func(t *testing.T) {
		finish(t, inNamespaces(`"$0" record -d 1s`)).failsWith(t, 1, "found no running", "-p PID")
	})
	t.Run("pid is gone", func(t *testing.T) {
		gone := exec.Command("true")
		check(t, gone.Run())
		dir := filepath.Join(scratch(t), "new")
		sqltime(t, "record", "-p", strconv.Itoa(gone.Process.Pid), "-o", dir).failsWith(t, 1, "no such process")
		if _, err := os.Stat(dir); err == nil {
			t.Error("a folder was left behind")
		}
	})
	t.Run("folder exists", func(t *testing.T) {
		dir := scratch(t)
		check(t, os.WriteFile(dir+"/manifest.json", []byte("mine"), 0o644))
		sqltime(t, "record", "-p", pid, "-o", dir, "-d", "1s").failsWith(t, 1, dir, "exists")
		if got := must(os.ReadFile(dir + "/manifest.json"))(t); string(got) != "mine" {
			t.Error("a file was overwritten")
		}
	})
	t.Run("folder cannot be written", func(t *testing.T) {
		sqltime(t, "record", "-p", pid, "-o", "/proc/recording").failsWith(t, 1, "/proc/recording")
	})
	t.Run("wrong usage", func(t *testing.T) {
		sqltime(t, "record", "-p", pid, "-d", "soon").failsWith(t, 2, "soon", "30s")
	})
	t.Run("nothing happens", func(t *testing.T) {
		got := sqltime(t, "record", "-p", pid, "-d", "300ms")
		contains(t, got.stdout, "0 statements", "Warning:")
		if got.status != 0 || strings.Contains(got.stdout+got.stderr, "\x1b") {
			t.Errorf("%+v", got)
		}
	})
}

func TestOnlyTheTargetIsTraced(t *testing.T) {
	traced, other := start(t, lab.MariaDB), start(t, lab.MariaDB)
	r := record(t, traced.PID)
	check(t, other.Exec("SELECT 1 FROM dual"))
	check(t, traced.Exec("DO 1"))
	report := r.stop(t)
	report.counts(t, 1)
	report.query(t, "do ?")
}

func TestServerExits(t *testing.T) {
	s := start(t, lab.MariaDB)
	c := connect(t, s, lab.TCP)
	r := record(t, s.PID)
	do(t, c, "SELECT 1")
	wait := lab.Occupy([]*lab.Client{c}, "DO SLEEP(60)")
	time.Sleep(200 * time.Millisecond)
	s.Kill()
	_ = wait()
	check(t, r.Wait())
	report := r.stop(t)
	report.counts(t, 2)
	contains(t, strings.Join(report.Warnings, "\n"), "exited during the recording")
	if q := report.query(t, "do sleep"); q.Unfinished != 1 || q.Parts["blocked"] < 0.15 {
		t.Errorf("%+v", q)
	}
}

func TestLostEventsNeverMoveTime(t *testing.T) {
	s := start(t, lab.MariaDB)
	c := connect(t, s, lab.TCP)
	r := record(t, s.PID)
	do(t, c, "DO 1")
	r.Signal(syscall.SIGSTOP)
	// The buffer overflows among these, in the middle of a statement as likely as not.
	flood := slices.Repeat([]string{"SELECT 1"}, 60_000)
	do(t, c, flood...)
	wait := lab.Occupy([]*lab.Client{c}, "DO SLEEP(2)")
	time.Sleep(300 * time.Millisecond)
	r.Signal(syscall.SIGCONT)
	check(t, wait())
	do(t, c, "SELECT 2 FROM dual")

	report := r.stop(t)
	if report.LostEvents == 0 || report.Statements >= len(flood) {
		t.Fatalf("%d events lost, %d statements", report.LostEvents, report.Statements)
	}
	contains(t, strings.Join(report.Warnings, "\n"), strconv.Itoa(report.LostEvents)+" events were lost")
	report.query(t, "select ? from dual").has(t, 1, 0, 1)
	for _, q := range report.Queries {
		if q.MaxSeconds > 1 && q.SQL != "do sleep(?)" {
			t.Errorf("%s was given the sleep's time", q.SQL)
		}
	}
}

func TestUnderSudo(t *testing.T) {
	dir := filepath.Join(scratch(t), "recording")
	command := exec.Command(binary, "record", "-p", strconv.Itoa(idleProcess(t)), "-o", dir, "-d", "1200ms")
	command.Env = append(os.Environ(), fmt.Sprint("SUDO_UID=", nobody), fmt.Sprint("SUDO_GID=", nobody))
	must(lab.Output(command))(t)
	if mode := must(os.Stat(dir))(t).Mode().Perm(); mode != 0o700 {
		t.Errorf("the folder's mode is %o", mode)
	}
	if got := finish(t, asNobody(t, "report", dir)); got.status != 0 {
		t.Errorf("the invoking user cannot read it: %s", got.stderr)
	}
}

func TestMaxSizeStopsTheRecording(t *testing.T) {
	t.Parallel()
	s := startForSysbench(t, lab.MariaDB)
	r := record(t, s.PID, "--max-size", "50k")
	load := must(lab.Spawn(s.Sysbench("oltp_point_select", "--time=60", "run")))(t)
	defer load.Kill()
	check(t, r.Wait())
	if load.Exited() {
		t.Error("it ran on to the end of the load")
	}
	contains(t, strings.Join(r.stop(t).Warnings, "\n"), "stopped early", "--max-size")
}

// terminal runs a shell command in a real terminal, and returns a function that reads the screen.
func terminal(t *testing.T, command string) (tmux func(args ...string) string) {
	socket := filepath.Join(scratch(t), "tmux")
	tmux = func(args ...string) string {
		return must(lab.Output(exec.Command("tmux", append([]string{"-u", "-f", "/dev/null", "-S", socket}, args...)...)))(t)
	}
	tmux("new-session", "-d", "-x", "80", "-y", "40", "-c", scratch(t), command+"; echo status $?; sleep 120")
	t.Cleanup(func() { tmux("kill-server") })
	return tmux
}

func TestOnATerminal(t *testing.T) {
	t.Parallel()
	s := start(t, lab.MariaDB)
	for environment, colored := range map[string]bool{"NO_COLOR=": true, "NO_COLOR=1": false} {
		tmux := terminal(t, fmt.Sprintf("trap : INT; %s %s record -p %d", environment, binary, s.PID))
		shows := func(text string) {
			eventually(t, text, func() bool { return strings.Contains(tmux("capture-pane", "-p"), text) })
		}
		shows(", 0 statements, ")
		check(t, s.Exec("SELECT 1"))
		shows(", 1 statement, ")
		tmux("send-keys", "C-c")
		shows("status 0")
		if screen := tmux("capture-pane", "-p", "-e"); strings.Contains(screen, "\x1b[") != colored || !strings.Contains(screen, "No problems") {
			t.Errorf("with %s:\n%s", environment, screen)
		}
	}
}
