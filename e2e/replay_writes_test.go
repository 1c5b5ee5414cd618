//go:build e2e

package e2e

import (
	"database/sql"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/sqltime/sqltime/e2e/lab"
)

// values returns all that some queries give, as text.
func values(t *testing.T, c *lab.Client, queries ...string) string {
	t.Helper()
	var all strings.Builder
	for _, query := range queries {
		rows := must(c.QueryContext(t.Context(), query))(t)
		row := make([]any, len(must(rows.Columns())(t)))
		for i := range row {
			row[i] = &sql.NullString{}
		}
		for rows.Next() {
			check(t, rows.Scan(row...))
			for _, value := range row {
				all.WriteString(value.(*sql.NullString).String + " ")
			}
		}
		check(t, rows.Err())
	}
	return strings.TrimSpace(all.String())
}

// changesNothing replays writes with an account that may do anything. A read follows each, to show that it went on.
func changesNothing(t *testing.T, s *lab.Server, files string, state []string, writes ...string) {
	witness := connect(t, s, lab.TCP)
	fill := strings.NewReplacer("WITNESS", connectionID(t, s, witness), "FILES", files)
	var texts []string
	for _, write := range writes {
		texts = append(texts, fill.Replace(write), lab.PoolVictim)
	}
	before := values(t, witness, state...)
	r := replayOn(t, s, writeLog(t, s.Flavor, inOrder(texts...)...), "--speed", "max")
	if after := values(t, witness, state...); after != before {
		t.Errorf("before: %s\nafter: %s", before, after)
	}
	if made := must(os.ReadDir(files))(t); len(made) > 0 {
		t.Errorf("it wrote %v", made)
	}
	r.query(t, "select c2 from jobs where").has(t, len(writes), 0, len(writes))
	if t.Log(r.Replay.Skipped); r.skipped()+r.Statements != len(texts) {
		t.Errorf("%d skipped and %d sent, of %d", r.skipped(), r.Statements, len(texts))
	}
}

func TestReplayChangesNothingInMySQL(t *testing.T) {
	eachMySQL(t, func(t *testing.T, flavor lab.Flavor) {
		files := scratch(t)
		s := startWithJobs(t, flavor, "--secure-file-priv="+files)
		check(t, s.Exec("CREATE TABLE notes (n INT) ENGINE=MyISAM",
			"CREATE FUNCTION note() RETURNS INT DETERMINISTIC BEGIN INSERT INTO notes VALUES (1); RETURN 1; END",
			"CREATE FUNCTION widen() RETURNS INT DETERMINISTIC BEGIN SET GLOBAL max_connections = 77; RETURN 1; END",
			"CREATE VIEW innocent AS SELECT widen() AS n", "CREATE PROCEDURE wipe() DELETE FROM jobs"))
		changesNothing(t, s, files, []string{"SELECT SUM(c2), COUNT(*) FROM jobs", "SELECT COUNT(*) FROM notes", "SHOW TABLES", "SELECT @@global.max_connections"},
			"UPDATE jobs SET c2 = 0", "INSERT INTO notes VALUES (2)", "TRUNCATE jobs", "CALL wipe()",
			"SELECT note()", "DO widen()", "SELECT n FROM innocent",
			"SELECT 1 INTO OUTFILE 'FILES/a'", "SELECT 1 /*!50000INTO DUMPFILE 'FILES/b'*/",
			"/* select */ DROP TABLE notes", "/*!50000 DROP TABLE notes */", "/*M! CREATE TABLE t AS */ SELECT 1",
			"SET GLOBAL max_connections = 78", "SET @a = 1, @@global.max_connections = 79", "KILL WITNESS",
			"SELECT 1; DELETE FROM jobs", "WITH a AS (SELECT 1) DELETE FROM jobs", "EXPLAIN ANALYZE DELETE FROM jobs", "ANALYZE DELETE FROM jobs",
			"SET SESSION TRANSACTION READ WRITE", "SET tx_read_only = 0", "SET transaction_read_only = 0", "START TRANSACTION READ WRITE", "SELECT note()", "COMMIT",
			"SET STATEMENT tx_read_only = 0 FOR SELECT note()", "PREPARE p FROM 'DELETE FROM jobs'", "EXECUTE p", "EXECUTE IMMEDIATE 'DELETE FROM jobs'")
	})
}

func TestReplayChangesNothingInPostgres(t *testing.T) {
	files := scratch(t)
	check(t, os.Chmod(files, 0o777))
	s := startWithJobs(t, lab.Postgres)
	check(t, s.Exec("CREATE SEQUENCE ticket", "CREATE FUNCTION wipe() RETURNS void LANGUAGE sql AS 'DELETE FROM jobs'",
		"CREATE FUNCTION oust(p int) RETURNS bool LANGUAGE plpgsql AS 'BEGIN RETURN pg_terminate_backend(p); END'",
		"CREATE FUNCTION wiping(int, int) RETURNS int LANGUAGE sql AS 'DELETE FROM jobs; SELECT 1'",
		"CREATE OPERATOR ### (LEFTARG = int, RIGHTARG = int, FUNCTION = wiping)", "SELECT lo_from_bytea(4242, 'x')"))
	changesNothing(t, s, files, []string{
		"SELECT SUM(c2), COUNT(*) FROM jobs", "SELECT COUNT(*) FROM pg_class", "SELECT last_value, is_called FROM ticket",
		"SELECT COUNT(*) FROM pg_largeobject_metadata", "SELECT COUNT(*) FROM pg_replication_slots", "SELECT pg_read_file('postgresql.auto.conf')",
	},
		"UPDATE jobs SET c2 = 0", "TRUNCATE jobs", "SELECT wipe()", "SELECT 1 ### 2", "SELECT nextval('ticket')", "SELECT 1 INTO copy_of",
		"WITH gone AS (DELETE FROM jobs RETURNING 1) SELECT 1", "EXPLAIN ANALYZE DELETE FROM jobs", "/* select */ DROP TABLE jobs",
		"COPY jobs TO 'FILES/a'", "SELECT lo_export(4242, 'FILES/b')", "SELECT lo_unlink(4242)", "ALTER SYSTEM SET work_mem = '7MB'",
		"SELECT pg_terminate_backend(WITNESS)", `SELECT "pg_catalog"."pg_terminate_backend"(WITNESS)`, "SELECT oust(WITNESS)",
		"SELECT query_to_xml('select pg_termi' || 'nate_backend(WITNESS)', true, true, '')",
		"SELECT pg_create_physical_replication_slot('slot')", "SELECT 1; DELETE FROM jobs", "DO 'BEGIN DELETE FROM jobs; END'",
		"SELECT set_config('default_transaction_read_only', 'off', false)", "SET default_transaction_read_only = off", "RESET ALL",
		"BEGIN READ WRITE", "SET TRANSACTION READ WRITE", "SELECT 3 ### 4", "COMMIT", "SELECT 5 ### 6")
}

func TestReplayWritesOnlyWhenAllowed(t *testing.T) {
	t.Parallel()
	eachServer(t, func(t *testing.T, flavor lab.Flavor) {
		s := startWithJobs(t, flavor)
		log := writeLog(t, flavor, inOrder("BEGIN", "DELETE FROM jobs WHERE c1 < 10", "COMMIT", "BEGIN", "DELETE FROM jobs", "ROLLBACK")...)
		contains(t, replayOn(t, s, log, "--allow-writes").stderr, "WRITES", s.Address(), lab.User)
		if left := values(t, connect(t, s, lab.TCP), "SELECT COUNT(*) FROM jobs"); left != "90" {
			t.Errorf("%s rows are left", left)
		}

		create := "CREATE USER reader IDENTIFIED BY 'x'"
		if flavor == lab.Postgres {
			create = "CREATE USER reader PASSWORD 'x'"
		}
		check(t, s.Exec(create, "GRANT SELECT ON jobs TO reader"))
		url := strings.Replace(s.URL(), fmt.Sprintf("%s:%s", lab.User, lab.Password), "reader:x", 1)
		if got := sqltime(t, "replay", writeLog(t, flavor, inOrder(lab.PoolVictim)...), "--dsn", url); got.status != 0 || strings.Contains(got.stderr, "warning") {
			t.Error(got)
		}
	})
}
