// Package config reads and edits the four YAML files of a Ratatoskr home
// folder: config.yml, identities.yml, channels.yml and sessions.yml.
//
// A Config is checked as a whole and never changes after Load returns it.
// Defaults are filled in and paths are absolute, so no caller needs to know
// which keys the owner left out. What is not understood gives no rights.
//
// An edit adds one entry, or sets one key, and leaves the rest of the file as the owner wrote
// it. Edits take turns across processes, and an edit whose result would not load is not
// written. After a crash a file is either the old one or the new one.
package config

import "time"

// Config is the content of one home folder's files.
type Config struct {
	Dir string // the home folder

	Owner      string // handle of an active person
	Listen     string
	Relay      string // empty for the embedded relay
	Database   string // empty for SQLite
	Handbook   string // an absolute folder, or a key of Repos
	Escalation string // name of an open channel
	Sandbox    string
	SearchURL  string
	FetchAllow []string   // private hosts, as host or host:port, that WebFetch may reach
	Providers  []Provider // as listed; empty when the owner listed none
	MCPServers map[string]MCPServer
	PublicURL  string // where other devices reach the hub, if they do
	Notify     Notify
	GitHub     GitHub
	Commits    Commits
	Repos      map[string]Repo
	Limits     Limits
	Retention  Retention
	Schedules  []Schedule // in the file's order

	Identities []Identity
	Channels   []Channel

	MaxSessions int
	// Types is keyed by lower-case name. It includes the reading type that each
	// repository implies, whose starters are the owner and the hub.
	Types map[string]SessionType

	Warnings []string
}

// ProviderKind says how a provider is spoken to.
type ProviderKind string

// The kinds of provider.
const (
	ClaudeCode ProviderKind = "claude-code"
	Codex      ProviderKind = "codex"
	Anthropic  ProviderKind = "anthropic"
	OpenAI     ProviderKind = "openai"
)

// IsProgram reports whether the provider is a program on this machine, which may have a login of its own.
func (k ProviderKind) IsProgram() bool { return k == ClaudeCode || k == Codex }

// The values of Provider.API.
const (
	Responses       = "responses"
	ChatCompletions = "chat"
)

// Provider is one way to reach a model.
type Provider struct {
	Name      string            `yaml:"name"`
	Kind      ProviderKind      `yaml:"kind"`
	BaseURL   string            `yaml:"base_url"`
	APIKeyEnv string            `yaml:"api_key_env"`
	Command   string            `yaml:"command"`
	Models    map[string]string `yaml:"models"` // from haiku, sonnet or opus to a model id
	Prices    map[string]Price  `yaml:"prices"` // by model id

	API           string `yaml:"api"`            // of an OpenAI provider; empty to follow BaseURL
	ContextTokens int    `yaml:"context_tokens"` // the window of its models; zero if unknown
}

// Price is what a million tokens cost, in US dollars.
type Price struct {
	Input  float64  `yaml:"input"`
	Output float64  `yaml:"output"`
	Cached *float64 `yaml:"cached"` // input that was read from the server's cache
}

// GitHub names the one account whose repositories the hub may look at.
type GitHub struct {
	Owner    string `yaml:"owner"`
	APIURL   string `yaml:"api_url"`
	TokenEnv string `yaml:"token_env"`
}

// Commits names the author of the hub's commits. A field that is left out comes from the
// account of the forge's token, or else is Ratatoskr's own name.
type Commits struct {
	Name  string `yaml:"name,omitempty"`
	Email string `yaml:"email,omitempty"`
	// SigningKey is the absolute path of an SSH key, or the id of an OpenPGP key.
	SigningKey string `yaml:"signing_key,omitempty"`
}

// Repo is a listed repository.
type Repo struct {
	Name           string   `yaml:"-"`
	URL            string   `yaml:"url,omitempty"`   // never empty; a local path is absolute
	Forge          string   `yaml:"forge,omitempty"` // "git", "github", "gitea", or empty to follow the URL
	Setup          string   `yaml:"setup,omitempty"`
	Test           string   `yaml:"test,omitempty"`
	Network        bool     `yaml:"network,omitempty"`
	Generated      []string `yaml:"generated,omitempty"`
	RequiredChecks []string `yaml:"required_checks,omitempty"`
	Merge          string   `yaml:"merge,omitempty"`
	Road           string   `yaml:"road,omitempty"`     // "full" keeps every build off the short road
	Dispatch       string   `yaml:"dispatch,omitempty"` // "allow", or "ask" or empty
	AutoPromote    bool     `yaml:"auto_promote,omitempty"`

	APIURL   string  `yaml:"api_url,omitempty"`   // a Gitea's API, if URL does not imply it
	TokenEnv string  `yaml:"token_env,omitempty"` // in place of the forge's usual variable
	Commits  Commits `yaml:"commits,omitempty"`   // in place of Config.Commits, key by key

	// Reviewers are the logins on the forge, in lower case, who may start a build with IssueLabel and correct a build.
	Reviewers   []string `yaml:"reviewers,omitempty"`
	IssueLabel  string   `yaml:"issue_label,omitempty"`
	PollSeconds int      `yaml:"poll_seconds,omitempty"` // see Poll
	Channel     string   `yaml:"channel,omitempty"`      // see Config.ChannelOf

	// SetupInputs are globs of the files that decide what Setup leaves behind.
	SetupInputs []string `yaml:"setup_inputs,omitempty"`
	// SetupCredentials are the settings with a credential that a set-up may get:
	// names of variables, and absolute paths of package tools' files.
	SetupCredentials []string           `yaml:"setup_credentials,omitempty"`
	Env              map[string]string  `yaml:"env,omitempty"`      // for all its commands
	Services         map[string]Service `yaml:"services,omitempty"` // by name
}

// Service is a command that runs beside a repository's tests.
type Service struct {
	Run          string `yaml:"run"`
	Ready        string `yaml:"ready"`                   // a command that passes once the service can be used
	ReadySeconds int    `yaml:"ready_seconds,omitempty"` // how long that may take
	Order        int    `yaml:"-"`                       // its place in the file, which is the order of starting
}

// Limits bound time, size and money.
type Limits struct {
	TurnSeconds       int     `yaml:"turn_seconds"`
	SilenceSeconds    int     `yaml:"silence_seconds"`
	ConcurrentTurns   int     `yaml:"concurrent_turns"`
	TurnsPerMinute    int     `yaml:"turns_per_minute"`
	MessageBytes      int     `yaml:"message_bytes"`
	ParallelTodos     int     `yaml:"parallel_todos"`
	ApprovalSeconds   int     `yaml:"approval_seconds"`
	QuestionSeconds   int     `yaml:"question_seconds"`
	USDPerDay         float64 `yaml:"usd_per_day"`
	USDPerSession     float64 `yaml:"usd_per_session"`
	TokensPerDay      int64   `yaml:"tokens_per_day"`     // for models with no known price
	TokensPerSession  int64   `yaml:"tokens_per_session"` // for models with no known price
	BuildsPerDay      int     `yaml:"builds_per_day"`
	AttemptsPerChange int     `yaml:"attempts_per_change"`
	RolesPerDay       int     `yaml:"roles_per_day"`
	ChecksSeconds     int     `yaml:"checks_seconds"`
	ProofSeconds      int     `yaml:"proof_seconds"`
	CommandDiskGB     float64 `yaml:"command_disk_gb"`
	CommandMemoryGB   float64 `yaml:"command_memory_gb"`
	CommandProcesses  int     `yaml:"command_processes"` // threads count too

	// A subscription's notional cost counts only against a cap that the owner
	// wrote down.
	DayCapSet     bool `yaml:"-"`
	SessionCapSet bool `yaml:"-"`
}

// Retention says how long the files of finished work are kept, and how large the caches may grow.
type Retention struct {
	TranscriptDays int     `yaml:"transcript_days"`
	WorktreeDays   int     `yaml:"worktree_days"`
	CacheDays      int     `yaml:"cache_days"`
	CacheGB        float64 `yaml:"cache_gb"` // of all repositories together
}

// Role is what an identity is to the hub.
type Role string

// The roles, as identities.yml spells them.
const (
	Person       Role = "mens"
	Orchestrator Role = "orchestrator"
	Hub          Role = "meta-agent"
	ChatAgent    Role = "chat-agent"
	Program      Role = "sessie" // an outside program
)

// Identity is an entry of identities.yml.
type Identity struct {
	Handle  string // lower case
	Role    Role   // empty, and not Active, when the file names an unknown one
	Active  bool
	Keys    []string // public keys in hex, never none: the main one, then devices
	AuthTag []string // NIP-OA proof, as a whole tag
	// FormerOwner lets the audit accept past approvals by these keys. It gives no rights.
	FormerOwner bool
}

// Channel is an entry of channels.yml.
type Channel struct {
	Name         string // lower case, with no #
	ID           string // lower case
	Purpose      string
	DefaultAgent string
	Members      []string // agents that belong in it, whatever their definitions list
	Archived     bool
}

// SessionType is a kind of detached work that !sessie can start.
type SessionType struct {
	Name        string
	Description string
	Workdir     string
	Repo        string
	AlsoReads   []string
	Model       string
	Timeout     time.Duration
	Starters    []string // handles, lower case
	Identity    string
	Tools       []string
	System      string
	Prompt      string // holds {task}
	Writes      bool
	Pipeline    string
	Wake        bool
}
