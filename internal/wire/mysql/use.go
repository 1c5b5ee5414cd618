package mysql

import "bytes"

const spaces = " \t\r\n"

// usedDatabase returns the database that a statement selects, if it is USE. Servers that track the session's
// state say so themselves, but only to clients that ask.
func usedDatabase(text []byte, cut bool) (string, bool) {
	text = skipComments(text)
	if len(text) < len("use x") || text[0]|0x20 != 'u' || !bytes.EqualFold(text[:3], []byte("use")) {
		return "", false
	}
	name := skipComments(text[3:])
	if len(name) == 0 {
		return "", false
	}
	if quote := name[0]; quote == '`' || quote == '"' {
		return unquote(name[1:], quote), true
	}
	if len(name) == len(text)-3 {
		return "", false
	}
	if end := bytes.IndexAny(name, spaces+";/#"); end >= 0 {
		return string(name[:end]), true
	}
	if cut {
		return "", true
	}
	return string(name), true
}

// unquote reads an identifier up to its closing quote. It returns "" if there is none.
func unquote(text []byte, quote byte) string {
	var name []byte
	for i := 0; i < len(text); i++ {
		if text[i] == quote {
			if i++; i == len(text) || text[i] != quote {
				return string(name)
			}
		}
		name = append(name, text[i])
	}
	return ""
}

func skipComments(text []byte) []byte {
	for len(text) > 0 {
		switch {
		case text[0] <= ' ':
			text = text[1:]
		case bytes.HasPrefix(text, []byte("/*")):
			_, text, _ = bytes.Cut(text[2:], []byte("*/"))
		case text[0] == '#' || bytes.HasPrefix(text, []byte("-- ")):
			_, text, _ = bytes.Cut(text, []byte("\n"))
		default:
			return text
		}
	}
	return nil
}
