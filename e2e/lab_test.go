//go:build e2e

package e2e

import (
	"testing"

	"github.com/sqltime/sqltime/e2e/lab"
)

// askCipher returns a statement whose second column is the connection's cipher, or empty.
func askCipher(flavor lab.Flavor) string {
	if flavor == lab.Postgres {
		return "SELECT pid, COALESCE(cipher, '') FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
	}
	return "SHOW SESSION STATUS LIKE 'Ssl_cipher'"
}

// The tests of TLS would pass without it if the lab's connections were not what they claim to be.
func TestOnlyTLSIsEncrypted(t *testing.T) {
	t.Parallel()
	eachServer(t, func(t *testing.T, flavor lab.Flavor) {
		s := start(t, flavor)
		check(t, s.CreateJobs())
		check(t, s.CreateDocuments())
		for _, over := range []lab.Transport{lab.TCP, lab.TCP6, lab.Unix, lab.TLS} {
			var cipher string
			check(t, connect(t, s, over).QueryRowContext(t.Context(), askCipher(flavor)).Scan(new(string), &cipher))
			if (cipher != "") != (over == lab.TLS) {
				t.Errorf("over %s the cipher is %q", over, cipher)
			}
		}
	})
}
