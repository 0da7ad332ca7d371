package config

import (
	"encoding/hex"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/nbd-wtf/go-nostr/nip19"
)

// identity is the shape of an entry of identities.yml.
type identity struct {
	Role    string   `yaml:"rol" also:"role"`
	Status  string   `yaml:"status"`
	Hex     string   `yaml:"pubkey_hex,omitempty"`
	Npub    string   `yaml:"npub,omitempty"`
	Devices []string `yaml:"devices,omitempty"`
	AuthTag []string `yaml:"auth_tag,omitempty"`
	Former  bool     `yaml:"former_owner,omitempty"`
	Created string   `yaml:"aangemaakt,omitempty" also:"created"`
}

var (
	roles = map[string]Role{
		"mens": Person, "human": Person,
		"orchestrator": Orchestrator,
		"meta-agent":   Hub,
		"chat-agent":   ChatAgent,
		"sessie":       Program, "session": Program,
	}
	statuses = map[string]bool{
		"actief": true, "active": true,
		"inactief": false, "inactive": false, "retired": false,
		"ingetrokken": false, "revoked": false,
	}
)

func (c *Config) readIdentities(f *file) {
	var doc struct {
		Identities map[string]identity `yaml:"identities"`
	}
	f.decode(&doc)
	for _, name := range f.keys["identities"] {
		place := at("identities", name)
		id := readIdentity(f, place, doc.Identities[name])
		id.Handle = strings.ToLower(name)
		f.checkName(place, id.Handle)
		for _, key := range id.Keys {
			if other, taken := c.Author(key); taken {
				f.fail(place, "has the same key as %s; a key belongs to one handle", other.Handle)
			}
		}
		if id.Active && (id.Role == Hub || id.Role == Orchestrator) && c.firstActive(id.Role) != "" {
			f.fail(place, "is a second active %s, beside %s; change the rol or status of one", id.Role, c.firstActive(id.Role))
		}
		c.Identities = append(c.Identities, id)
	}
	if c.Orchestrator() == "" {
		f.fail("identities", "there is no active orchestrator; one entry needs `rol: orchestrator` and `status: active`")
	}
}

// WithRevocations returns a copy of c without the rights that identities.yml has taken
// away since c was loaded. It is for use while the home does not load. It grants nothing,
// and spares the orchestrator, without whom the hub cannot say what is wrong.
func (c *Config) WithRevocations() *Config {
	f, now := newFile(c.Dir, identitiesFile), &Config{}
	f.parse(f.read())
	now.readIdentities(f)

	next := *c
	next.Identities = slices.Clone(c.Identities)
	for i, was := range c.Identities {
		id := &next.Identities[i]
		is, listed := now.Identity(was.Handle)
		kept := slices.DeleteFunc(slices.Clone(was.Keys), func(key string) bool { return !slices.Contains(is.Keys, key) })
		switch {
		case was.Role == Orchestrator:
		case listed && !is.Active:
			id.Active = false
		case f.err() != nil: // a key that is missing from a faulty file may be a typo
		case len(kept) == 0:
			id.Active = false
		default:
			id.Keys = kept
		}
	}
	return &next
}

func readIdentity(f *file, place string, in identity) Identity {
	role, knownRole := roles[strings.ToLower(in.Role)]
	if !knownRole {
		f.warn(at(place, "rol"), "%q is not a known rol, so this key has no rights; "+
			"use human, orchestrator, meta-agent, chat-agent or session", in.Role)
	}
	active, knownStatus := statuses[strings.ToLower(in.Status)]
	if !knownStatus {
		f.warn(at(place, "status"), "%q is not a known status, so this key has no rights; "+
			"use active, retired or revoked", in.Status)
	}
	id := Identity{Role: role, Active: active && knownRole, FormerOwner: in.Former}
	id.AuthTag = readAuthTag(f, at(place, "auth_tag"), in.AuthTag)

	fromHex, fromNpub := publicKey(f, at(place, "pubkey_hex"), in.Hex), publicKey(f, at(place, "npub"), in.Npub)
	switch {
	case in.Hex == "" && in.Npub == "":
		f.fail(place, "has no key; give npub or pubkey_hex")
	case fromHex != "" && fromNpub != "" && fromHex != fromNpub:
		f.fail(at(place, "npub"), "is not the same key as pubkey_hex; remove the wrong one")
	case fromHex != "":
		id.Keys = []string{fromHex}
	case fromNpub != "":
		id.Keys = []string{fromNpub}
	}

	if len(in.Devices) > 0 && role != Person {
		f.warn(at(place, "devices"), "ignored, because only a person has devices; remove it")
		return id
	}
	for i, device := range in.Devices {
		if key := publicKey(f, at(place, "devices."+strconv.Itoa(i+1)), device); key != "" {
			id.Keys = append(id.Keys, key)
		}
	}
	return id
}

// publicKey returns a key in lower-case hex, or "" if there is none. A fault
// never repeats the text, which may be a secret key.
func publicKey(f *file, place, text string) string {
	text = strings.TrimPrefix(strings.ToLower(text), "nostr:")
	switch {
	case text == "":
		return ""
	case strings.HasPrefix(text, "nsec1"):
		f.fail(place, "is a secret key (nsec); put the public key (npub) here, "+
			"and replace the secret if this file was shared")
		return ""
	case strings.HasPrefix(text, "npub1"):
		if _, value, err := nip19.Decode(text); err == nil {
			text, _ = value.(string)
		}
	}
	if raw, err := hex.DecodeString(text); err != nil || len(raw) != 32 {
		f.fail(place, "is not a public key; copy the whole npub, or all 64 hex digits")
		return ""
	}
	return text
}

// readAuthTag takes the tag as a list, or as the JSON text that clients issue.
func readAuthTag(f *file, place string, tag []string) []string {
	if len(tag) == 0 || len(tag) == 1 && tag[0] == "" {
		return nil
	}
	var quoted []string
	if len(tag) == 1 && json.Unmarshal([]byte(tag[0]), &quoted) == nil {
		tag = quoted
	}
	if len(tag) != 4 || tag[0] != "auth" {
		f.fail(place, `must be the whole NIP-OA tag: ["auth", owner's key, conditions, signature]`)
	}
	return tag
}

func (c *Config) chooseOwner(settings, identities *file) {
	if c.Owner != "" {
		switch id, listed := c.Identity(c.Owner); {
		case !listed:
			settings.fail("owner", "%q is not an active person in identities.yml; name one that is", c.Owner)
		case !id.Active || id.Role != Person:
			identities.fail(at("identities", c.Owner), "is not an active person, and config.yml makes it the owner; "+
				"give it `rol: human` and `status: active`, or name another")
		}
		return
	}
	var people []string
	for _, id := range c.Identities {
		if id.Active && id.Role == Person {
			people = append(people, id.Handle)
		}
	}
	switch len(people) {
	case 0:
		identities.fail("identities", "there is no owner; one entry needs `rol: human` and `status: active`")
	case 1:
		c.Owner = people[0]
	default:
		identities.fail("identities", "the owner could be any of %s; say which with `owner: <handle>` in config.yml",
			strings.Join(people, ", "))
	}
}
