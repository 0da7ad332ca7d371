package registry

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// each calls parse with the text of each of the files that the user's tool would read.
// A fault is told without the parser's words, which may quote a credential.
func (r *reader) each(files []string, parse func(file, text string) error) error {
	for _, file := range files {
		if !filepath.IsAbs(file) {
			continue
		}
		r.known = append(r.known, file)
		data, err := os.ReadFile(file)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOTDIR) ||
			errors.Is(err, syscall.EISDIR) {
			continue
		} else if err != nil {
			return fmt.Errorf("read a package tool's settings: %w", err)
		}
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
		if err != nil || strings.TrimSpace(string(data)) != "" && parse(file, string(data)) != nil {
			return fmt.Errorf("%s does not parse, so the registries that it names are unknown; mend or remove it", file)
		}
	}
	return nil
}

// A pair is one setting of a file that has one setting on each line.
type pair struct{ section, key, value string }

// pairs reads the lines of an INI file, whose keys end at one of the separators.
// With folded, an indented line continues the value above it.
func pairs(text, separators string, folded bool) []pair {
	var all []pair
	section, depth := "", -1
	for raw := range strings.Lines(text) {
		line, indent := strings.TrimSpace(raw), len(raw)-len(strings.TrimLeft(raw, " \t"))
		switch end := strings.IndexAny(line, separators); {
		case line == "" || line[0] == '#' || line[0] == ';':
		case folded && depth >= 0 && indent > depth:
			all[len(all)-1].value = strings.TrimSpace(all[len(all)-1].value + " " + line)
		case line[0] == '[':
			section, depth = strings.Trim(line, "[] "), -1
		case end > 0:
			all, depth = append(all, pair{section, unquoted(line[:end]), unquoted(line[end+1:])}), indent
		}
	}
	return all
}

func unquoted(text string) string {
	text = strings.TrimSpace(text)
	if plain, err := strconv.Unquote(text); err == nil {
		return plain
	}
	return strings.Trim(text, `"'`)
}

func (r *reader) goEnv() error {
	return r.each([]string{cmp.Or(os.Getenv("GOENV"), inSystemConfig("go/env"))}, func(file, text string) error {
		for _, p := range pairs(text, "=", false) {
			r.passVariable(file, p.key, p.value)
		}
		return nil
	})
}

func (r *reader) pip() error {
	files := []string{
		"/etc/xdg/pip/pip.conf", "/etc/pip.conf", r.inHome(".pip/pip.conf"), inSystemConfig("pip/pip.conf"),
		r.inConfig("pip/pip.conf"), os.Getenv("PIP_CONFIG_FILE"),
	}
	return r.each(files, func(file, text string) error {
		for _, section := range []string{"global", "install"} {
			for _, p := range pairs(text, "=:", true) {
				if p.section == section {
					r.passVariable(file, variableName("pip", p.key), p.value)
				}
			}
		}
		return nil
	})
}

// npmKey matches the settings of npm, pnpm and Yarn 1 that pass, also for one scope or one registry.
var npmKey = oneOf(`(.*:)?(registry|_auth|_authToken|_password|username|always-auth|certfile|keyfile|cert|key|cafile)
	(https?-|no-?)?proxy ca(\[\])? strict-ssl nodedir disturl replace-registry-host omit-lockfile-registry-resolved`)

func (r *reader) npm() error {
	files := []string{"/etc/npmrc"}
	if node, err := exec.LookPath("node"); err == nil {
		files = append(files, filepath.Join(node, "../../etc/npmrc"))
	}
	own := cmp.Or(os.Getenv("NPM_CONFIG_USERCONFIG"), os.Getenv("npm_config_userconfig"), r.inHome(".npmrc"))
	return r.each(append(files, r.inConfig("pnpm/rc"), r.inConfig("pnpm/auth.ini"), own), func(file, text string) error {
		r.copyPairs(file, pairs(text, "=", false), ".npmrc", "%s=%q\n")
		return nil
	})
}

func (r *reader) yarn() error {
	return r.each([]string{r.inHome(".yarnrc")}, func(file, text string) error {
		r.copyPairs(file, pairs(text, " \t", false), ".yarnrc", "%q %q\n")
		return nil
	})
}

// copyPairs adds the npm settings that pass to a file in the command's home.
func (r *reader) copyPairs(source string, all []pair, target, format string) {
	for _, p := range all {
		if !npmKey.MatchString(p.key) {
			continue
		}
		if value, ok := r.admit(source, p.key, p.value); ok {
			line := fmt.Sprintf(format, p.key, value)
			r.Files[target] = append(r.Files[target], bareTruths.Replace(line)...)
		}
	}
}

// bareTruths unquotes true and false, which in quotes are text.
var bareTruths = strings.NewReplacer(`"true"`, "true", `"false"`, "false")
