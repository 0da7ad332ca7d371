package config

import (
	"regexp"
	"strings"
)

// channel is the shape of an entry of channels.yml.
type channel struct {
	ID           string   `yaml:"id"`
	Purpose      string   `yaml:"doel" also:"purpose"`
	DefaultAgent string   `yaml:"default_agent,omitempty"`
	Members      []string `yaml:"members,omitempty,flow"`
	Archived     string   `yaml:"archived,omitempty" also:"gearchiveerd"` // a date or a truth value
	Created      string   `yaml:"aangemaakt,omitempty" also:"created"`
}

// groupID matches the group ids that NIP-29 allows, which include UUIDs.
var groupID = regexp.MustCompile(`^[a-z0-9_-]+$`)

func (c *Config) readChannels(f *file) {
	var doc struct {
		Channels map[string]channel `yaml:"channels"`
	}
	f.decode(&doc)
	for _, name := range f.keys["channels"] {
		in, place := doc.Channels[name], at("channels", name)
		archived, isTruth := truths[strings.ToLower(in.Archived)]
		ch := Channel{
			Name:         fold(name, "#"),
			ID:           strings.ToLower(in.ID),
			Purpose:      in.Purpose,
			DefaultAgent: fold(in.DefaultAgent, "@"),
			Archived:     archived || !isTruth && in.Archived != "",
		}
		for _, member := range in.Members {
			ch.Members = append(ch.Members, fold(member, "@"))
		}
		f.checkName(place, ch.Name)
		if _, taken := c.Channel(ch.Name); taken {
			f.fail(place, "#%s is listed twice; keep one", ch.Name)
		}
		if len(ch.ID) > 128 || !groupID.MatchString(ch.ID) {
			f.fail(at(place, "id"), "must be the channel's UUID; for a new channel, `uuidgen` makes one")
		} else if other, taken := c.ChannelByID(ch.ID); taken {
			f.fail(at(place, "id"), "is also the id of #%s; give each channel its own", other.Name)
		}
		c.Channels = append(c.Channels, ch)
	}
}

// chooseEscalation makes sure that refusals always have somewhere to go.
func (c *Config) chooseEscalation(settings, channels *file) {
	isOpen := func(name string) bool {
		ch, ok := c.Channel(name)
		return ok && !ch.Archived
	}
	if c.Escalation != "" {
		if !isOpen(c.Escalation) {
			settings.fail("escalation", "#%s is not an open channel in channels.yml; name one that is", c.Escalation)
		}
		return
	}
	for _, name := range []string{"escalatie", "escalation"} {
		if isOpen(name) {
			c.Escalation = name
			return
		}
	}
	hub := c.Hub()
	ch, ok := find(c.Channels, func(ch Channel) bool { return !ch.Archived && hub != "" && ch.DefaultAgent == hub })
	if !ok {
		ch, ok = find(c.Channels, func(ch Channel) bool { return !ch.Archived })
	}
	if !ok {
		channels.fail("channels", "there is no open channel; add one, such as `general: {id: <a new UUID>}`")
		return
	}
	c.Escalation = ch.Name
	channels.warn("channels", "there is no open #escalatie, so problems go to #%s; "+
		"add that channel, or set `escalation:` in config.yml", ch.Name)
}
