package lab

import (
	"errors"
	"net"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

// Capture runs tcpdump on the server's own port, on loopback, for as long as work takes.
func (s *Server) Capture(path string, work func() error, options ...string) error {
	options = append(options, "-i", "lo", "-Z", "root", "-B", "262144", "-U", "-w", path, "port", strconv.Itoa(s.Port))
	tcpdump, err := Spawn(exec.Command("tcpdump", options...))
	if err != nil {
		return err
	}
	defer tcpdump.Kill()
	// A datagram to the port shows in the file once all that came before it has.
	mark := func(word string) error {
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline) && !tcpdump.Exited(); time.Sleep(100 * time.Millisecond) {
			if c, err := net.Dial("udp", s.Address()); err == nil {
				_, _ = c.Write([]byte(word)) // nothing listens for it
				_ = c.Close()
			}
			// Read here, the file would count toward the peak memory of every child that we start afterwards.
			if exec.Command("grep", "-qaF", word, path).Run() == nil {
				return nil
			}
		}
		return errors.New("tcpdump is not capturing")
	}
	if err := mark("capture-begins"); err != nil {
		return err
	}
	return errors.Join(work(), mark("capture-ends"), tcpdump.Stop(syscall.SIGINT))
}
