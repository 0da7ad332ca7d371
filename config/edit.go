package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"github.com/nbd-wtf/go-nostr/nip19"
	"gopkg.in/yaml.v3"
)

// AddRepo lists a repository in config.yml. It does nothing if that name is
// already listed with the same URL.
func AddRepo(dir string, repo Repo) error {
	return edit(dir, func(c *Config) error {
		f := newFile(c.Dir, settingsFile)
		for name, listed := range c.Repos {
			switch {
			case !strings.EqualFold(name, repo.Name):
			case sameRepo(listed.URL, c.repoURL(f, name, repo.URL)):
				return nil
			default:
				return fmt.Errorf("the name %q is taken by another repository; "+
					"list this one by hand, under another name, in config.yml", name)
			}
		}
		return f.add("repos", repo.Name, repo)
	})
}

// SetCommands writes the Setup, SetupInputs and Test of a listed repository to
// config.yml: all of them, or none.
func SetCommands(dir string, repo Repo) error {
	return edit(dir, func(c *Config) error {
		listed, ok := c.Repos[repo.Name]
		if !ok || listed.URL != repo.URL {
			return fmt.Errorf("config.yml no longer lists %s as %s, so nothing was changed", repo.URL, repo.Name)
		}
		inputs := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
		for _, input := range repo.SetupInputs {
			inputs.Content = append(inputs.Content, scalar(input))
		}
		var changed []*yaml.Node // keys and values; each new key goes to the top of the entry
		if listed.Test != repo.Test {
			changed = append(changed, scalar("test"), scalar(repo.Test))
		}
		if !slices.Equal(listed.SetupInputs, repo.SetupInputs) {
			changed = append(changed, scalar("setup_inputs"), inputs)
		}
		if listed.Setup != repo.Setup {
			changed = append(changed, scalar("setup"), scalar(repo.Setup))
		}
		return newFile(c.Dir, settingsFile).setKeys("repos", repo.Name, changed)
	})
}

func sameRepo(a, b string) bool {
	if remoteURL.MatchString(a) {
		// On a disk, shop and shop.git are two folders.
		bare := func(url string) string { return strings.TrimSuffix(strings.TrimSuffix(url, "/"), ".git") }
		return bare(a) == bare(b)
	}
	return a == b
}

// AddIdentity adds an entry to identities.yml. It does nothing if that handle
// is already there with the same keys, whatever its role and status are now.
func AddIdentity(dir string, id Identity) error {
	if len(id.Keys) == 0 {
		return fmt.Errorf("cannot add %q to identities.yml without a public key", id.Handle)
	}
	in := identity{
		Role:    string(id.Role),
		Status:  "inactief",
		Hex:     id.Keys[0],
		Devices: id.Keys[1:],
		AuthTag: id.AuthTag,
		Created: time.Now().Format(time.DateOnly),
	}
	if id.Active {
		in.Status = "actief"
	}
	in.Npub, _ = nip19.EncodePublicKey(in.Hex) // a bad key is reported when the draft is loaded
	return edit(dir, func(c *Config) error {
		switch listed, taken := c.Identity(id.Handle); {
		case !taken:
			return newFile(c.Dir, identitiesFile).add("identities", id.Handle, in)
		case slices.Equal(listed.Keys, id.Keys):
			return nil
		default:
			return fmt.Errorf("the handle %q is taken in identities.yml, with another key; choose another handle", listed.Handle)
		}
	})
}

// RetireIdentity takes all rights from a handle in identities.yml. Its entry stays.
func RetireIdentity(dir, handle string) error {
	return edit(dir, func(c *Config) error {
		if id, listed := c.Identity(handle); listed && !id.Active {
			return nil
		}
		return newFile(c.Dir, identitiesFile).set("identities", handle, "inactief", "status")
	})
}

// AddChannel adds an open channel to channels.yml. It does nothing if that name
// is already there with the same id.
func AddChannel(dir string, ch Channel) error {
	return edit(dir, func(c *Config) error {
		switch listed, taken := c.Channel(ch.Name); {
		case !taken:
			return newFile(c.Dir, channelsFile).add("channels", ch.Name, channel{
				ID: ch.ID, Purpose: ch.Purpose, DefaultAgent: ch.DefaultAgent, Members: ch.Members,
				Created: time.Now().Format(time.DateOnly),
			})
		case listed.ID == ch.ID:
			return nil
		default:
			return fmt.Errorf("#%s is taken in channels.yml; choose another name", listed.Name)
		}
	})
}

// ArchiveChannel marks a channel in channels.yml as closed on day. It leaves a closed channel alone.
func ArchiveChannel(dir, name string, day time.Time) error {
	return edit(dir, func(c *Config) error {
		if listed, _ := c.Channel(name); listed.Archived {
			return nil
		}
		return newFile(c.Dir, channelsFile).set("channels", name, day.Format(time.DateOnly), "archived", "gearchiveerd")
	})
}

// PassDefault makes heir the default_agent of a channel, provided that the default_agent is still from.
func PassDefault(dir, name, from, heir string) error {
	return edit(dir, func(c *Config) error {
		if listed, _ := c.Channel(name); listed.DefaultAgent != from {
			return nil
		}
		return newFile(c.Dir, channelsFile).set("channels", name, heir, "default_agent")
	})
}

// SetDatabase adds `database` to config.yml, unless the file already names a database.
func SetDatabase(dir, address string) error {
	return edit(dir, func(c *Config) error {
		if c.Database != "" {
			return nil
		}
		f := newFile(c.Dir, settingsFile)
		return f.rewrite(func(text string) (string, error) { return f.withSetting(text, "database", address) })
	})
}

// edit loads the files and runs change on them, under a lock that keeps other edits out.
func edit(dir string, change func(*Config) error) error {
	lock := flock.New(filepath.Join(dir, ".edit.lock"))
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("cannot lock the home folder for an edit: %w", err)
	}
	defer lock.Close()
	c, err := Load(dir)
	if err != nil {
		return fmt.Errorf("nothing was changed; fix this first: %w", err)
	}
	return change(c)
}

// add writes the file with one more entry in the map called section.
func (f *file) add(section, name string, value any) error {
	var node yaml.Node
	if err := node.Encode(value); err != nil {
		return err
	}
	return f.rewrite(func(text string) (string, error) { return f.withEntry(text, section, name, &node) })
}

// set writes the file with a one-word value for a key of one entry in section.
// If the entry does not have the key yet, the key gets the first of spellings.
func (f *file) set(section, name, word string, spellings ...string) error {
	return f.rewrite(func(text string) (string, error) {
		node, err := f.entryOf(section, name)
		if err != nil {
			return "", err
		}
		return f.withKey(text, node, &yaml.Node{Kind: yaml.ScalarNode, Value: word}, spellings...)
	})
}

// setKeys writes the file with new values for one entry in section. In pairs, keys and values
// alternate. It refuses an entry with an anchor, which other entries may share.
func (f *file) setKeys(section, name string, pairs []*yaml.Node) error {
	return f.rewrite(func(text string) (string, error) {
		for pair := range slices.Chunk(pairs, 2) {
			f := newFile(f.dir, f.name) // the last change has moved the lines
			f.parse(text)
			node, err := f.entryOf(section, name)
			if err != nil {
				return "", err
			}
			if node.Anchor != "" {
				return "", f.shared(node)
			}
			text, err = f.withKey(text, node, pair[1], pair[0].Value)
			if err != nil {
				return "", err
			}
		}
		return text, nil
	})
}

// rewrite applies change to the file's text, and saves the result if it loads. The text
// that change sees has Unix line ends, and the saved file keeps the line ends it had.
func (f *file) rewrite(change func(text string) (string, error)) error {
	text := f.read()
	f.parse(text)
	if !f.parsed() {
		return f.err()
	}
	draft, err := change(strings.ReplaceAll(text, "\r\n", "\n"))
	if err != nil {
		return err
	}
	if strings.Contains(text, "\r\n") {
		draft = strings.ReplaceAll(draft, "\n", "\r\n")
	}
	if len(draft) > maxFileBytes {
		return fmt.Errorf("nothing was changed: %s would pass its limit of 1 MiB; remove entries that are not used", f.name)
	}
	if _, err := load(f.dir, map[string]string{f.name: draft}); err != nil {
		return fmt.Errorf("nothing was changed, because the result would not load: %w", err)
	}
	return replace(filepath.Join(f.dir, f.name), draft)
}

// replace swaps in new content durably. It keeps the file's mode, and a link
// stays a link.
func replace(path, text string) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := renameio.WriteFile(path, []byte(text), 0o600, renameio.WithTempDir(filepath.Dir(path))); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}
