//go:build e2e

package e2e

import (
	"testing"

	"github.com/sqltime/sqltime/e2e/lab"
)

// The tests of TLS would pass without it if the lab's connections were not what they claim to be.
func TestOnlyTLSIsEncrypted(t *testing.T) {
	eachServer(t, func(t *testing.T, flavor lab.Flavor) {
		s := start(t, flavor)
		check(t, s.CreateJobs())
		check(t, s.CreateDocuments())
		ask := "SHOW SESSION STATUS LIKE 'Ssl_cipher'"
		if flavor == lab.Postgres {
			ask = "SELECT pid, COALESCE(cipher, '') FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
		}
		for _, over := range []lab.Transport{lab.TCP, lab.TCP6, lab.Unix, lab.TLS} {
			var cipher string
			check(t, connect(t, s, over).QueryRowContext(t.Context(), ask).Scan(new(string), &cipher))
			if (cipher != "") != (over == lab.TLS) {
				t.Errorf("over %s the cipher is %q", over, cipher)
			}
		}
	})
}
