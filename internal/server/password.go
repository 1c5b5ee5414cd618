package server

import (
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/sqltime/sqltime/internal/command"
)

// homeFile returns the path of a file in the home of whoever ran us, through sudo or not; or "" if there is none.
func homeFile(name string) string {
	home, invoker := os.Getenv("HOME"), command.Invoker()
	if invoker != nil {
		home = os.Getenv("SUDO_HOME")
		if account, err := user.LookupId(strconv.Itoa(invoker.UID)); err == nil {
			home = account.HomeDir
		}
	}
	path := filepath.Join(home, name)
	info, err := os.Stat(path)
	if home == "" || err != nil || !info.Mode().IsRegular() {
		return ""
	}
	// We read as root, so a link to someone else's file must not be followed.
	if invoker != nil && int(info.Sys().(*syscall.Stat_t).Uid) != invoker.UID {
		return ""
	}
	return path
}

// clientOptions returns the [client] group of ~/.my.cnf.
func clientOptions() map[string]string {
	text, _ := os.ReadFile(homeFile(".my.cnf")) // without it, the server's refusal says what is missing
	return parseClientOptions(string(text))
}

func parseClientOptions(text string) map[string]string {
	options, inClient := map[string]string{}, false
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if group, ok := strings.CutPrefix(line, "["); ok {
			group, _, _ = strings.Cut(group, "]")
			inClient = strings.EqualFold(strings.TrimSpace(group), "client")
		} else if name, value, ok := strings.Cut(line, "="); ok && inClient {
			options[strings.TrimSpace(name)] = optionValue(strings.TrimSpace(value))
		}
	}
	return options
}

var optionEscapes = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\'`, `'`, `\s`, " ", `\t`, "\t", `\n`, "\n", `\r`, "\r", `\b`, "\b")

// optionValue removes a value's quotes, or the comment after it.
func optionValue(text string) string {
	if text != "" && (text[0] == '"' || text[0] == '\'') {
		for i := 1; i < len(text); i++ {
			switch text[i] {
			case '\\':
				i++
			case text[0]:
				return optionEscapes.Replace(text[1:i])
			}
		}
	}
	text, _, _ = strings.Cut(text, "#")
	return optionEscapes.Replace(strings.TrimSpace(text))
}
