package registry

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

const gitLogins = ".git-credentials"

// gitKey matches the settings of git that pass. A command has no SSH key, so a rule that
// rewrites an address to an SSH address does not pass.
var gitKey = oneOf(`http\.(.+\.)?(proxy|sslCAInfo|sslCAPath|sslVerify|sslCert|sslKey|extraHeader)
	url\.https?://.+\.insteadOf`)

// git reads git's settings, for the tools that fetch a dependency from a repository.
func (r *reader) git(ctx context.Context) error {
	const system = "/etc/gitconfig"
	files := []string{system, r.inConfig("git/config"), cmp.Or(os.Getenv("GIT_CONFIG_GLOBAL"), r.inHome(".gitconfig"))}
	err := r.each(files, func(file, _ string) error {
		list, err := exec.CommandContext(ctx, "git", "-C", "/", "config", "-f", file, "--includes", "-lz").Output()
		for entry := range strings.SplitSeq(string(list), "\x00") {
			if key, value, _ := strings.Cut(entry, "\n"); gitKey.MatchString(key) {
				r.passToGit(file, key, value)
			}
		}
		return err
	})
	if slices.Contains(r.Hidden, system) {
		r.setenv("GIT_CONFIG_NOSYSTEM", "1") // or git fails on the file that it cannot read
	}
	return cmp.Or(ctx.Err(), err)
}

// passToGit admits the address in a key too, which is where insteadOf has its token.
func (r *reader) passToGit(source, key, value string) {
	section, rest, _ := strings.Cut(key, ".")
	dot := strings.LastIndexByte(rest, '.')
	if dot >= 0 {
		address, ok := r.admit(source, "url", rest[:dot])
		if !ok {
			return
		}
		section += fmt.Sprintf(" %q", address)
	}
	if admitted, ok := r.admit(source, key, value); ok {
		r.Files[".gitconfig"] = fmt.Appendf(r.Files[".gitconfig"], "[%s]\n%s = %q\n", section, rest[dot+1:], admitted)
	}
}

// logins passes the files that hold nothing but credentials. They are opened only when listed.
func (r *reader) logins() error {
	for _, name := range []string{".netrc", gitLogins} {
		file := r.inHome(name)
		if !slices.Contains(r.listed, file) {
			if _, err := os.Stat(file); err == nil {
				r.Withheld = append(r.Withheld, file)
			}
			continue
		}
		err := r.each([]string{file}, func(_, text string) error {
			r.Files[name] = []byte(text)
			words := strings.Fields(text)
			for i, word := range words {
				if name == gitLogins {
					r.Secrets = append(r.Secrets, secretsOf(word)...)
				} else if i > 0 && words[i-1] == "password" {
					r.Secrets = append(r.Secrets, forms(unquoted(word))...)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if r.Files[gitLogins] != nil {
		r.Files[".gitconfig"] = append(r.Files[".gitconfig"], "[credential]\nhelper = store\n"...)
	}
	return nil
}
