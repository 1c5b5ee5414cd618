package server

import (
	"context"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Session is one row of the server's process list.
type Session struct {
	ID             int64
	Client         string // "ip:port", as a ledger.Connection has it; empty for a Unix socket or an unknown host
	User, Database string
	State          string // the server's own word, such as Sleep
	InTransaction  bool
}

// Sessions returns the server's process list, without our own connection. An error includes its remedy.
func (c *Client) Sessions(ctx context.Context) ([]Session, error) {
	sessions, err := c.engine.sessions(ctx, c.ask)
	if err != nil {
		return nil, c.explain(err)
	}
	for i := range sessions {
		sessions[i].Client = c.hosts.resolve(ctx, sessions[i].Client)
	}
	return sessions, nil
}

const lookUpLimit = 200 * time.Millisecond

// hosts turns the names in a process list back into addresses.
type hosts struct{ known sync.Map }

// resolve takes "host:port", where an IPv6 address has no brackets.
func (h *hosts) resolve(ctx context.Context, listed string) string {
	colon := strings.LastIndexByte(listed, ':')
	port, err := strconv.ParseUint(listed[colon+1:], 10, 16)
	if colon <= 0 || err != nil {
		return ""
	}
	ip := h.address(ctx, strings.Trim(listed[:colon], "[]"))
	if !ip.IsValid() {
		return ""
	}
	return clientAddress(ip, uint16(port))
}

func (h *hosts) address(ctx context.Context, name string) netip.Addr {
	if name == "localhost" {
		name = "127.0.0.1"
	}
	if ip, err := netip.ParseAddr(name); err == nil {
		return ip
	}
	if ip, ok := h.known.Load(name); ok {
		return ip.(netip.Addr)
	}
	ctx, cancel := context.WithTimeout(ctx, lookUpLimit)
	defer cancel()
	var ip netip.Addr
	if all, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", name); len(all) == 1 { // of several, none is certain
		ip = all[0]
	}
	h.known.Store(name, ip)
	return ip
}
