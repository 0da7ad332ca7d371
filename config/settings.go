package config

import (
	"cmp"
	"net"
	"reflect"
	"strconv"
	"strings"
)

// settings is the shape of config.yml.
type settings struct {
	Owner      string               `yaml:"owner"`
	Listen     string               `yaml:"listen"`
	PublicURL  string               `yaml:"public_url"`
	Notify     Notify               `yaml:"notify"`
	Relay      string               `yaml:"relay"`
	Database   string               `yaml:"database"`
	Handbook   string               `yaml:"handbook"`
	Escalation string               `yaml:"escalation"`
	Sandbox    string               `yaml:"sandbox"`
	SearchURL  string               `yaml:"search_url"`
	FetchAllow []string             `yaml:"fetch_allow"`
	Providers  []Provider           `yaml:"providers"`
	MCPServers map[string]MCPServer `yaml:"mcp_servers"`
	GitHub     GitHub               `yaml:"github"`
	Commits    Commits              `yaml:"commits"`
	Repos      map[string]Repo      `yaml:"repos"`
	Limits     Limits               `yaml:"limits"`
	Retention  Retention            `yaml:"retention"`
	Schedules  map[string]schedule  `yaml:"schedules"`
}

var defaultLimits = Limits{
	TurnSeconds:       180,
	SilenceSeconds:    300,
	ConcurrentTurns:   8,
	TurnsPerMinute:    120,
	MessageBytes:      65536,
	ParallelTodos:     4,
	ApprovalSeconds:   86400,
	QuestionSeconds:   1800,
	USDPerDay:         25,
	USDPerSession:     10,
	TokensPerDay:      5_000_000,
	TokensPerSession:  2_000_000,
	BuildsPerDay:      10,
	AttemptsPerChange: 3,
	RolesPerDay:       5,
	ChecksSeconds:     3600,
	ProofSeconds:      600,
	CommandDiskGB:     10,
	CommandMemoryGB:   8,
	CommandProcesses:  2048,
}

var defaultRetention = Retention{TranscriptDays: 90, WorktreeDays: 7, CacheDays: 14, CacheGB: 10}

// Defaults returns the settings that hold for running commands when there is no home.
func Defaults() *Config {
	return &Config{Sandbox: "auto", Limits: defaultLimits, Retention: defaultRetention}
}

func (c *Config) readSettings(f *file) {
	s := settings{Limits: defaultLimits, Retention: defaultRetention}
	f.decode(&s)

	c.Owner, c.Escalation = fold(s.Owner, "@"), fold(s.Escalation, "#")
	c.Relay, c.Database, c.SearchURL, c.FetchAllow = s.Relay, s.Database, s.SearchURL, s.FetchAllow
	c.Listen = cmp.Or(s.Listen, "127.0.0.1:7447")
	if !isAddress(c.Listen) {
		f.fail("listen", "%q must be a host and a port, such as 127.0.0.1:7447", c.Listen)
	}
	f.checkURL("relay", c.Relay, "ws", "wss")
	isPostgres := strings.HasPrefix(c.Database, "postgres://") || strings.HasPrefix(c.Database, "postgresql://")
	if c.Database != "" && !isPostgres {
		f.fail("database", "must start with postgres://; leave it out for SQLite")
	}
	f.checkURL("search_url", c.SearchURL, "http", "https")
	c.Sandbox = f.keyword("sandbox", cmp.Or(s.Sandbox, "auto"), "auto", "bubblewrap", "landlock", "none")
	for _, host := range c.FetchAllow {
		if host == "" || strings.ContainsAny(host, "/ ") {
			f.fail("fetch_allow", "each item must be a host or host:port, with no scheme or path")
		}
	}

	c.PublicURL, c.Notify = readPublicURL(f, s.PublicURL), readNotify(f, s.Notify)
	c.GitHub = readGitHub(f, s.GitHub)
	c.Commits = readCommits(f, "commits", s.Commits)
	c.Providers = readProviders(f, s.Providers)
	c.MCPServers = readMCPServers(f, s.MCPServers)
	c.Limits = readLimits(f, s.Limits)
	c.Retention = s.Retention
	f.checkDays("retention.transcript_days", s.Retention.TranscriptDays)
	f.checkDays("retention.worktree_days", s.Retention.WorktreeDays)
	f.checkDays("retention.cache_days", s.Retention.CacheDays)
	f.checkPositive("retention.cache_gb", s.Retention.CacheGB)
	for _, name := range f.keys["schedules"] {
		c.Schedules = append(c.Schedules, readSchedule(f, name, s.Schedules[name]))
	}
	c.Repos = map[string]Repo{}
	for _, name := range f.keys["repos"] {
		c.Repos[name] = c.readRepo(f, name, s.Repos[name])
	}

	// Only a handbook that the owner names can be a repository, so listing one
	// called "handbook" does not swap the fleet.
	c.Handbook = s.Handbook
	if _, listed := c.Repos[s.Handbook]; !listed {
		c.Handbook = f.path("handbook", cmp.Or(s.Handbook, "handbook"))
	}
}

func isAddress(address string) bool {
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	return err == nil
}

func readGitHub(f *file, g GitHub) GitHub {
	if g.Owner != "" {
		f.checkName("github.owner", g.Owner)
	}
	f.checkURL("github.api_url", g.APIURL, "http", "https")
	f.checkVariable("github.token_env", g.TokenEnv)
	g.APIURL = strings.TrimSuffix(cmp.Or(g.APIURL, "https://api.github.com"), "/") + "/"
	g.TokenEnv = cmp.Or(g.TokenEnv, "GITHUB_TOKEN")
	return g
}

func readProviders(f *file, providers []Provider) []Provider {
	taken := map[string]bool{}
	for i := range providers {
		p, place := &providers[i], at("providers", strconv.Itoa(i+1))
		p.Kind = ProviderKind(strings.ToLower(string(p.Kind)))
		switch p.Kind {
		case Anthropic:
			p.APIKeyEnv = cmp.Or(p.APIKeyEnv, "ANTHROPIC_API_KEY")
		case OpenAI:
			p.APIKeyEnv = cmp.Or(p.APIKeyEnv, "OPENAI_API_KEY")
		case ClaudeCode, Codex:
			// There is no default key, because a key in the environment would replace the program's login.
			p.Command = cmp.Or(p.Command, strings.TrimSuffix(string(p.Kind), "-code"))
			if strings.Contains(p.Command, "/") {
				p.Command = f.path(at(place, "command"), p.Command)
			}
		default:
			f.fail(at(place, "kind"), "%q must be one of %s, %s, %s, %s", p.Kind, ClaudeCode, Anthropic, OpenAI, Codex)
		}
		p.Name = cmp.Or(p.Name, string(p.Kind))
		if taken[p.Name] {
			f.fail(at(place, "name"), "another provider is called %q; give each its own name", p.Name)
		}
		taken[p.Name] = true
		f.checkURL(at(place, "base_url"), p.BaseURL, "http", "https")
		f.checkVariable(at(place, "api_key_env"), p.APIKeyEnv)
		p.API = f.keyword(at(place, "api"), p.API, Responses, ChatCompletions)
		if p.API != "" && p.Kind != OpenAI {
			f.fail(at(place, "api"), "is only for `kind: openai`")
		}
		if tokens := at(place, "context_tokens"); f.has(tokens) {
			f.checkPositive(tokens, float64(p.ContextTokens))
		}
		for _, model := range f.keys[at(place, "prices")] {
			if price := p.Prices[model]; price.Input < 0 || price.Output < 0 || price.Cached != nil && *price.Cached < 0 {
				f.fail(at(place, "prices."+model), "a price cannot be less than 0")
			}
		}
	}
	return providers
}

func readLimits(f *file, l Limits) Limits {
	for field, v := range reflect.ValueOf(l).Fields() {
		place := at("limits", field.Tag.Get("yaml"))
		switch {
		case v.CanInt():
			f.checkPositive(place, float64(v.Int()))
		case v.CanFloat():
			f.checkPositive(place, v.Float())
		}
	}
	l.DayCapSet, l.SessionCapSet = f.has("limits.usd_per_day"), f.has("limits.usd_per_session")
	return l
}
