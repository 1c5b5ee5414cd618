package cli

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// release is set by scripts/dist.
var release string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(release, info.Main.Version, "(devel)")
	}
	return release
}

func versionCommand(streams Streams) *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print this build's version", Example: "  sqltime version", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			say(streams.Out, "sqltime %s %s/%s %s", version(), runtime.GOOS, runtime.GOARCH, runtime.Version())
		},
	}
}
