package render

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/mattn/go-runewidth"
)

const width = 80

// Widths must not depend on the locale, or a report would differ between machines.
var cells = &runewidth.Condition{}

type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "1;31"
	yellow style = "33"
)

// page builds text for a terminal. Whatever goes through it is made harmless first.
type page struct {
	strings.Builder
	color bool
}

// Printable replaces whatever a terminal would act on rather than show.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

func (p *page) paint(s style, text string) string {
	if !p.color || s == plain {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// line writes text that is known to be harmless and to fit.
func (p *page) line(format string, args ...any) {
	p.WriteString(strings.TrimRight(fmt.Sprintf(format, args...), " ") + "\n")
}

// paragraph wraps text, with a prefix on its first line and as much space on the others.
func (p *page) paragraph(s style, prefix, text string) {
	room := width - len(prefix)
	for _, line := range wrap(Printable(text), room) {
		p.line("%s%s", prefix, p.paint(s, line))
		prefix = strings.Repeat(" ", len(prefix))
	}
}

func wrap(text string, room int) []string {
	var lines []string
	line := ""
	for _, word := range words(text) {
		if line != "" && cells.StringWidth(line)+1+cells.StringWidth(word) <= room {
			line += " " + word
			continue
		}
		if line != "" {
			lines = append(lines, line)
		}
		for cells.StringWidth(word) > room {
			head := cells.Truncate(word, room, "")
			lines, word = append(lines, head), word[len(head):]
		}
		line = word
	}
	return append(lines, line)
}

// words splits text at spaces, but keeps a number with its unit.
func words(text string) []string {
	var split []string
	for word := range strings.FieldsSeq(text) {
		if n := len(split); n > 0 && units[strings.TrimRight(word, ".,;)")] && unicode.IsDigit(rune(split[n-1][len(split[n-1])-1])) {
			split[n-1] += " " + word
		} else {
			split = append(split, word)
		}
	}
	return split
}

var units = map[string]bool{"ns": true, "µs": true, "ms": true, "s": true, "min": true, "h": true, "B": true, "kB": true, "MB": true, "GB": true}

// clip makes text harmless and no wider than room.
func clip(text string, room int) string { return cells.Truncate(Printable(text), room, "...") }

// clipStart is clip for a path, whose end says most.
func clipStart(text string, room int) string {
	text = Printable(text)
	if over := cells.StringWidth(text) - room; over > 0 {
		return cells.TruncateLeft(text, over+3, "...")
	}
	return text
}

// clipMiddle is clip for a query, whose tables and conditions come after a long list of columns.
func clipMiddle(text string, room int) string {
	if len(text) <= room {
		return Printable(text)
	}
	return Printable(strings.ToValidUTF8(text[:room/3], "") + " ... " + strings.ToValidUTF8(text[len(text)-room*2/3:], ""))
}
