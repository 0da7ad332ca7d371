package config

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
)

const (
	settingsFile   = "config.yml"
	identitiesFile = "identities.yml"
	channelsFile   = "channels.yml"
	sessionsFile   = "sessions.yml"
)

// Load reads the home folder dir. Its error holds every fault that it found,
// one a line, each with its file and line.
func Load(dir string) (*Config, error) {
	return load(dir, nil)
}

// Salvage returns what can be read of a home that may not load, provided that
// the files which say where the hub is, who is in it and where they talk still
// parse. The result is unchecked: use it to reach a hub, never to run a hub.
func Salvage(dir string) (*Config, bool) {
	c, files, err := read(dir, nil)
	unparsed := func(f *file) bool { return !f.parsed() && f.name != sessionsFile }
	return c, err == nil && !slices.ContainsFunc(files, unparsed)
}

// load reads the home folder, but takes a file's text from drafts if it is there, so
// that an edit can be checked before it is written.
func load(dir string, drafts map[string]string) (*Config, error) {
	c, files, err := read(dir, drafts)
	if err != nil {
		return nil, err
	}
	var faults []error
	for _, f := range files {
		faults = append(faults, f.err())
		c.Warnings = append(c.Warnings, f.warnings...)
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	return c, nil
}

// read goes on after a fault, and records each fault in the file that has it.
func read(dir string, drafts map[string]string) (*Config, []*file, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, nil, err
	}
	open := func(name string) *file {
		f := newFile(dir, name)
		text, ok := drafts[name]
		if !ok {
			text = f.read()
		}
		f.parse(text)
		return f
	}
	settings, identities := open(settingsFile), open(identitiesFile)
	channels, sessions := open(channelsFile), open(sessionsFile)

	c := &Config{Dir: dir}
	c.readSettings(settings)
	c.readIdentities(identities)
	c.readChannels(channels)
	// References into a file are checked only if that file parses, or each would be a false fault.
	if settings.parsed() && identities.parsed() {
		c.chooseOwner(settings, identities)
	}
	if settings.parsed() && channels.parsed() {
		c.chooseEscalation(settings, channels)
		c.checkSchedules(settings)
		c.checkRepoChannels(settings)
	}
	c.readSessions(sessions)
	return c, []*file{settings, identities, channels, sessions}, nil
}

// Identity returns the identity with this handle, in any letter case.
func (c *Config) Identity(handle string) (Identity, bool) {
	handle = fold(handle, "@")
	return find(c.Identities, func(id Identity) bool { return id.Handle == handle })
}

// Author returns the identity that has this public key, active or not.
func (c *Config) Author(pubkeyHex string) (Identity, bool) {
	return find(c.Identities, func(id Identity) bool { return slices.Contains(id.Keys, pubkeyHex) })
}

// Hub returns the handle of the active meta-agent, or "" if there is none.
func (c *Config) Hub() string { return c.firstActive(Hub) }

// Orchestrator returns the handle of the identity that owns the channels.
func (c *Config) Orchestrator() string { return c.firstActive(Orchestrator) }

// Channel returns the channel with this name, archived or not. Letter case and
// a leading # do not matter.
func (c *Config) Channel(name string) (Channel, bool) {
	name = fold(name, "#")
	return find(c.Channels, func(ch Channel) bool { return ch.Name == name })
}

// ChannelByID returns the channel with this id, archived or not.
func (c *Config) ChannelByID(id string) (Channel, bool) {
	return find(c.Channels, func(ch Channel) bool { return ch.ID == id })
}

func (c *Config) firstActive(role Role) string {
	id, _ := find(c.Identities, func(id Identity) bool { return id.Active && id.Role == role })
	return id.Handle
}

func find[T any](list []T, match func(T) bool) (found T, ok bool) {
	if i := slices.IndexFunc(list, match); i >= 0 {
		return list[i], true
	}
	return found, false
}

// fold returns the one spelling of a name that people write in any letter case,
// with or without its sigil.
func fold(name, sigil string) string {
	return strings.ToLower(strings.TrimPrefix(strings.TrimSpace(name), sigil))
}
