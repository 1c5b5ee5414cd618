// Package source is what the readers of files share. Each is a package below it.
package source

import "io"

// File is one input, decompressed, and as UTF-8 if it is text.
type File struct {
	io.Reader
	Name string
	// KeepLiterals asks for each statement's exact text and parameters, passwords included. They are for sending
	// to a server, and must not be stored as they are.
	KeepLiterals bool
}
