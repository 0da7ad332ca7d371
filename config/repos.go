package config

import (
	"cmp"
	"path/filepath"
	"regexp"
	"strings"
)

var (
	repoName = regexp.MustCompile(`^\.?[A-Za-z0-9_][A-Za-z0-9._-]*$`)
	// As git has it, a colon before the first slash makes an address remote.
	remoteURL = regexp.MustCompile(`^[^/]+:`)
	// These would make git run a program or take an option.
	unsafeURL = regexp.MustCompile(`^(-|[\w+.-]+::)`)
	// These globs can match no source file: they lead to the user's home, above the checkout or into .git,
	// or they use a backslash as a separator.
	outsideSources = regexp.MustCompile(`(?i)^(~|\{)/|(^|[/{,])(\.\.|\.git)($|[/,}])|\\`)
)

func (c *Config) readRepo(f *file, name string, r Repo) Repo {
	place := at("repos", name)
	if len(name) > 100 || !repoName.MatchString(name) {
		f.fail(place, "%q cannot be a repository's name; give the bare name, with no slash or space, "+
			"and put the rest in url", name)
	}
	switch {
	case r.URL == "" && c.GitHub.Owner == "":
		f.fail(place, "has no url; give one, or set github.owner")
	case unsafeURL.MatchString(r.URL):
		f.fail(at(place, "url"), "must be a path, or an https or ssh address")
	}
	r.Name, r.URL = name, c.repoURL(f, name, r.URL)
	readForge(f, place, &r)
	r.Merge = f.keyword(at(place, "merge"), cmp.Or(r.Merge, "approve"), "approve", "proven", "auto", "never")
	r.Road = f.keyword(at(place, "road"), r.Road, "short", "full")
	r.Dispatch = f.keyword(at(place, "dispatch"), r.Dispatch, "ask", "allow")
	checkSetupInputs(f, at(place, "setup_inputs"), r.SetupInputs)
	readCredentials(f, at(place, "setup_credentials"), r.SetupCredentials)
	checkEnv(f, at(place, "env"), r.Env)
	readServices(f, at(place, "services"), r.Services)
	return r
}

// AllowsDispatch reports whether the hub's agent may start a build in r, on a task that it
// worded itself, without the owner's yes. This holds only in a turn that the owner caused.
func (r Repo) AllowsDispatch() bool { return r.Dispatch == "allow" }

func (c *Config) repoURL(f *file, name, url string) string {
	switch {
	case url == "":
		return "https://github.com/" + c.GitHub.Owner + "/" + name + ".git"
	case remoteURL.MatchString(url):
		return url
	}
	return f.path("repos."+name+".url", url)
}

// checkSetupInputs refuses a glob that can never match, because a change to the files that the owner
// meant would go unseen.
func checkSetupInputs(f *file, place string, globs []string) {
	for _, glob := range globs {
		if !filepath.IsLocal(glob) || outsideSources.MatchString(glob) ||
			strings.Count(glob, "{") != strings.Count(glob, "}") {
			f.fail(place, "%q must be a path or a glob inside the repository, such as requirements/*.txt", glob)
		}
	}
}

// readCredentials never quotes an item in a fault, because the owner may have pasted the secret itself.
func readCredentials(f *file, place string, items []string) {
	for i, item := range items {
		switch {
		case strings.HasPrefix(item, "~/") || filepath.IsAbs(item):
			items[i] = f.path(place, item)
		case !variableName.MatchString(item):
			f.fail(place, "item %d must be the name of a variable, such as NPM_TOKEN, or a file, such as ~/.npmrc", i+1)
		}
	}
}

func checkEnv(f *file, place string, env map[string]string) {
	for _, name := range f.keys[place] {
		switch {
		case !variableName.MatchString(name):
			f.fail(at(place, name), "cannot be a variable's name; use letters, digits and underscores")
		case name == "HOME" || name == "TMPDIR":
			f.fail(at(place, name), "is the sandbox's private folder, and cannot be set")
		case strings.ContainsRune(env[name], 0):
			f.fail(at(place, name), "cannot hold a NUL character")
		}
	}
}

func readServices(f *file, place string, services map[string]Service) {
	for i, name := range f.keys[place] {
		service := services[name]
		f.checkName(at(place, name), name)
		if service.Run == "" {
			f.fail(at(place, name), "needs `run`: the command that starts the service")
		}
		if service.Ready == "" {
			f.fail(at(place, name), "needs `ready`: a command that passes once the service can be used")
		}
		if seconds := at(place, name+".ready_seconds"); f.has(seconds) {
			f.checkPositive(seconds, float64(service.ReadySeconds))
		}
		service.Order, service.ReadySeconds = i, cmp.Or(service.ReadySeconds, 60)
		services[name] = service
	}
}
