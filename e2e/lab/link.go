package lab

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// Link is two network namespaces, joined by a wire that delays every packet. It needs no netem.
type Link struct {
	hosts   [2]*Process // each keeps a namespace alive
	devices [2]*os.File

	packets, delayed atomic.Int64
}

// NewLink makes a link with the given delay in each direction.
func NewLink(delay time.Duration) (l *Link, err error) {
	l = &Link{}
	for side := range l.hosts {
		if err = l.addHost(side); err != nil {
			l.Close()
			return nil, err
		}
	}
	go l.carry(l.devices[0], l.devices[1], delay)
	go l.carry(l.devices[1], l.devices[0], delay)
	return l, nil
}

func (l *Link) addHost(side int) error {
	holder := exec.Command("sleep", "600")
	holder.SysProcAttr = &unix.SysProcAttr{Cloneflags: unix.CLONE_NEWNET}
	host, err := Spawn(holder)
	if err != nil {
		return err
	}
	l.hosts[side] = host
	name := fmt.Sprint("sqlt", holder.Process.Pid)
	request, err := unix.NewIfreq(name)
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI)
	fd, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	err = unix.IoctlIfreq(fd, unix.TUNSETIFF, request)
	l.devices[side] = os.NewFile(uintptr(fd), name)
	if err == nil {
		err = Run("ip", "link", "set", name, "netns", strconv.Itoa(holder.Process.Pid))
	}
	if err != nil {
		return err
	}
	enter := l.Enter(side)
	return Run(enter[0], append(enter[1:], "sh", "-ec",
		fmt.Sprintf("ip address add %s/24 dev %s; ip link set %[2]s up; ip link set lo up", l.Address(side), name))...)
}

func (l *Link) carry(from, to *os.File, delay time.Duration) {
	type packet struct {
		data []byte
		sent time.Time
	}
	wire := make(chan packet, 1024)
	defer close(wire)
	go func() {
		for p := range wire {
			time.Sleep(delay - time.Since(p.sent))
			_, _ = to.Write(p.data) // a wire may drop a packet
			l.packets.Add(1)
			l.delayed.Add(int64(time.Since(p.sent)))
		}
	}()
	for {
		data := make([]byte, 2048)
		n, err := from.Read(data)
		if err != nil {
			return
		}
		wire <- packet{data[:n], time.Now()}
	}
}

// Enter is the command that runs another on side 0 or 1.
func (l *Link) Enter(side int) []string {
	return []string{"nsenter", "--net", "--target", strconv.Itoa(l.hosts[side].Command.Process.Pid)}
}

// Address is that of side 0 or 1. It exists only inside the two namespaces.
func (l *Link) Address(side int) string { return fmt.Sprint("192.0.2.", side+1) }

// RoundTrip is twice the mean delay that packets really had.
func (l *Link) RoundTrip() time.Duration {
	return time.Duration(2 * l.delayed.Load() / max(l.packets.Load(), 1))
}

// Close takes the link down.
func (l *Link) Close() {
	for side, host := range l.hosts {
		if host != nil {
			host.Kill()
		}
		_ = l.devices[side].Close() // it may never have been opened
	}
}
