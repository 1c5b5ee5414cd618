package cli

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
	"golang.org/x/text/encoding/unicode"
)

const slowLog = `/usr/sbin/mysqld, Version: 8.0.36 (MySQL). started with:
Tcp port: 3306  Unix socket: /run/mysqld.sock
Time                 Id Command    Argument
# Time: 2026-03-01T15:00:01.000000+01:00
# User@Host: shop[shop] @ web1 [192.0.2.7]  Id:    14
# Query_time: 0.750000  Lock_time: 0.000010 Rows_sent: 1  Rows_examined: 40
use harbour;
SET timestamp=1772373600;
SELECT qty FROM crates

WHERE name = 'walrus' AND
length(name) = 6;
# Time: 2026-03-01T16:00:00.000000+01:00
# User@Host: audit[audit] @ web2 []  Id:    15
# Schema: ledger  Last_errno: 0
# Query_time: 2  Lock_time: 0 Rows_sent: 0  Rows_examined: 0
SET timestamp=1772377198;
DELETE FROM docks;
`

// postgresLogs each have the same two statements as slowLog has.
var postgresLogs = map[string]string{
	"stderr": `2026-03-01 15:00:01.000 CET [14] shop@harbour LOG:  duration: 1.000 ms  parse s1: SELECT qty FROM crates
2026-03-01 15:00:01.000 CET [14] shop@harbour LOG:  duration: 750.000 ms  execute s1: SELECT qty FROM crates
	
	WHERE name = $1 AND length(name) = 6
2026-03-01 15:00:01.000 CET [14] shop@harbour DETAIL:  parameters: $1 = 'walrus
	LOG:  duration: 9 ms  statement: SELECT walrus'
2026-03-01 16:00:00.000 CET [15] audit@ledger LOG:  duration: 2000.000 ms  statement: DELETE FROM docks
`,
	"durations apart": `1772373600.250 pid=14 user=shop,db=harbour LOG:  00000: statement: SELECT qty FROM crates WHERE name = 'walrus' AND length(name) = 6
1772373600.300 pid=15 user=audit,db=ledger LOG:  00000: statement: DELETE FROM docks
1772373601.000 pid=14 user=shop,db=harbour LOG:  00000: duration: 750.000 ms
1772377200.000 pid=15 user=audit,db=ledger LOG:  00000: duration: 2000.000 ms
`,
	"RDS": `2026-03-01 14:00:01 UTC:192.0.2.7(5000):shop@harbour:[14]:LOG:  duration: 750.000 ms  statement: SELECT qty FROM crates WHERE name = 'walrus' AND length(name) = 6
2026-03-01 15:00:00 UTC:192.0.2.8(5001):audit@ledger:[15]:LOG:  duration: 2000.000 ms  statement: DELETE FROM docks
`,
	"syslog": `2026-03-01T14:00:01+00:00 db1 postgres[14]: [3-1] user=shop,db=harbour LOG:  duration: 750.000 ms  statement: SELECT qty FROM crates
2026-03-01T15:00:00+00:00 db1 postgres[15]: [9-1] user=audit,db=ledger LOG:  duration: 2000.000 ms  statement: DELETE FROM docks
2026-03-01T14:00:01+00:00 db1 postgres[14]: [3-2] #011WHERE name = 'walrus' AND
2026-03-01T14:00:01+00:00 db1 postgres[14]: [3-3] length(name) = 6
`,
	"csvlog": `2026-03-01 14:00:01.000 UTC,"shop","harbour",14,"[local]",1.e,1,"SELECT",2026-03-01 14:00:00 UTC,3/0,0,LOG,00000,"duration: 750.000 ms  statement: SELECT ""qty"" FROM crates
WHERE name = 'walrus, 1' AND
length(name) = 6",,,,,,,,,"app"
2026-03-01 15:00:00.000 UTC,"audit","ledger",15,"[local]",1.f,1,"DELETE",2026-03-01 14:00:00 UTC,3/0,0,LOG,00000,"duration: 2000.000 ms  statement: DELETE FROM docks",,,,,,,,,"app"
`,
	"jsonlog": `{"timestamp":"2026-03-01 14:00:01.000 UTC","user":"shop","dbname":"harbour","pid":14,"error_severity":"LOG","message":"duration: 700.000 ms  plan:\nQuery Text: SELECT 1\nResult  (cost=0.00..0.01 rows=1 width=4)"}
{"timestamp":"2026-03-01 14:00:01.000 UTC","user":"shop","dbname":"harbour","pid":14,"error_severity":"LOG","message":"duration: 750.000 ms  statement: SELECT qty FROM crates\nWHERE name = 'walrus' AND length(name) = 6"}
{"timestamp":"2026-03-01 15:00:00.000 UTC","user":"audit","dbname":"ledger","pid":15,"error_severity":"LOG","message":"duration: 2000.000 ms  statement: DELETE FROM docks"}
`,
}

const trace = `[pid  7] 06:03:41.917639 newfstatat(AT_FDCWD, "/etc/localtime", {st_mode=S_IFREG|0644, ...}, 0) = 0 <0.250000>
[pid  8] 06:03:41.918080 read(3</srv/data>,  <unfinished ...>
[pid  7] 06:03:41.918381 write(1</dev/pts/0>, "LOG:  walrus", 12) = 12 <0.500000>
[pid  8] 06:03:41.918440 <... read resumed>"walrus", 6) = 6 <1.000000>
`

const table = "% time     seconds  usecs/call     calls    errors syscall\n" +
	" 99,00    7,000000     7000000         1         1 futex\n  1,00    0,007000           0    544719           gettimeofday\n"

func logs() map[string]string {
	all := map[string]string{"slow log": slowLog}
	for _, separator := range []string{";", "\t"} {
		all["csvlog saved with "+separator] = strings.ReplaceAll(postgresLogs["csvlog"], ",", separator)
	}
	for name, text := range postgresLogs {
		all[name] = text
	}
	return all
}

func TestLogsAndFilters(t *testing.T) {
	for name, text := range logs() {
		t.Run(name, func(t *testing.T) {
			got := reportOn(t, text, "-")
			if fmt.Sprint(got.Queries) != "[{delete from docks 1} {select qty from crates where name = ? and length(name) = ? 1}]" ||
				got.Total != 2.75 || len(got.Warnings) > 0 {
				t.Errorf("%+v", got)
			}
			for flags, want := range map[string]float64{
				"--user shop": 0.75, "--database ledger": 2, "--query CRATES": 0.75, "--user shop --user audit": 2.75,
				"--since 2026-03-01T14:30:00Z": 2, "--until 2026-03-01T15:30:00+01:00": 0.75, "--user nobody": 0,
			} {
				if got := reportOn(t, text, append(strings.Fields(flags), "-")...); got.Total != want || want == 0 && len(got.Warnings) == 0 {
					t.Errorf("%s: %+v", flags, got)
				}
			}
		})
	}
}

func compressed(t *testing.T, text string, open func(io.Writer) (io.WriteCloser, error)) string {
	var packed bytes.Buffer
	w, err := open(&packed)
	if err == nil {
		_, err = io.WriteString(w, text)
	}
	if err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return packed.String()
}

func gzipWriter(w io.Writer) (io.WriteCloser, error) { return gzip.NewWriter(w), nil }

func TestAnyWayOfSavingGivesTheSameReport(t *testing.T) {
	inputs := logs()
	inputs["strace"] = trace
	for name, text := range inputs {
		utf16 := func(order unicode.Endianness, bom unicode.BOMPolicy) string {
			encoded, _ := unicode.UTF16(order, bom).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
			return encoded
		}
		bzip2 := exec.Command("bzip2")
		bzip2.Stdin = strings.NewReader(text)
		bzipped, err := bzip2.Output()
		if err != nil {
			t.Fatal(err)
		}
		want := reportOn(t, text, "-")
		for form, saved := range map[string]string{
			"CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "CR": strings.ReplaceAll(text, "\n", "\r"), "BOM": "\xef\xbb\xbf" + text,
			"UTF-16": utf16(unicode.LittleEndian, unicode.UseBOM), "UTF-16 without a BOM": utf16(unicode.BigEndian, unicode.IgnoreBOM),
			"Latin-1": strings.ReplaceAll(text, "walrus", "w\xe4lrus"), "no last newline": strings.TrimSuffix(text, "\n"),
			"pasted from a page": strings.ReplaceAll(text, " ", "\u00a0"), "coloured by grep": strings.ReplaceAll(text, "0.", "\x1b[01;31m\x1b[K0.\x1b[m\x1b[K"),
			"prompt": "dba@db1:~$ sudo cat the.log\n" + text, "cut start": "rus', 'secret');\n" + text, "hole": strings.Repeat("\x00", 9000) + text,
			"gzip": compressed(t, text, gzipWriter), "bzip2": string(bzipped),
			"zstd": compressed(t, text, func(w io.Writer) (io.WriteCloser, error) { return zstd.NewWriter(w) }),
			"xz":   compressed(t, text, func(w io.Writer) (io.WriteCloser, error) { return xz.NewWriter(w) }),
		} {
			if got := reportOn(t, saved, "-"); !reflect.DeepEqual(got, want) || got.Total == 0 {
				t.Errorf("%s as %s:\n got %+v\nwant %+v", name, form, got, want)
			}
		}
	}
}

func TestDamageIsCountedAndTheRestReported(t *testing.T) {
	got := reportOn(t, strings.Replace(slowLog, "0.750000", "0,75", 1), "-")
	if got.Total != 2 || fmt.Sprint(got.Warnings) != `[standard input:6: Query_time "0,75" is not a number of seconds; 1 entry skipped]` {
		t.Errorf("%+v", got)
	}
	whole := compressed(t, strings.Repeat(slowLog, 5000), gzipWriter)
	got = reportOn(t, whole[:len(whole)/2], "-")
	if got.Statements < 1000 || !strings.Contains(fmt.Sprint(got.Warnings), "the rest is missing") {
		t.Errorf("%d statements, %v", got.Statements, got.Warnings)
	}
}

func TestFolders(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("dump.txt", "CREATE TABLE t (a INT);\n")
	for _, path := range []string{dir, dir + "/dump.txt"} {
		if status, _, said := sqltime("report " + path); status != 1 || !strings.Contains(said, "SQL without timings") || !strings.Contains(said, "slow logs") {
			t.Errorf("%d, %q", status, said)
		}
	}
	write("a.pcap", slowLog)
	write("b", compressed(t, postgresLogs["csvlog"], gzipWriter))
	if got := reportOn(t, "", dir, dir+"/b"); got.Statements != 4 || !strings.Contains(fmt.Sprint(got.Warnings), "dump.txt was skipped") {
		t.Errorf("%+v", got)
	}
}

func TestStrace(t *testing.T) {
	if got := reportOn(t, trace, "-"); got.Total != 1.75 || len(got.Findings) > 0 {
		t.Errorf("%+v", got)
	}
	if got := reportOn(t, table, "-"); math.Abs(got.Total-7.007) > 1e-9 || fmt.Sprint(got.Findings) != "[{clock-storm problem}]" {
		t.Errorf("%+v", got)
	}
}

func FuzzSlowLog(f *testing.F) { fuzzReport(f, slowLog) }

func FuzzPostgresLog(f *testing.F) { fuzzReport(f, slices.Sorted(maps.Values(postgresLogs))...) }

func FuzzStrace(f *testing.F) { fuzzReport(f, trace, table) }

func FuzzCapture(f *testing.F) {
	paths, _ := filepath.Glob("../source/pcap/testdata/*")
	var captures []string
	for _, path := range paths {
		capture, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		captures = append(captures, string(capture))
	}
	fuzzReport(f, captures...)
}

// fuzzReport reaches a reader as a user's file does, through the recognition of its content.
func fuzzReport(f *testing.F, seeds ...string) {
	if len(seeds) == 0 {
		f.Fatal("no seeds")
	}
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		var out, errs strings.Builder
		status := Main([]string{"report", "-", "--format", []string{"text", "html"}[len(input)%8/7]}, Streams{bytes.NewReader(input), &out, &errs})
		if status > 1 || (status == 1) != (strings.Count(errs.String(), "\n") == 1) || strings.Contains(out.String()+errs.String(), "\x1b") {
			t.Errorf("status %d, %q, %q", status, out.String(), errs.String())
		}
	})
}
