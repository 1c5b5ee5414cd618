package live

import (
	"strings"

	"github.com/sqltime/sqltime/internal/fingerprint"
	"github.com/sqltime/sqltime/internal/host"
	"github.com/sqltime/sqltime/internal/ledger"
	"github.com/sqltime/sqltime/internal/wire"
	"github.com/sqltime/sqltime/internal/wire/mysql"
	"github.com/sqltime/sqltime/internal/wire/postgres"
)

// process is a traced program that holds sockets, with the processes that it has forked since we attached.
type process struct {
	ledger.Process
	server host.Server
	pooled bool
	target bool // it is described in the facts, so it is kept when it exits
}

// processes looks up each process once.
type processes struct {
	lookUp      func(pid int) (ledger.Process, host.Server)
	backend     func(pid int) (user, database string, id ledger.Count)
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

// protocol is how a kind of server talks.
type protocol struct {
	decoder   func(wire.Options) wire.Decoder
	dialect   fingerprint.Dialect
	flushSize int // it sends a reply's bytes when this many are buffered, or at its end
}

var (
	mysqlProtocol    = protocol{func(o wire.Options) wire.Decoder { return mysql.New(o) }, fingerprint.MySQL, 16 << 10}
	postgresProtocol = protocol{func(o wire.Options) wire.Decoder { return postgres.New(o) }, fingerprint.Postgres, 8 << 10}
)

func (p *process) protocol() *protocol {
	if p.server == host.Postgres {
		return &postgresProtocol
	}
	return &mysqlProtocol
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
