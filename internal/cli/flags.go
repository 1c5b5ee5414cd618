package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// duration is a positive flag value. A bare number is seconds.
type duration time.Duration

func (d *duration) Type() string { return "duration" }

func (d *duration) String() string {
	if *d == 0 {
		return "0"
	}
	return time.Duration(*d).String()
}

func (d *duration) Set(text string) error {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	parsed, err := time.ParseDuration(text)
	if err != nil || parsed <= 0 {
		return errors.New("give a time such as 30s, 5m or 1h")
	}
	*d = duration(parsed)
	return nil
}

// size is a positive number of bytes.
type size int64

func (s *size) Type() string   { return "size" }
func (s *size) String() string { return strings.ReplaceAll(humanize.Bytes(uint64(*s)), " ", "") }

func (s *size) Set(text string) error {
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes == 0 || bytes > math.MaxInt64 {
		return errors.New("give a size such as 200M or 1G")
	}
	*s = size(bytes)
	return nil
}

// choice is one of a few words.
type choice struct {
	value   string
	options []string
}

func oneOf(options ...string) choice { return choice{options[0], options} }

func (c *choice) Type() string   { return strings.Join(c.options, "|") }
func (c *choice) String() string { return c.value }

func (c *choice) Set(text string) error {
	if !slices.Contains(c.options, text) {
		return fmt.Errorf("give one of %s", strings.Join(c.options, ", "))
	}
	c.value = text
	return nil
}

// pids collects process ids, from a repeated flag or a list such as pidof prints.
type pids []int

func (p *pids) Type() string   { return "pid" }
func (p *pids) String() string { return "" }

func (p *pids) Set(text string) error {
	words := strings.Fields(strings.ReplaceAll(text, ",", " "))
	if len(words) == 0 {
		return errors.New("give a process id")
	}
	for _, word := range words {
		pid, err := strconv.ParseInt(word, 10, 32)
		if err != nil || pid <= 0 {
			return errors.New("give a process id")
		}
		if !slices.Contains(*p, int(pid)) {
			*p = append(*p, int(pid))
		}
	}
	return nil
}
