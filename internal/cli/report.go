package cli

import (
	"errors"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sqltime/sqltime/internal/join"
	"github.com/sqltime/sqltime/internal/ledger"
	"github.com/sqltime/sqltime/internal/recording"
	"github.com/sqltime/sqltime/internal/summary"
)

func reportCommand(streams Streams) *cobra.Command {
	var report reportFlags
	var output string
	command := &cobra.Command{
		Use:   "report RECORDING...",
		Short: "Report on recordings; needs no root",
		Example: "  sqltime report sqltime-20260301-141500\n" +
			"  sqltime report incident --format json -o incident.json",
		Args: func(_ *cobra.Command, inputs []string) error {
			if len(inputs) == 0 {
				return errors.New("name a recording to report on")
			}
			return nil
		},
		RunE: func(_ *cobra.Command, inputs []string) error {
			s, err := summarize(inputs)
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
	command.Flags().StringVarP(&output, "output", "o", "", "write the report to `FILE`")
	return command
}

func summarize(inputs []string) (*summary.Summary, error) {
	var opened []join.Input
	for _, input := range inputs {
		facts, err := recording.ReadFacts(input)
		if err != nil {
			return nil, err
		}
		opened = append(opened, join.Input{Sides: facts.Sides, Read: func(sink ledger.Sink) (ledger.Facts, error) {
			return recording.Read(input, sink)
		}})
	}
	builder := summary.NewBuilder()
	facts, err := join.Read(opened, builder)
	return builder.Finish(facts), err
}

// joined returns a new recording's summary with its two ends joined, if it has both. That takes reading it back.
func joined(s *summary.Summary, dir string) *summary.Summary {
	if slices.Contains(s.Facts.Sides, ledger.ClientSide) && slices.Contains(s.Facts.Sides, ledger.ServerSide) {
		if both, err := summarize([]string{dir}); err == nil {
			return both
		}
		s.Facts.Warnings = append(s.Facts.Warnings, "the recording could not be read back, so statements are counted at both ends")
	}
	return s
}
