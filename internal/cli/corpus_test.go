package cli

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

type outcome struct {
	Statements int
	Total      float64 `json:"total_seconds"`
	Warnings   []string
	Findings   []struct{ ID, Severity string }
	Queries    []struct {
		SQL   string
		Calls int
	}
}

func reportOn(t *testing.T, stdin string, args ...string) (got outcome) {
	t.Helper()
	var out, errs strings.Builder
	if status := Main(append([]string{"report", "--format", "json"}, args...), Streams{strings.NewReader(stdin), &out, &errs}); status != 0 {
		t.Fatalf("status %d: %s", status, errs.String())
	}
	if err := json.Unmarshal([]byte(out.String()), &got); err != nil {
		t.Fatal(err)
	}
	return got
}

// TestCorpus holds the readers to files from other projects, which are not ours to ship.
func TestCorpus(t *testing.T) {
	corpus := os.Getenv("SQLTIME_CORPUS")
	if corpus == "" && os.Getenv("CI") == "" {
		t.Skip("SQLTIME_CORPUS does not name a corpus")
	}
	for _, folder := range []string{"public", "reported", "incidents"} {
		table, err := os.ReadFile(filepath.Join(corpus, folder, "expected.tsv"))
		if err != nil {
			t.Fatal(err)
		}
		for _, line := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
			row := strings.Split(line, "\t")
			t.Run(row[0], func(t *testing.T) {
				got := reportOn(t, "", filepath.Join(corpus, folder, row[0]))
				if folder == "incidents" {
					checkFinding(t, got, row[1])
					return
				}
				want, err := strconv.ParseFloat(row[2], 64)
				if strconv.Itoa(got.Statements) != row[1] || err == nil && math.Abs(got.Total-want) > 2e-6 {
					t.Errorf("want %s statements and %s s, got %d and %f: %v", row[1], row[2], got.Statements, got.Total, got.Warnings)
				}
				if strings.Contains(line, "one fingerprint") && len(got.Queries) != 1 {
					t.Errorf("want one query, got %v", got.Queries)
				}
			})
		}
	}
}

func checkFinding(t *testing.T, got outcome, want string) {
	found := slices.ContainsFunc(got.Findings, func(f struct{ ID, Severity string }) bool {
		return f.ID == want || want == "none" && f.Severity == "problem"
	})
	if found == (want == "none") {
		t.Errorf("want %s, got %v", want, got.Findings)
	}
}
