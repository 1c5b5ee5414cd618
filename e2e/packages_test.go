//go:build e2e && full

package e2e

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/sqltime/sqltime/e2e/lab"
)

// built returns the one file of `make dist` that matches.
func built(t *testing.T, pattern string) string {
	t.Helper()
	found := must(filepath.Glob(filepath.Join(must(filepath.Abs("../dist"))(t), pattern)))(t)
	if len(found) != 1 {
		t.Fatalf("dist/%s is %v; run make dist", pattern, found)
	}
	return found[0]
}

func output(t *testing.T, dir string, argv ...string) string {
	t.Helper()
	command := exec.Command(argv[0], argv[1:]...)
	command.Dir = dir
	return must(lab.Output(command))(t)
}

func recordsAServer(t *testing.T, path string) {
	s := startWithJobs(t, lab.MariaDB)
	command := exec.Command(path, "record", "-p", strconv.Itoa(s.PID))
	command.Dir, command.Env = scratch(t), []string{}
	r := must(lab.Record(command))(t)
	t.Cleanup(r.Kill)
	lookUp(t, s, 3)
	check(t, r.Interrupt())
	contains(t, r.Stdout.String()+output(t, "/", path, "version"), "3 statements", "select c2 from jobs", "linux/amd64")
}

func TestThePackages(t *testing.T) {
	contains(t, output(t, "../dist", "sha256sum", "--check", "--strict", "SHA256SUMS"), "arm64.deb: OK", "aarch64.rpm: OK")
	for name, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		if f := must(elf.Open(built(t, "sqltime-linux-"+name)))(t); f.Machine != machine || f.Section(".interp") != nil {
			t.Errorf("the binary for %s is not static, or not for that", name)
		}
	}
	contains(t, output(t, "/", "rpm", "--dbpath", scratch(t), "-qlp", built(t, "*.x86_64.rpm")), "/usr/bin/sqltime", "sqltime-agent.service", "sqltime.1.gz")
	root := scratch(t)
	output(t, "/", "rpm", "--root", root, "--install", built(t, "*.x86_64.rpm"))
	recordsAServer(t, root+"/usr/bin/sqltime")

	root = scratch(t)
	check(t, os.MkdirAll(root+"/var/lib/dpkg", 0o755))
	output(t, "/", "dpkg", "--root", root, "--log", os.DevNull, "--path-include=*", "--install", built(t, "*_amd64.deb"))
	recordsAServer(t, root+"/usr/bin/sqltime")
	contains(t, output(t, "/", "man", "--local-file", root+"/usr/share/man/man1/sqltime-record.1.gz"), "keep-literals")
	contains(t, output(t, root, "bash", "-c", ". usr/share/bash-completion/completions/sqltime; complete -p sqltime; usr/bin/sqltime __complete rep"), "replay", "report")
}

func TestAFreshCloneNeedsOnlyGo(t *testing.T) {
	clone, goPath := scratch(t)+"/sqltime", must(exec.LookPath("go"))(t)
	output(t, "/", "git", "-c", "safe.directory=*", "clone", "--quiet", "file://"+must(filepath.Abs(".."))(t), clone)
	only := filepath.Join(strings.TrimSpace(output(t, "/", goPath, "env", "GOROOT")), "bin")
	output(t, clone, "env", "PATH="+only, "go", "build", "./cmd/sqltime")
	recordsAServer(t, clone+"/sqltime")
}

// systemd runs the unit in a guest, as the first process of a pid namespace.
func TestGuestRunsTheUnit(t *testing.T) {
	s := startWithJobs(t, lab.MariaDB)
	check(t, s.Shutdown())
	g := newGuest(t, lab.Linux612, lab.HealthyBoot)
	check(t, lab.Run("cp", "-r", s.Dir+"/data", "../deploy/sqltime-agent.service", g.Share))
	text := g.run(t, `
		cp -r data sqltime /var/tmp; mkdir -p /run/systemd/system /var/lib /opt; mv /var/tmp/sqltime /opt
		sed 's,/usr/bin/sqltime,/opt/sqltime,; s,^After=.*,DefaultDependencies=no,; s,^.Service.,&\nStandardOutput=append:/run/said,' \
			sqltime-agent.service >/run/systemd/system/sqltime-agent.service
		for unit in systemd-tmpfiles-setup systemd-remount-fs systemd-journald; do ln -s /dev/null /run/systemd/system/$unit.service; done
		# A mount namespace cannot be made read-only from the initial root, which has no parent.
		mkdir /new; mount --rbind / /new; mount --bind /new/run /new/run
		container=guest unshare --pid --fork --mount-proc --root /new /lib/systemd/systemd --system --unit=sqltime-agent.service --log-target=console &
		trap 'cat /run/said' EXIT
		until grep -qs waiting /run/said; do sleep 0.5; ((SECONDS < 90)); done
		nsenter --target $(cat /proc/$!/task/$!/children) --pid mariadbd --no-defaults --user=root --datadir=/var/tmp/data --socket=/tmp/sock \
			--skip-networking --innodb-log-file-size=32M --innodb-use-native-aio=0 2>/dev/null &
		until grep -qs ^recording /run/said && test -S /tmp/sock; do sleep 0.5; ((SECONDS < 150)); done
		mariadb --no-defaults -S /tmp/sock -e 'SELECT c2 FROM shop.jobs WHERE c1 = 7'
		until sqltime report /var/lib/sqltime | grep jobs; do sleep 0.5; ((SECONDS < 170)); done
		cat /var/lib/sqltime/manifest.json
		stat -L -c 'owner %u' /var/lib/sqltime`)
	if contains(t, text, "select c2 from shop.jobs", "owner "); strings.Contains(text, "owner 0") || strings.Contains(text, "CAP_") {
		t.Error(text)
	}
}
