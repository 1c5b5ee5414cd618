//go:build e2e && full

package e2e

import (
	"fmt"
	"os/exec"
	"strconv"
	"testing"

	"github.com/sqltime/sqltime/e2e/lab"
)

func TestJavaDrivers(t *testing.T) {
	t.Parallel()
	source := must(bench.Script("Marked.java"))(t)
	countDriver(t, func(t *testing.T, s *lab.Server, over lab.Transport) string {
		jar, url := "mariadb-java-client", "jdbc:mariadb://%s/%s?useServerPrepStmts=true&trustServerCertificate=true&useSsl=%t"
		if s.Flavor == lab.Postgres {
			jar, url = "postgresql", "jdbc:postgresql://%s/%s?sslmode=disable&ssl=%t"
			if over == lab.TLS {
				url = "jdbc:postgresql://%s/%s?sslmode=require&ssl=%t"
			}
		}
		return must(lab.Output(exec.Command("java", "-cp", "/usr/share/java/"+jar+".jar", source,
			fmt.Sprintf(url, s.Address(), lab.Database, over == lab.TLS), lab.User, lab.Password, strconv.Itoa(markedCalls), askCipher(s.Flavor))))(t)
	})
}
