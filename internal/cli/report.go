package cli

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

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
	builder := summary.NewBuilder()
	var all ledger.Facts
	for _, input := range inputs {
		facts, err := recording.Read(input, builder)
		if err != nil {
			return nil, err
		}
		all.Merge(facts)
	}
	return builder.Finish(all), nil
}
