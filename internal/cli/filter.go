package cli

import (
	"errors"
	"strconv"
	"strings"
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

// instant is a flag value. Without a zone it is local time.
type instant time.Time

func (t *instant) Type() string   { return "time" }
func (t *instant) String() string { return "" }

func (t *instant) Set(text string) error {
	if days, err := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 16); err == nil && strings.HasSuffix(text, "d") {
		text = strconv.FormatUint(24*days, 10) + "h"
	}
	if ago, err := time.ParseDuration(text); err == nil {
		*t = instant(time.Now().Add(-ago.Abs()))
		return nil
	}
	text = strings.Replace(strings.Replace(text, " UTC", "Z", 1), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if parsed, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			*t = instant(parsed)
			return nil
		}
	}
	return errors.New("give a time such as 2026-03-01T14:15:00Z, '2026-03-01 14:15' or 2h")
}
