package codex

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/ratatoskr/ratatoskr/internal/agent/harness"
	"github.com/ratatoskr/ratatoskr/internal/agent/model"
)

const keyVariable, tokenVariable = "HUB_MODEL_KEY", "HUB_TOOL_TOKEN"

// lockDown is the program's config.toml. Flags alone would leave the owner's AGENTS.md and skills on.
const lockDown = `web_search = "disabled"
project_doc_max_bytes = 0
approval_policy = "never"
sandbox_mode = "read-only"
include_environment_context = false
include_permissions_instructions = false
model_catalog_json = %q
tool_output_token_limit = %d
%s
agents.enabled = false
analytics.enabled = false
skills.bundled.enabled = false
skills.include_instructions = false
tools.update_plan.enabled = false
tools.experimental_request_user_input.enabled = false

[features]
shell_tool = false
view_image = false
multi_agent = false
apps = false
plugins = false
hooks = false
goals = false
image_generation = false
sleep_tool = false
shell_snapshot = false
tool_suggest = false
unbounded_connection_retries = false

[mcp_servers.%s]
url = %q
bearer_token_env_var = %q
tool_timeout_sec = 86400
required = true
default_tools_approval_mode = "approve"
`

// ownServer is the setting for a provider with a key or a base_url. The built-in provider would try WebSocket first.
const ownServer = `model_provider = "hub"
model_providers.hub = {name = "hub", wire_api = "responses", base_url = %q, %s, ` +
	`request_max_retries = 0, stream_max_retries = %d}
`

// prepareHome makes the run's folder the program's home. That home shares only the login with the
// owner's, through a link, so that a renewed token is kept.
func (p *provider) prepareHome(h *harness.Run, catalogue []byte) error {
	var more string
	if p.cfg.ContextTokens > 0 {
		more = fmt.Sprintf("model_context_window = %d\n", p.cfg.ContextTokens)
	}
	signIn := "requires_openai_auth = true"
	if p.key != "" {
		signIn = fmt.Sprintf("env_key = %q", keyVariable)
	}
	if p.key != "" || p.cfg.BaseURL != "" {
		more += fmt.Sprintf(ownServer, cmp.Or(p.cfg.BaseURL, "https://api.openai.com/v1"), signIn, model.Retries)
	}
	models := filepath.Join(h.Dir, "models.json")
	err := errors.Join(os.WriteFile(models, catalogue, 0o600), os.WriteFile(filepath.Join(h.Dir, "config.toml"),
		fmt.Appendf(nil, lockDown, models, model.OutputBudget, more, harness.ServerName, h.URL, tokenVariable), 0o600))
	if err != nil || p.key != "" {
		return err
	}
	login, err := filepath.Abs(filepath.Join(Folder(), "auth.json"))
	if _, statErr := os.Stat(login); err != nil || statErr != nil {
		reason := fmt.Sprintf("Codex has no login in %s; %s", login, p.fix())
		return &model.UnavailableError{Trouble: model.Setup, Reason: reason}
	}
	return os.Symlink(login, filepath.Join(h.Dir, "auth.json"))
}

func (p *provider) fix() string {
	if p.key != "" {
		return model.KeyFix(p.cfg.APIKeyEnv)
	}
	return "run `codex -c cli_auth_credentials_store=file login` as the user that runs the hub"
}

// environment gives the program no machine to act on: even a patch that it refuses would tell what a file holds.
func (p *provider) environment(h *harness.Run) []string {
	return append(harness.Environment(func(name string) bool { return name == "CODEX_CA_CERTIFICATE" }),
		"HOME="+h.Dir, "CODEX_HOME="+h.Dir, "CODEX_EXEC_SERVER_URL=none", tokenVariable+"="+h.Token, keyVariable+"="+p.key)
}

// readCatalogue returns the program's own list of models, without the tools that the list gives each model.
func (p *provider) readCatalogue(ctx context.Context) ([]byte, error) {
	list := func(ctx context.Context, h *harness.Run) (string, error) {
		proc, err := h.Start(ctx, h.Command(p.environment(h), "debug", "models", "--bundled"))
		if err != nil {
			return "", err
		}
		var all []byte
		for line, err := range proc.Lines() {
			all = append(all, line...)
			if err != nil {
				return "", err
			}
		}
		if !json.Valid(all) {
			return "", p.unconfirmed("it does not list its models " + proc.Ending())
		}
		return string(all), nil
	}
	listed, err := Program.Run(ctx, p.cfg.Command, model.Request{}, list)
	if err != nil {
		return nil, err
	}
	var catalogue struct {
		Models []map[string]json.RawMessage `json:"models"`
	}
	if json.Unmarshal([]byte(listed), &catalogue) != nil || len(catalogue.Models) == 0 {
		return nil, p.unconfirmed("its list of models has another form")
	}
	for _, m := range catalogue.Models {
		m["apply_patch_tool_type"] = []byte("null")
		m["experimental_supported_tools"] = []byte("[]")
		m["supports_search_tool"] = []byte("false")
		delete(m, "tool_mode")
		delete(m, "multi_agent_version")
	}
	return json.Marshal(catalogue)
}
