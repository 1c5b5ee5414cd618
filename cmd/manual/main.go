// Command manual writes sqltime's man pages and shell completions into a folder, for the packages.
package main

import (
	"errors"
	"io"
	"log"
	"os"

	"github.com/spf13/cobra/doc"

	"github.com/sqltime/sqltime/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manual DIR")
	}
	dir, root := os.Args[1], cli.Root(cli.Streams{Out: io.Discard, Err: os.Stderr})
	root.DisableAutoGenTag = true
	if err := errors.Join(os.MkdirAll(dir+"/man", 0o755), os.MkdirAll(dir+"/completions", 0o755),
		doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "sqltime", Manual: "User Commands"}, dir+"/man"),
		root.GenBashCompletionFileV2(dir+"/completions/sqltime.bash", true),
		root.GenZshCompletionFile(dir+"/completions/_sqltime"),
		root.GenFishCompletionFile(dir+"/completions/sqltime.fish", true),
	); err != nil {
		log.Fatal(err)
	}
}
