//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sqltime/sqltime/e2e/lab"
)

// topStall is a full pool, with a victim that has begun to wait.
type topStall struct {
	poolScene
	extraDSN, client string
	id               int
	began            time.Time
}

func newTopStall(t *testing.T, hold time.Duration) *topStall {
	port := must(lab.FreePort())(t)
	s := &topStall{
		poolScene: newPoolScene(t, lab.TCP, fmt.Sprint("--extra-port=", port)),
		extraDSN:  fmt.Sprintf("mysql://watcher:letmein@127.0.0.1:%d/", port),
	}
	check(t, s.server.Exec("CREATE USER watcher IDENTIFIED BY 'letmein'", "GRANT PROCESS ON *.* TO watcher"))
	// A goodbye that is still in the pool's queue can keep the second holder from its thread.
	eventually(t, "the other connections to close", func() bool {
		var open int
		check(t, s.victim.QueryRowContext(t.Context(), "SHOW STATUS LIKE 'Threads_connected'").Scan(new(string), &open))
		return open == 1+len(s.holders)
	})
	const self = "SELECT id, host FROM information_schema.processlist WHERE id = CONNECTION_ID()"
	check(t, s.victim.QueryRowContext(t.Context(), self).Scan(&s.id, &s.client))
	s.client = strings.Replace(s.client, "localhost", "127.0.0.1", 1)
	wait := lab.Occupy(s.holders[:2], sleepFor(hold))
	s.began = time.Now()
	waitForVictim := lab.Occupy([]*lab.Client{s.victim}, lab.PoolVictim)
	t.Cleanup(func() {
		s.server.Kill()
		_, _ = wait(), waitForVictim()
	})
	return s
}

func TestTopOnce(t *testing.T) {
	s := newTopStall(t, time.Minute)
	time.Sleep(2 * time.Second)
	pid := strconv.Itoa(s.server.PID)
	for name, c := range map[string]struct{ dsn, warning string }{
		"alone":          {},
		"extra port":     {dsn: s.extraDSN},
		"wrong password": {strings.Replace(s.extraDSN, "letmein", "guess", 1), "password"},
		"full pool":      {"mysql://watcher:letmein@" + s.server.Address() + "/", "extra_port"},
	} {
		t.Run(name, func(t *testing.T) {
			args := []string{"top", "-p", pid, "--once", "--format", "json"}
			if c.dsn != "" {
				args = append(args, "--dsn", c.dsn)
			}
			least := time.Since(s.began)
			r := sqltime(t, args...)
			var got struct {
				Connections []struct {
					Client, State string
					ServerID      *int   `json:"server_id"`
					ServerState   string `json:"server_state"`
					Seconds       float64
				}
			}
			if err := json.Unmarshal([]byte(r.stdout), &got); err != nil || r.status != 0 || len(got.Connections) == 0 {
				t.Fatalf("%v: %+v", err, r)
			}
			victim, joined := got.Connections[0], c.dsn == s.extraDSN
			if victim.Client != s.client || victim.State != "queued" || victim.Seconds < least.Seconds() || victim.Seconds > time.Since(s.began).Seconds() {
				t.Errorf("want %s queued for over %v, got %+v", s.client, least, got)
			}
			if joined != (victim.ServerID != nil) || joined && (*victim.ServerID != s.id || victim.ServerState != "Sleep") {
				t.Errorf("the server has it as %d and asleep: %s", s.id, r.stdout)
			}
			contains(t, r.stdout, c.warning, "thread-pool-queue")
			if strings.Contains(r.stdout, "processlist") || strings.Contains(r.stdout, "letmein") {
				t.Errorf("our own connection shows: %s", r.stdout)
			}
		})
	}
	t.Run("no terminal", func(t *testing.T) {
		command := exec.Command(binary, "top", "-p", pid, "--dsn", s.extraDSN)
		text := finish(t, command).stdout
		t.Log(text)
		contains(t, text, "queued", "Sleep", s.client)
		if len(must(os.ReadDir(command.Dir))(t)) > 0 {
			t.Error("it wrote a file")
		}
	})
}

func TestTopBadInput(t *testing.T) {
	pid := strconv.Itoa(idleProcess(t))
	finish(t, asNobody(t, "top", "-p", pid)).failsWith(t, 1, "needs root")
	r := sqltime(t, "top", "-p", pid, "--dsn", "mysql:/me:hunter2@:x")
	if r.failsWith(t, 2, "--dsn"); strings.Contains(r.stderr, "hunter2") {
		t.Error("the password was echoed")
	}
}

// tmuxPane is top in a tmux server of its own, under a script that says how it left the terminal.
type tmuxPane struct {
	t   *testing.T
	dir string
}

func topInTerminal(t *testing.T, environment string, args ...string) tmuxPane {
	const script = `before=$(stty -g); sh -c 'echo $$ >pid; exec env "$@"' - "$@"; echo "status $?"
		[ "$(stty -g)" = "$before" ] && echo restored; exec cat`
	term := tmuxPane{t, scratch(t)}
	term.tmux(append([]string{"new-session", "-d", "-x100", "-y24", "-c", term.dir, "sh", "-c", script, "-", environment, binary, "top"}, args...)...)
	t.Cleanup(func() { term.tmux("kill-server") })
	term.shows("q quit")
	return term
}

func (term tmuxPane) tmux(args ...string) string {
	term.t.Helper()
	own := []string{"-u", "-f", os.DevNull, "-S", filepath.Join(term.dir, "tmux")}
	return must(lab.Output(exec.Command("tmux", append(own, args...)...)))(term.t)
}

func (term tmuxPane) press(keys ...string) { term.tmux(append([]string{"send-keys"}, keys...)...) }

// shows waits for a screen with all the words.
func (term tmuxPane) shows(words ...string) (screen string) {
	term.t.Helper()
	defer func() { term.t.Logf("waiting for %q:\n%s", words, screen) }()
	eventually(term.t, fmt.Sprint(words), func() bool {
		screen = term.tmux("capture-pane", "-p")
		for _, word := range words {
			if !strings.Contains(screen, word) {
				return false
			}
		}
		return true
	})
	return screen
}

func (term tmuxPane) restored() {
	term.t.Helper()
	term.shows("status 0", "restored")
	if got := strings.TrimSpace(term.tmux("display", "-p", "#{alternate_on} #{cursor_flag}")); got != "0 1" {
		term.t.Errorf("the alternate screen and the cursor are %s", got)
	}
}

func TestTopLive(t *testing.T) {
	s := newTopStall(t, 6*time.Second)
	term := topInTerminal(t, "NO_COLOR=", "-p", strconv.Itoa(s.server.PID), "--dsn", s.extraDSN)
	term.shows("> queued", "Sleep", s.client)
	contains(t, term.tmux("capture-pane", "-pe"), "\x1b[35m")
	term.shows("thread-pool-queue")

	_, _ = connect(t, s.server, lab.TCP).Time("SELECT 1 AS `\x1b]2;hijacked\a`")
	term.press("2")
	term.shows("select c2 from jobs", "queue 99%", "hijacked")
	if strings.Contains(term.tmux("display", "-p", "#{pane_title}"), "hijacked") {
		t.Error("a statement set the terminal's title")
	}
	term.press("p", "s")
	paused := term.shows("PAUSED", "by calls")
	time.Sleep(1500 * time.Millisecond)
	if term.tmux("capture-pane", "-p") != paused {
		t.Error("the screen changed while paused")
	}
	term.press("/", "JOBS", "Enter", "Enter")
	term.shows("p95", "runqueue", "select c2 from jobs")
	term.press("Escape")
	term.shows("esc clears")
	term.press("Escape")
	term.shows("s sort")
	term.press("3", "Enter")
	term.shows("fix", "thread_pool")
	term.press("?")
	term.shows("switch pane")
	term.press("1")
	term.tmux("resize-window", "-x1", "-y1")
	term.tmux("resize-window", "-x20", "-y3")
	term.shows("  state", "> ")
	term.tmux("resize-window", "-x80", "-y12")
	term.shows("[connections", s.client, "p pause")
	term.press("q")
	term.restored()
}

func TestTopRestoresTheTerminal(t *testing.T) {
	t.Parallel()
	s := start(t, lab.MariaDB)
	for _, way := range []string{"Ctrl-C", "SIGTERM", "the server exits"} {
		t.Run(way, func(t *testing.T) {
			term := topInTerminal(t, "NO_COLOR=1", "-p", strconv.Itoa(s.PID))
			if screen := term.tmux("capture-pane", "-pe"); strings.Contains(screen, "\x1b") {
				t.Errorf("styled under NO_COLOR: %q", screen)
			}
			switch way {
			case "Ctrl-C":
				term.press("C-c")
			case "SIGTERM":
				pid := strings.TrimSpace(string(must(os.ReadFile(term.dir + "/pid"))(t)))
				check(t, syscall.Kill(must(strconv.Atoi(pid))(t), syscall.SIGTERM))
			default:
				s.Kill()
				term.shows("has exited")
			}
			term.restored()
		})
	}
}
