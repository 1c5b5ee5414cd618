//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sqltime/sqltime/e2e/lab"
)

func TestLibsslThatCannotBeProbed(t *testing.T) {
	t.Parallel()
	// As sstrip leaves it: the loader needs no section headers, but the symbol tables are found through them.
	library := must(os.ReadFile(systemLibssl(t)))(t)
	clear(library[0x28:0x30]) // e_shoff
	clear(library[0x3c:0x40]) // e_shnum and e_shstrndx
	dir := scratch(t)
	check(t, os.WriteFile(filepath.Join(dir, "libssl.so.3"), library, 0o644))

	for _, flavor := range []lab.Flavor{lab.MariaDB, lab.Postgres} {
		t.Run(string(flavor), func(t *testing.T) {
			s := startWith(t, lab.Config{Flavor: flavor, Wrapper: []string{"env", "LD_LIBRARY_PATH=" + dir}})
			hasMapped(t, s.PID, dir)
			check(t, s.CreateDocuments())
			c := connect(t, s, lab.TLS)
			report := slowClient(t, s, record(t, s.PID), c, "(text unknown")
			contains(t, strings.Join(report.Warnings, "\n"), "TLS", "OpenSSL", "probed")
		})
	}
}
