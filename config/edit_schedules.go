package config

import (
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

func (s Schedule) entry() schedule {
	return schedule{Cron: s.Cron, Timezone: s.Timezone, Channel: s.Channel, Command: s.Command}
}

// Schedule returns the schedule with a name, which is in lower case.
func (c *Config) Schedule(name string) (Schedule, bool) {
	return find(c.Schedules, func(s Schedule) bool { return s.Name == name })
}

// CheckSchedule returns s as loading it from config.yml would, or its faults. It reads no
// file, and does not check whether the channel exists.
func CheckSchedule(s Schedule) (Schedule, error) {
	f := newFile("", settingsFile)
	s = readSchedule(f, s.Name, s.entry())
	return s, f.err()
}

// AddSchedule adds a schedule to config.yml. It does nothing if the same schedule is already there.
func AddSchedule(dir string, s Schedule) error {
	return edit(dir, func(c *Config) error {
		switch listed, taken := c.Schedule(s.Name); {
		case !taken:
			return newFile(c.Dir, settingsFile).add("schedules", s.Name, s.entry())
		case listed.entry() == s.entry():
			return nil
		default:
			return fmt.Errorf("config.yml has another schedule named %s; remove it, or choose another name", s.Name)
		}
	})
}

// RemoveSchedule takes a schedule out of config.yml, if it is there.
func RemoveSchedule(dir, name string) error {
	return edit(dir, func(c *Config) error {
		if _, listed := c.Schedule(name); !listed {
			return nil
		}
		f := newFile(c.Dir, settingsFile)
		return f.rewrite(func(text string) (string, error) { return f.withoutEntry(text, "schedules", name) })
	})
}

// withoutEntry returns the file's text with an entry taken out of section.
func (f *file) withoutEntry(text, section, name string) (string, error) {
	named := func(name string) func(entry) bool {
		return func(e entry) bool { return strings.EqualFold(e.key.Value, name) }
	}
	top, _ := find(f.entries(f.root(), ""), named(section))
	entries := resolve(top.value)
	e, _ := find(f.entries(entries, ""), named(name))
	i := slices.Index(entries.Content, e.key)
	if i < 0 || e.value.Anchor != "" {
		return "", f.shared(e.value)
	}
	entries.Content = slices.Delete(entries.Content, i, i+2)
	if len(entries.Content) == 0 {
		*entries = yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	}

	// The entry ends with the last line that is indented further than its key.
	lines := slices.Collect(strings.Lines(text))
	end := e.key.Line
	for n := end; n < len(lines); n++ {
		if strings.TrimSpace(lines[n]) == "" {
			continue
		}
		if !strings.HasPrefix(lines[n], strings.Repeat(" ", e.key.Column)) {
			break
		}
		end = n + 1
	}
	return f.print(strings.Join(slices.Delete(lines, e.key.Line-1, end), ""))
}
