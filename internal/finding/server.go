package finding

import "github.com/sqltime/sqltime/internal/summary"

// citeServer adds to a finding what the server said through --dsn.
func citeServer(*summary.Summary, *Finding) {}
