//go:build e2e && full

package e2e

import (
	"bytes"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sqltime/sqltime/e2e/lab"
)

func TestKilledDuringAMerge(t *testing.T) {
	s := startWithJobs(t, lab.MariaDB)
	ran := trickle(t, s)
	for name, event := range map[string]uint32{"begun": unix.IN_CREATE, "published": unix.IN_MOVED_TO} {
		t.Run(name, func(t *testing.T) {
			killAfter(t, s, ran, func(dir string) {
				watch := os.NewFile(uintptr(must(unix.InotifyInit1(unix.IN_NONBLOCK|unix.IN_CLOEXEC))(t)), "inotify")
				t.Cleanup(func() { _ = watch.Close() })
				check(t, must(watch.SyscallConn())(t).Control(func(fd uintptr) { must(unix.InotifyAddWatch(int(fd), dir+"/statements", event))(t) }))
				check(t, watch.SetDeadline(time.Now().Add(time.Minute)))
				for events := make([]byte, 4096); !bytes.Contains(events, []byte("000000000-000000029")); {
					must(watch.Read(events))(t)
				}
			})
		})
	}
}
