package registry

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// oneOf matches any of the patterns, which spaces separate, as a whole and in any letter case.
func oneOf(patterns string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(` + strings.Join(strings.Fields(patterns), "|") + `)$`)
}

// variable matches the variables that pass. The settings in the files of Go, pip,
// Poetry and Cargo pass as variables too.
var variable = oneOf(`
	(HTTPS?|ALL|FTP|NO)_PROXY
	(NIX_)?SSL_CERT_(FILE|DIR) (CURL|REQUESTS)_CA_BUNDLE NODE_EXTRA_CA_CERTS NODE_USE_(SYSTEM_CA|ENV_PROXY)
	GIT_SSL_(CAINFO|CAPATH|NO_VERIFY|CERT|KEY)
	GO(PROXY|NOPROXY|PRIVATE|SUMDB|NOSUMDB|INSECURE|VCS|TOOLCHAIN)
	P?NPM_CONFIG_(REGISTRY|(HTTPS_|NO_?)?PROXY|CA|CAFILE|STRICT_SSL|NODEDIR|DISTURL|_AUTH|_AUTHTOKEN)
	NPM_CONFIG_(REPLACE_REGISTRY_HOST|OMIT_LOCKFILE_REGISTRY_RESOLVED)
	YARN_(REGISTRY|CAFILE|STRICT_SSL|(HTTPS?_)?PROXY|NPM_REGISTRY_SERVER|NPM_AUTH_(TOKEN|IDENT)|NPM_ALWAYS_AUTH)
	YARN_((HTTPS_)?CA_FILE_PATH|ENABLE_STRICT_SSL|UNSAFE_HTTP_WHITELIST)
	COREPACK_(NPM_(REGISTRY|TOKEN|USERNAME|PASSWORD)|INTEGRITY_KEYS|ENABLE_AUTO_PIN)
	PIP_((EXTRA_)?INDEX_URL|NO_INDEX|FIND_LINKS|TRUSTED_HOST|PROXY|(CLIENT_)?CERT|(DEFAULT_)?TIMEOUT|RETRIES)
	UV_((DEFAULT_)?INDEX|(EXTRA_)?INDEX_URL|INDEX_STRATEGY|INDEX_\w+_(USERNAME|PASSWORD)|FIND_LINKS|INSECURE_HOST)
	UV_(NATIVE_TLS|SYSTEM_CERTS|HTTP_TIMEOUT|PYTHON_INSTALL_MIRROR) SSL_CLIENT_CERT
	POETRY_(REPOSITORIES_\w+_URL|CERTIFICATES_\w+_CERT|HTTP_BASIC_\w+_(USERNAME|PASSWORD))
	CARGO_(HTTP_(PROXY|CAINFO|PROXY_CAINFO|CHECK_REVOKE|MULTIPLEXING|TIMEOUT)|NET_(RETRY|GIT_FETCH_WITH_CLI))
	CARGO_(REGISTRIES_\w+_(INDEX|PROTOCOL|TOKEN|CREDENTIAL_PROVIDER)|REGISTRY_GLOBAL_CREDENTIAL_PROVIDERS)`)

// javaProperty matches the options of a JVM that pass.
var javaProperty = oneOf(`-D(https?\.(proxy\w+|nonProxyHosts)|javax\.net\.ssl\.\w+)`)

func (r *reader) variables() {
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		switch {
		case name == "MAVEN_OPTS" || name == "JAVA_TOOL_OPTIONS":
			r.javaOptions(name, value)
		case variable.MatchString(name):
			r.passVariable(name, name, value)
		case slices.Contains(r.listed, name):
			r.setenv(name, value)
			r.Secrets = append(r.Secrets, secretsOf(value)...)
		}
	}
}

// passVariable gives a setting from source to the command as a variable, if that variable may pass.
func (r *reader) passVariable(source, name, value string) {
	if !variable.MatchString(name) {
		return
	}
	if admitted, ok := r.admit(source, name, value); ok {
		r.setenv(name, admitted)
	}
}

func (r *reader) javaOptions(name, options string) {
	var kept []string
	for option := range strings.FieldsSeq(options) {
		key, value, _ := strings.Cut(option, "=")
		if !javaProperty.MatchString(key) {
			continue
		}
		if admitted, ok := r.admit(name, key, value); ok {
			kept = append(kept, key+"="+admitted)
		}
	}
	if len(kept) > 0 {
		r.setenv(name, strings.Join(kept, " "))
	}
}

// variableName spells a key of a tool's file as that tool's variable.
func variableName(tool, key string) string {
	return strings.ToUpper(tool + "_" + strings.NewReplacer("-", "_", ".", "_").Replace(key))
}

// inHome returns a path in the user's home, or "" for a user who has none.
func (r *reader) inHome(path string) string { return under(r.home, path) }

// inConfig returns a path where XDG has the user's settings.
func (r *reader) inConfig(path string) string {
	if dir := os.Getenv("XDG_CONFIG_HOME"); dir != "" {
		return under(dir, path)
	}
	return r.inHome(filepath.Join(".config", path))
}

// inSystemConfig differs from inConfig on macOS, where some tools follow Apple's custom.
func inSystemConfig(path string) string {
	dir, _ := os.UserConfigDir() // without that folder there is no such file
	return under(dir, path)
}

func under(dir, path string) string {
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, path)
}
