package agent

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent/anthropic"
	"github.com/ratatoskr/ratatoskr/internal/agent/claudecode"
	"github.com/ratatoskr/ratatoskr/internal/agent/codex"
	"github.com/ratatoskr/ratatoskr/internal/agent/model"
	"github.com/ratatoskr/ratatoskr/internal/agent/openai"
)

// ErrNoModel says that there is no provider, and how to add one.
var ErrNoModel = errors.New("no model is configured. To add one, " +
	"install Claude Code or Codex (`claude` or `codex` on PATH) and log in; " +
	"or set ANTHROPIC_API_KEY, OPENAI_API_KEY or OPENAI_BASE_URL and start the hub again; " +
	"or list one under `providers:` in config.yml. Commands such as `!help` work without one")

// Providers returns the listed providers or, when none is listed, the first provider that this machine offers. It
// never adds a fallback, which would spend money unasked when the first is out of quota.
func Providers(cfg *config.Config) []config.Provider {
	if len(cfg.Providers) > 0 {
		return cfg.Providers
	}
	others := otherProviders()
	if _, err := exec.LookPath("claude"); err == nil && (others == nil || !claudeIsSignedOut()) {
		return []config.Provider{{Name: "claude-code", Kind: config.ClaudeCode, Command: "claude"}}
	}
	return others
}

// claudeIsSignedOut asks only once, since asking starts the program.
var claudeIsSignedOut = sync.OnceValue(func() bool { return claudecode.SignedOut("claude") })

func otherProviders() []config.Provider {
	if os.Getenv("ANTHROPIC_API_KEY") != "" {
		return []config.Provider{{
			Name: "anthropic", Kind: config.Anthropic, APIKeyEnv: "ANTHROPIC_API_KEY", BaseURL: os.Getenv("ANTHROPIC_BASE_URL"),
		}}
	}
	if url := os.Getenv("OPENAI_BASE_URL"); url != "" || os.Getenv("OPENAI_API_KEY") != "" {
		return []config.Provider{{Name: "openai", Kind: config.OpenAI, APIKeyEnv: "OPENAI_API_KEY", BaseURL: url}}
	}
	if _, err := exec.LookPath("codex"); err == nil {
		return []config.Provider{{Name: "codex", Kind: config.Codex, Command: "codex"}}
	}
	return nil
}

// Logins lists the files in which Claude Code and Codex keep their credentials. No agent may read them.
func Logins() []string {
	claude := claudecode.Folder()
	return []string{
		filepath.Join(claude, ".credentials.json"),
		filepath.Join(claude, "settings.json"),
		filepath.Join(codex.Folder(), "auth.json"),
	}
}

// cloudSecrets is cached, because reading its file for each post would be too slow.
var cloudSecrets = sync.OnceValue(claudecode.CloudSecrets)

// Secrets returns the credentials of models, outside tools and notifications in the hub's environment.
func Secrets(cfg *config.Config) []string {
	secrets := []string{os.Getenv("ANTHROPIC_API_KEY"), os.Getenv("OPENAI_API_KEY"), os.Getenv("CLAUDE_CODE_OAUTH_TOKEN"),
		os.Getenv("AWS_SECRET_ACCESS_KEY"), os.Getenv("AWS_BEARER_TOKEN_BEDROCK"), os.Getenv(cfg.Notify.TokenEnv)}
	secrets = append(secrets, cloudSecrets()...)
	for _, server := range cfg.MCPServers {
		for _, variable := range append([]string{server.TokenEnv}, server.Credentials...) {
			secrets = append(secrets, os.Getenv(variable))
		}
	}
	for _, p := range cfg.Providers {
		secrets = append(secrets, os.Getenv(p.APIKeyEnv))
	}
	return secrets
}

// Searchless tells the owner, for each provider, which session types list
// WebSearch and do not get it there.
func Searchless(cfg *config.Config) []string {
	types := slices.DeleteFunc(slices.Sorted(maps.Keys(cfg.Types)), func(name string) bool {
		return !slices.Contains(cfg.Types[name].Tools, "WebSearch")
	})
	notes := []string{}
	for _, p := range Providers(cfg) {
		if len(types) > 0 && cfg.SearchURL == "" && !Connect(p).Searches() {
			notes = append(notes, fmt.Sprintf("The provider %s has no search of its own, "+
				"so sessions of type %s get no WebSearch there; "+
				"set search_url in config.yml to a SearXNG server.", p.Name, strings.Join(types, ", ")))
		}
	}
	return notes
}

// inOrder returns the providers to try: the one that an agent asks for, by name
// or else by kind, then the rest.
func inOrder(cfg *config.Config, wanted string) ([]config.Provider, error) {
	list := Providers(cfg)
	if len(list) == 0 {
		return nil, ErrNoModel
	}
	if wanted == "" {
		return list, nil
	}
	i := slices.IndexFunc(list, func(p config.Provider) bool { return p.Name == wanted })
	if i < 0 {
		i = slices.IndexFunc(list, func(p config.Provider) bool { return string(p.Kind) == wanted })
	}
	if i < 0 && slices.Contains([]string{"claude", "claude-p", string(config.ClaudeCode)}, wanted) {
		// Handbooks name this kind as a matter of course, so the default provider serves when no provider is of this kind.
		i = max(0, slices.IndexFunc(list, func(p config.Provider) bool { return p.Kind == config.ClaudeCode }))
	}
	if i < 0 {
		return nil, fmt.Errorf("its definition names the provider %q, which is not under `providers:` in config.yml; "+
			"add it there or remove agent.provider", wanted)
	}
	return slices.Concat(list[i:i+1], list[:i], list[i+1:]), nil
}

// Connect returns the provider that p describes. Only a Runner enforces the
// caps, so a direct run on the provider has none.
func Connect(p config.Provider) model.Provider {
	key := os.Getenv(p.APIKeyEnv)
	switch p.Kind {
	case config.ClaudeCode:
		return claudecode.New(p, key)
	case config.Codex:
		return codex.New(p, key)
	case config.OpenAI:
		return openai.New(p, key)
	default:
		return anthropic.New(p, key)
	}
}

// settings is a digest of all that a pause depends on: with another address,
// program or key, the provider deserves a new try at once.
func settings(p config.Provider) string {
	fields := []string{string(p.Kind), p.BaseURL, cmp.Or(p.Command, "claude"), os.Getenv(p.APIKeyEnv)}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", fields))
	return fmt.Sprintf("%x", sum[:8])
}
