package finding

import "github.com/sqltime/sqltime/internal/summary"

func nPlusOne(*summary.Summary) []Finding { return nil }
