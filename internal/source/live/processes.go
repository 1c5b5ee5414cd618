package live

import (
	"strings"

	"github.com/sqltime/sqltime/internal/host"
	"github.com/sqltime/sqltime/internal/ledger"
)

// process is a traced process that holds sockets.
type process struct {
	ledger.Process
	server host.Server
	pooled bool
}

// processes looks up each process once.
type processes struct {
	lookUp      func(pid int) (ledger.Process, host.Server)
	byPID       map[int]*process
	countsReads bool // the kernel keeps I/O counters for tasks
}

func (ps *processes) get(pid int) *process {
	p := ps.byPID[pid]
	if p == nil {
		p = &process{}
		p.Process, p.server = ps.lookUp(pid)
		ps.byPID[pid] = p
	}
	return p
}

// otherServices are where a MySQL server speaks something else: the X protocol, group replication and Galera.
var otherServices = []string{":33060", "mysqlx.sock", ":33061", ":4567", ":4568", ":4444"}

// servesSQLOn reports whether bytes that cannot be read may be taken for statements at this address.
func (p *process) servesSQLOn(address string) bool {
	for _, suffix := range otherServices {
		if strings.HasSuffix(address, suffix) {
			return false
		}
	}
	return p.server != host.NoServer
}
