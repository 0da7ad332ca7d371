package claudecode

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/agent/harness"
)

// loginEnvironment returns the variables that the program needs to find its login. With withToken,
// they include a login that is itself a variable, CLAUDE_CODE_OAUTH_TOKEN.
func loginEnvironment(withToken bool) []string {
	env := harness.Environment(func(name string) bool {
		return name == "HOME" || name == "CLAUDE_CONFIG_DIR" || strings.HasPrefix(name, "XDG_") ||
			name == "CLAUDE_CODE_OAUTH_TOKEN" && withToken
	})
	return append(env, "DISABLE_AUTOUPDATER=1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
}

// Folder is where the program keeps its login and settings.
func Folder() string {
	home, _ := os.UserHomeDir() // without a home folder there is no login to find
	return cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude"))
}

// SignedOut reports whether the program says that it has neither a login nor a cloud.
func SignedOut(path string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, path, "auth", "status", "--json")
	cmd.Dir, cmd.Env, cmd.WaitDelay = "/", append(loginEnvironment(true), cloud()...), time.Second
	out, _ := cmd.Output() // the program exits with 1 when it is signed out
	status := struct{ LoggedIn bool }{true}
	return json.Unmarshal(out, &status) == nil && !status.LoggedIn
}

var (
	usesCloud = regexp.MustCompile(`(?i)^CLAUDE_CODE_USE_(BEDROCK|VERTEX|FOUNDRY)=(1|true|yes|on)$`)
	ofCloud   = regexp.MustCompile(`^(CLAUDE_CODE_(USE|SKIP)_(BEDROCK|VERTEX|FOUNDRY)|` +
		`ANTHROPIC_(BEDROCK|VERTEX|FOUNDRY|DEFAULT_[A-Z]+_MODEL)|` +
		`AWS_|AZURE_|CLOUD_ML_REGION=|VERTEX_REGION_|` +
		`GOOGLE_(APPLICATION_CREDENTIALS|CLOUD_PROJECT)=|GCLOUD_PROJECT=|CLOUDSDK_CONFIG=)`)
)

// cloud returns the variables that lead the program to Bedrock, Vertex or Foundry, if the owner uses one. They are
// in the hub's environment, or under "env" in the program's settings, which a run does not load.
func cloud() (env []string) {
	var settings struct{ Env map[string]json.RawMessage }
	data, _ := os.ReadFile(filepath.Join(Folder(), "settings.json")) // most owners have no such file
	_ = json.Unmarshal(data, &settings)
	all := os.Environ()
	for name, raw := range settings.Env {
		value := string(raw) // a number or a truth value is meant as it is written
		_ = json.Unmarshal(raw, &value)
		all = append(all, name+"="+value)
	}
	used := false
	for _, entry := range all {
		used = used || usesCloud.MatchString(entry)
		if ofCloud.MatchString(entry) {
			env = append(env, entry)
		}
	}
	if !used {
		return nil
	}
	return env
}

// OnCloud reports whether a run with no key is paid for by the token, at Bedrock, Vertex or Foundry.
func OnCloud() bool { return cloud() != nil }

var secretName = regexp.MustCompile(`^[^=]*(KEY|SECRET|TOKEN)=`)

// CloudSecrets returns the credentials with which the program reaches its cloud.
func CloudSecrets() (secrets []string) {
	for _, entry := range cloud() {
		if name := secretName.FindString(entry); name != "" {
			secrets = append(secrets, entry[len(name):])
		}
	}
	return secrets
}
