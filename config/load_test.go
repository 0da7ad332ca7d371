package config_test

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr/nip19"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

type files = testenv.Files

// key returns a public key that YAML would take for a number.
func key(digit string) string { return strings.Repeat(digit, 64) }

func npub(digit string) string {
	text, _ := nip19.EncodePublicKey(key(digit))
	return text
}

var (
	identities = "identities:\n" +
		"  owner: {rol: mens, status: actief, pubkey_hex: " + key("1") + ", aangemaakt: 2026-08-27}\n" +
		"  orchestrator: {rol: orchestrator, status: actief, npub: " + npub("2") + "}\n" +
		"  odin: {rol: meta-agent, status: actief, pubkey_hex: " + key("3") + ", npub: " + npub("3") + "}\n"
	channels = "channels:\n  general: {id: aa, doel: the hub, default_agent: odin}\n  escalatie: {id: bb}\n"
)

func newHome(t *testing.T, changes files) string {
	t.Helper()
	dir, all := t.TempDir(), files{"identities.yml": identities, "channels.yml": channels}
	maps.Copy(all, changes)
	testenv.Write(t, dir, all)
	return dir
}

func load(t *testing.T, dir string) *config.Config {
	t.Helper()
	c, err := config.Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestDefaults(t *testing.T) {
	for _, text := range []string{"", "# only a comment\n", "---\n", "repos:\nlimits: ~\nproviders:\ngithub: {}\n---\n"} {
		dir := newHome(t, files{"config.yml": text})
		equal(t, load(t, dir), &config.Config{
			Dir: dir, Owner: "owner", Listen: "127.0.0.1:7447", Handbook: filepath.Join(dir, "handbook"),
			Escalation: "escalatie", Sandbox: "auto", MaxSessions: 2,
			GitHub: config.GitHub{APIURL: "https://api.github.com/", TokenEnv: "GITHUB_TOKEN"},
			Repos:  map[string]config.Repo{}, Types: map[string]config.SessionType{},
			Limits: config.Limits{
				TurnSeconds: 180, SilenceSeconds: 300, ConcurrentTurns: 8, TurnsPerMinute: 120,
				MessageBytes: 65536, ParallelTodos: 4,
				ApprovalSeconds: 86400, QuestionSeconds: 1800, USDPerDay: 25, USDPerSession: 10,
				TokensPerDay: 5e6, TokensPerSession: 2e6,
				BuildsPerDay: 10, AttemptsPerChange: 3, RolesPerDay: 5, ChecksSeconds: 3600, ProofSeconds: 600,
				CommandDiskGB: 10, CommandMemoryGB: 8, CommandProcesses: 2048,
			},
			Retention: config.Retention{TranscriptDays: 90, WorktreeDays: 7, CacheDays: 14, CacheGB: 10},
			Identities: []config.Identity{
				{Handle: "owner", Role: config.Person, Active: true, Keys: []string{key("1")}},
				{Handle: "orchestrator", Role: config.Orchestrator, Active: true, Keys: []string{key("2")}},
				{Handle: "odin", Role: config.Hub, Active: true, Keys: []string{key("3")}},
			},
			Channels: []config.Channel{{Name: "general", ID: "aa", Purpose: "the hub", DefaultAgent: "odin"},
				{Name: "escalatie", ID: "bb"}},
		})
	}
}

func TestSettings(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	dir := newHome(t, files{"config.yml": "\ufeff" + strings.ReplaceAll(`
x-go: &go {test: go test ./..., forge: git}
handbook: book
escalation: "#General"
github: {owner: acme, api_url: "https://git.example/api/v3"}
providers:
  - {kind: claude-code}
  - {name: api, kind: Anthropic, prices: {m-4.5: {input: 3, output: 1.5}}}
  - {kind: openai, base_url: "http://127.0.0.1:1/v1", models: {sonnet: 4.10}}
repos:
  book:
  Shop: {<<: *go, url: ~/shop, forge: GitHub, network: yes}
  near: {url: ../near}
  far: {url: "git@git.example:acme/far.git"}
limits: {usd_per_day: 25, turn_seconds: "090", tokens_per_day: 1_000}
`, "\n", "\r\n")})
	c := load(t, dir)
	equal(t, []string{c.Handbook, c.Escalation, c.GitHub.APIURL},
		[]string{"book", "general", "https://git.example/api/v3/"})
	equal(t, c.Providers, []config.Provider{
		{Name: "claude-code", Kind: config.ClaudeCode, Command: "claude"},
		{Name: "api", Kind: config.Anthropic, APIKeyEnv: "ANTHROPIC_API_KEY",
			Prices: map[string]config.Price{"m-4.5": {Input: 3, Output: 1.5}}},
		{Name: "openai", Kind: config.OpenAI, APIKeyEnv: "OPENAI_API_KEY", BaseURL: "http://127.0.0.1:1/v1",
			Models: map[string]string{"sonnet": "4.10"}},
	})
	equal(t, c.Repos, map[string]config.Repo{
		"book": {Name: "book", URL: "https://github.com/acme/book.git", Merge: "approve"},
		"Shop": {Name: "Shop", URL: "/home/me/shop", Forge: "github", Test: "go test ./...", Network: true, Merge: "approve"},
		"near": {Name: "near", URL: filepath.Join(dir, "../near"), Merge: "approve"},
		"far":  {Name: "far", URL: "git@git.example:acme/far.git", Merge: "approve"},
	})
	equal(t, []bool{c.Limits.DayCapSet, c.Limits.SessionCapSet}, []bool{true, false})
	equal(t, []int{c.Limits.TurnSeconds, int(c.Limits.TokensPerDay)}, []int{90, 1000})
	equal(t, c.Types["shop"].Repo, "Shop")
	equal(t, c.Types["shop"].Starters, []string{"owner", "odin"})
}

func TestSessions(t *testing.T) {
	dir := newHome(t, files{"config.yml": "repos: {notes: {url: /srv/notes}}", "sessions.yml": `
max_concurrent: 5
types:
  Notes:
    workdir: ../notes
    also_reads: shared
    model: Haiku
    max_seconds: 60
    starters: ["@Owner"]
    identity: Odin
    tools: [Read, Write, "Bash(git:*)", "Bash(python3 agents/readshell.py:*)"]
    prompt: Be brief.
    wake: true
  bare:
`})
	c := load(t, dir)
	equal(t, c.MaxSessions, 5)
	equal(t, c.Types, map[string]config.SessionType{
		"notes": {
			Name: "notes", Workdir: filepath.Join(dir, "../notes"), AlsoReads: []string{filepath.Join(dir, "shared")},
			Model: "haiku", Timeout: time.Minute, Starters: []string{"owner"}, Identity: "odin",
			Tools: []string{"Read", "ReadShell"}, Prompt: "Be brief.\n\n{task}", Wake: true,
		},
		"bare": {Name: "bare", Model: "sonnet", Timeout: 15 * time.Minute,
			Tools: []string{"Read", "Grep", "Glob"}, Prompt: "{task}"},
	})
	equal(t, len(c.Warnings), 2)
}

func TestRights(t *testing.T) {
	for _, tt := range []struct {
		entry    string
		role     config.Role
		active   bool
		warnings int
	}{
		{"role: Human, status: Active", config.Person, true, 0},
		{"rol: sessie, status: actief", config.Program, true, 0},
		{"rol: chat-agent, status: inactief", config.ChatAgent, false, 0},
		{"rol: meta-agent, status: retired", config.Hub, false, 0},
		{"rol: mens, status: ingetrokken", config.Person, false, 0},
		{"rol: mens, status: revoked", config.Person, false, 0},
		{"rol: admin, status: actief", "", false, 1},
		{"rol: mens, status: paused", config.Person, false, 1},
		{"rol: mens, staus: revoked", config.Person, false, 2},
	} {
		t.Run(tt.entry, func(t *testing.T) {
			c := load(t, newHome(t, files{"config.yml": "owner: Owner",
				"identities.yml": identities + "  Guest: {npub: " + npub("4") + ", " + tt.entry + "}"}))
			got, _ := c.Author(key("4"))
			equal(t, got, config.Identity{Handle: "guest", Role: tt.role, Active: tt.active, Keys: []string{key("4")}})
			equal(t, len(c.Warnings), tt.warnings)
		})
	}
}

func TestLookups(t *testing.T) {
	c := load(t, newHome(t, files{
		"identities.yml": strings.Replace(identities, "aangemaakt", "devices: ["+npub("5")+"], created", 1) +
			"  bot: {rol: chat-agent, status: actief, npub: " + npub("6") + `, auth_tag: '["auth","a","","b"]'}`,
		"channels.yml": "channels:\n  old: {id: CC, archived: 2026-10-22}\n  misc: {id: dd, archived: no, colour: red}\n" +
			"  Hub: {id: ee, purpose: talk, default_agent: Odin}\n",
	}))
	phone, _ := c.Author(key("5"))
	bot, _ := c.Identity("BOT")
	old, _ := c.Channel("#OLD")
	misc, _ := c.ChannelByID("dd")
	_, stranger := c.Author(key("9"))
	equal(t, []string{phone.Handle, c.Hub(), c.Orchestrator(), c.Escalation, old.ID},
		[]string{"owner", "odin", "orchestrator", "hub", "cc"})
	equal(t, bot.AuthTag, []string{"auth", "a", "", "b"})
	equal(t, []bool{old.Archived, misc.Archived, stranger}, []bool{true, false, false})
	equal(t, c.Warnings, []string{
		`channels.yml:3: channels.misc.colour: unknown key, ignored; the nearest known one is "doel"`,
		"channels.yml:1: channels: there is no open #escalatie, so problems go to #hub; add that channel, " +
			"or set `escalation:` in config.yml",
	})
}

func TestFaults(t *testing.T) {
	nsec, _ := nip19.EncodePrivateKey(key("7"))
	agent := func(fields string) string {
		return identities + "  x: {rol: chat-agent, status: actief, " + fields + "}\n"
	}
	for _, tt := range []struct{ file, text, want string }{
		{"config.yml", "\nlimits:\n  turn_secs: 3",
			`config.yml:3: limits.turn_secs: unknown key; the nearest known one is "turn_seconds"`},
		{"config.yml", "listen: a\n---\nrelay: b", "config.yml:2: a second YAML document"},
		{"config.yml", "owner: owner\nowner: odin", "config.yml:2: owner: duplicate key, already on line 1"},
		{"config.yml", "limits:\n\tturn_seconds: 1", "config.yml:2: not valid YAML"},
		{"config.yml", "- a", "config.yml:1: must hold `key: value` pairs"},
		{"config.yml", "# caf\xe9", "save it as UTF-8"},
		{"config.yml", strings.Repeat("#", 1<<20+1), "the limit is 1 MiB"},
		{"config.yml", "limits: &l {<<: *l}", "refers to itself"},
		{"config.yml", "limits: {usd_per_day: 0}", "limits.usd_per_day: must be more than 0"},
		{"config.yml", "limits: {usd_per_day: NaN}", "must be a plain number"},
		{"config.yml", "limits: {turn_seconds: 3m}", "must be a plain number"},
		{"config.yml", "limits: {turn_seconds: 1.5}", "must be a whole number"},
		{"config.yml", "limits: {tokens_per_day: 500.000}", "with no separator"},
		{"config.yml", "limits: {turn_seconds: 99999999999}", "must be at most"},
		{"config.yml", "listen: 7447", "must be a host and a port"},
		{"config.yml", "relay: https://chat.example", "starts with ws:// or wss://"},
		{"config.yml", "owner: odin", "is not an active person"},
		{"config.yml", "owner: " + nsec, "is not an active person"},
		{"config.yml", "escalation: nowhere", "#nowhere is not an open channel"},
		{"config.yml", "repos:\n  acme/shop: {url: /x}",
			"config.yml:2: repos.acme/shop: \"acme/shop\" cannot be a repository's name"},
		{"config.yml", "repos: {..: {url: /x}}", "cannot be a repository's name"},
		{"config.yml", "repos: {shop: }", "has no url"},
		{"config.yml", "repos: {shop: {url: 'ext::helper'}}", "must be a path, or"},
		{"config.yml", "providers: [{kind: gemini}]", "providers.1.kind"},
		{"config.yml", "providers: [{kind: openai}, {kind: openai}]", "another provider is called"},
		{"config.yml", "providers: [{kind: openai, api_key_env: sk-" + nsec[5:] + "}]", "name of an environment variable"},
		{"config.yml", "retention: {transcript_days: 999999}", "retention.transcript_days: must be from 1 to 36500"},
		{"config.yml", scheduled("cron: '0 8 * * *'", "cron: '0 8 * *'"),
			"config.yml:3: schedules.News.cron: expected exactly 5 fields"},
		{"config.yml", scheduled("0 8 * * *", "0 8 30 2 *"), "never comes"},
		{"config.yml", scheduled("0 8 * * *", "@every -1h"), "is too often"},
		{"config.yml", scheduled("0 8 * * *", "TZ=UTC"), "give the zone as timezone"},
		{"config.yml", scheduled("UTC", "Amsterdam"), "is no time zone"},
		{"config.yml", scheduled("general", "news"), "config.yml:5: schedules.News.channel: #news is not in channels.yml"},
		{"config.yml", scheduled("general", ""), "must name the channel"},
		{"config.yml", scheduled("!digest", "What is new?"), "must be a command"},
		{"config.yml", scheduled("!digest", "!YES"), "cannot answer a request"},
		{"config.yml", scheduled("!digest", "'!no 1a2b3c'"), "takes the owner's signature"},
		{"identities.yml", agent("npub: " + npub("1")), "identities.yml:5: identities.x: has the same key as owner"},
		{"identities.yml", agent("npub: " + npub("4") + ", pubkey_hex: " + key("5")), "is not the same key as pubkey_hex"},
		{"identities.yml", agent("npub: " + nsec), "is a secret key"},
		{"identities.yml", agent("npub: " + npub("4")[:40]), "is not a public key"},
		{"identities.yml", agent("role: human, npub: " + npub("4")), "means the same as rol"},
		{"identities.yml", agent("npub: "), "has no key"},
		{"identities.yml", agent("auth_tag: abc, npub: " + npub("4")), "whole NIP-OA tag"},
		{"identities.yml", identities + "  ODIN: {}", "duplicate key"},
		{"identities.yml", strings.Replace(identities, "odin", "../odin", 1), "cannot be a name"},
		{"identities.yml", strings.Replace(identities, "mens", "sessie", 1), "there is no owner"},
		{"identities.yml", strings.Replace(identities, "meta-agent", "mens", 1), "could be any of owner, odin"},
		{"identities.yml", strings.Replace(identities, "rol: orchestrator", "rol: sessie", 1), "no active orchestrator"},
		{"identities.yml", strings.Replace(agent("npub: "+npub("4")), "chat-agent", "meta-agent", 1),
			"second active meta-agent"},
		{"channels.yml", channels + "  twin: {id: AA}", "also the id of #general"},
		{"channels.yml", channels + "  new: {}", "channels.yml:4: channels.new.id: must be the channel's UUID"},
		{"channels.yml", "", "no open channel"},
		{"sessions.yml", "max_concurrent: -1", "must be more than 0"},
		{"sessions.yml", "types: {a: {max_seconds: 0}}", "must be more than 0"},
		{"sessions.yml", "types: {a: {workdir: b, repo: c}}", "both workdir and repo"},
		{"sessions.yml", "types: {a: {prompt: {task}}}", "in quotes"},
	} {
		t.Run(tt.want, func(t *testing.T) {
			_, err := config.Load(newHome(t, files{tt.file: tt.text}))
			if err == nil || !strings.Contains(err.Error(), tt.want) || strings.Contains(err.Error(), "\n") {
				t.Fatalf("want just this fault, got: %v", err)
			}
			if strings.Contains(err.Error(), nsec[5:]) {
				t.Errorf("the error repeats a secret: %v", err)
			}
		})
	}
}

func TestAWarningExplainsAFault(t *testing.T) {
	for _, settings := range []string{"", "owner: owner"} {
		_, err := config.Load(newHome(t,
			files{"config.yml": settings, "identities.yml": strings.Replace(identities, "mens", "mesn", 1)}))
		if err == nil || !strings.Contains(err.Error(), `identities.yml:2: identities.owner.rol: "mesn"`) {
			t.Errorf("got %v", err)
		}
	}
}

func TestAChannelThatBecameACommentIsAWarning(t *testing.T) {
	c := load(t, newHome(t, files{"config.yml": "relay: # none yet\nescalation: #general\n"}))
	equal(t, c.Warnings, []string{"config.yml:2: escalation: has no value, because # starts a comment; write general"})
}

func TestAllFaultsComeAtOnce(t *testing.T) {
	dir := newHome(t, files{"config.yml": "sandbox: box\nlisen: x\n"})
	if err := os.Remove(filepath.Join(dir, "channels.yml")); err != nil {
		t.Fatal(err)
	}
	// A link to nothing is not the same as no file.
	if err := os.Symlink("gone", filepath.Join(dir, "sessions.yml")); err != nil {
		t.Fatal(err)
	}
	_, err := config.Load(dir)
	if err == nil {
		t.Fatal("it loaded")
	}
	var places []string
	for line := range strings.Lines(err.Error()) {
		places = append(places, strings.Fields(line)[0])
	}
	equal(t, places, []string{"config.yml:1:", "config.yml:2:", "channels.yml:", "sessions.yml:"})
}

func TestATypeReplacesThatOfItsRepository(t *testing.T) {
	c := load(t, newHome(t, files{
		"config.yml":   "repos: {shop: {url: /shop}}",
		"sessions.yml": "types: {shop: {repo: shop, max_seconds: 60}}",
	}))
	equal(t, c.Types["shop"].Timeout, time.Minute)
	equal(t, c.Types["shop"].Starters, nil)
}
