package cli

import (
	"errors"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sqltime/sqltime/internal/filter"
	"github.com/sqltime/sqltime/internal/input"
	"github.com/sqltime/sqltime/internal/join"
	"github.com/sqltime/sqltime/internal/ledger"
	"github.com/sqltime/sqltime/internal/summary"
)

func reportCommand(streams Streams) *cobra.Command {
	var report reportFlags
	var output string
	var wanted filter.Filter
	command := &cobra.Command{
		Use:   "report INPUT...",
		Short: "Report on recordings, captures, logs and strace output; needs no root",
		Example: "  sqltime report sqltime-20260301-141500\n" +
			"  sqltime report incident --format json -o incident.json\n" +
			"  sqltime report /var/log/mysql/slow.log* --since 2h --database shop\n" +
			"  ssh db1 cat /var/log/postgresql/postgresql-15-main.log | sqltime report -",
		Args: func(_ *cobra.Command, inputs []string) error {
			if len(inputs) == 0 {
				return errors.New("name a recording, a capture, a log, a folder of them, or - for standard input")
			}
			return nil
		},
		RunE: func(_ *cobra.Command, inputs []string) error {
			if !wanted.Until.IsZero() && !wanted.Until.After(wanted.Since) {
				return errors.New("--until must be after --since")
			}
			var read input.Progress
			stop := newProgress(streams.Err).follow(&read)
			s, err := summarize(inputs, streams.In, wanted, &read)
			stop()
			if err != nil {
				return failed(err)
			}
			if output == "" || output == "-" {
				return failed(report.write(streams.Out, s))
			}
			return failed(writeFile(output, func(w io.Writer) error { return report.write(w, s) }))
		},
	}
	report.register(command.Flags())
	registerFilter(command.Flags(), &wanted)
	command.Flags().StringVarP(&output, "output", "o", "", "write the report to `FILE`")
	return command
}

func summarize(paths []string, stdin io.Reader, wanted filter.Filter, read *input.Progress) (*summary.Summary, error) {
	inputs, err := input.Open(paths, input.Options{Stdin: stdin, Progress: read})
	if err != nil {
		return nil, err
	}
	builder := summary.NewBuilder()
	filtered, sink := wanted.Before(builder), ledger.Sink(builder)
	if wanted.IsSet() {
		sink = filtered
	}
	facts, err := join.Read(inputs, sink)
	if err == nil && facts.Skipped == len(inputs) {
		err = input.NothingRead(facts.Warnings[0])
	}
	if wanted.IsSet() {
		filtered.Narrow(&facts)
	}
	return builder.Finish(facts), err
}

// joined returns a new recording's summary with its two ends joined, if it has both. That takes reading it back.
func joined(s *summary.Summary, dir string) *summary.Summary {
	if slices.Contains(s.Facts.Sides, ledger.ClientSide) && slices.Contains(s.Facts.Sides, ledger.ServerSide) {
		if both, err := summarize([]string{dir}, nil, filter.Filter{}, &input.Progress{}); err == nil {
			return both
		}
		s.Facts.Warnings = append(s.Facts.Warnings, "the recording could not be read back, so statements are counted at both ends")
	}
	return s
}
