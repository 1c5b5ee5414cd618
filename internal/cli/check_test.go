package cli

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

// pidWith starts a process that has only the given environment.
func pidWith(t *testing.T, environment ...string) int {
	cat := exec.Command("cat")
	cat.Env = environment
	in, _ := cat.StdinPipe() // these fail only when the stream is already set
	out, _ := cat.StdoutPipe()
	must(t, cat.Start())
	t.Cleanup(func() { _, _ = cat.Process.Kill(), cat.Wait() })
	// Start can return before the kernel has laid out the environment; an echo cannot.
	_, _ = in.Write([]byte{0})
	_, err := out.Read([]byte{0})
	must(t, err)
	return cat.Process.Pid
}

func TestCheckShowsOnlyTZ(t *testing.T) {
	for variable, wantNote := range map[string]bool{"TZ=Europe/Oslo\x1b[2J": false, "LANG=C": true} {
		pid := pidWith(t, "PASSWORD=hunter2", variable)
		for _, format := range []string{"text", "json"} {
			status, said, errs := sqltime(fmt.Sprintf("check -p %d --format %s", pid, format))
			has := func(text string) bool { return strings.Contains(said, text) }
			if status != 0 || errs != "" || has("tz-stat") != wantNote || has("Europe/Oslo") == wantNote || has("hunter2") || has("\x1b") {
				t.Errorf("%q as %s: status %d, %q, %q", variable, format, status, said, errs)
			}
		}
	}
}

func TestCheckRefusesInOneLine(t *testing.T) {
	for line, want := range map[string]int{"check -p 2147483647": 1, "check -p 1,2": 2, "check 1": 2, "check --format xml": 2} {
		if status, said, errs := sqltime(line); status != want || said != "" || strings.Count(errs, "\n") != 1 {
			t.Errorf("%q: status %d, %q, %q", line, status, said, errs)
		}
	}
}
