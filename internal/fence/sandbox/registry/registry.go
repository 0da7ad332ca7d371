// Package registry reads how the user's package tools reach their registries:
// the proxy, certificate and registry settings in the hub's variables and in
// each tool's own file.
//
// Only settings that are named here pass, so a file is never shown as it is: it is written
// anew from the settings that pass. A credential passes only if its variable or its file is
// listed. An address whose credential is not listed passes without the credential, so that
// the tool is refused by that registry, and does not turn to a public registry.
package registry

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

// Settings are what a command is given of the user's settings.
type Settings struct {
	Env      []string          // NAME=value; if a name comes twice, the last value holds
	Files    map[string][]byte // by their path in the command's home
	Cargo    []byte            // config.toml for Cargo's home; never with a credential
	Readable []string          // the certificates and folders of packages that the settings name
	Hidden   []string          // the system's own files that hold a credential
	Secrets  []string          // the credentials in the settings, in each form that a tool may write
	Withheld []string          // the variables and files whose credentials were left out
}

// Read returns the settings for a command with network. listed holds the names of
// variables, and the absolute paths of files, whose credentials may pass.
func Read(ctx context.Context, listed []string) (Settings, error) {
	return (&reader{listed: listed, private: listed}).read(ctx)
}

// ReadWithout returns the settings for a command that gets no credential. Here listed only says
// which variables and files may have a token in the paths of their addresses.
func ReadWithout(ctx context.Context, listed []string) (Settings, error) {
	return (&reader{private: listed}).read(ctx)
}

func (r *reader) read(ctx context.Context) (Settings, error) {
	r.Files = map[string][]byte{}
	r.home, _ = os.UserHomeDir() // a user with no home has only the system's files
	err := errors.Join(
		r.goEnv(), r.npm(), r.yarn(), r.yarnBerry(), r.pip(), r.uv(), r.poetry(), r.cargo(), r.maven(), r.git(ctx),
		r.logins())
	r.variables() // last, because a variable wins over a file
	for _, item := range r.listed {
		if filepath.IsAbs(item) && !slices.Contains(r.known, item) {
			err = errors.Join(err, fmt.Errorf("`setup_credentials` lists %s, which is not a package tool's file of "+
				"this user; docs/sandbox.md names those", item))
		}
	}
	if err != nil {
		return Settings{}, err
	}
	for _, list := range []*[]string{&r.Readable, &r.Hidden, &r.Secrets, &r.Withheld} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	return r.Settings, nil
}

var offlineVariable = regexp.MustCompile(`^(CARGO_REGISTR|UV_|GOTOOLCHAIN=|GIT_CONFIG_NOSYSTEM=)`)

// Offline returns what a command with no network needs of s. Cargo, Maven and uv
// file a package under its registry, and would not find it without that name.
func (s Settings) Offline() Settings {
	s.Env = slices.DeleteFunc(slices.Clone(s.Env), func(v string) bool { return !offlineVariable.MatchString(v) })
	files := map[string][]byte{}
	for _, name := range []string{mavenFile, uvFile} {
		if text, ok := s.Files[name]; ok {
			files[name] = text
		}
	}
	s.Files = files
	return s
}

// A reader gathers the settings of one user.
type reader struct {
	Settings
	listed  []string
	private []string // the variables and files that are known to hold a credential
	home    string
	known   []string // every file that was looked for
}

func (r *reader) setenv(name, value string) { r.Env = append(r.Env, name+"="+value) }
