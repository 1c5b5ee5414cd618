package cli

import (
	"time"

	"github.com/spf13/pflag"

	"github.com/sqltime/sqltime/internal/filter"
)

func registerFilter(flags *pflag.FlagSet, f *filter.Filter) {
	flags.Var((*instant)(&f.Since), "since", "leave out statements that began before this: 2026-03-01T14:15:00Z, '2026-03-01 14:15' or 2h (ago)")
	flags.Var((*instant)(&f.Until), "until", "leave out statements that began at or after this")
	flags.StringArrayVar(&f.Users, "user", nil, "only this user's statements; may be repeated")
	flags.StringArrayVar(&f.Databases, "database", nil, "only statements in this database; may be repeated")
	flags.StringArrayVar(&f.Queries, "query", nil, "only the query with this id, or with this in its text; may be repeated")
}

// instant is a flag value.
type instant time.Time

func (t *instant) Type() string   { return "time" }
func (t *instant) String() string { return "" }

func (t *instant) Set(text string) error {
	parsed, err := filter.ParseTime(text)
	*t = instant(parsed)
	return err
}
