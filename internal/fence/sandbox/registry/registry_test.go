package registry

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

const token = "made-up-token-1"

// newUser empties the environment, and returns a home with the files.
func newUser(t *testing.T, files testenv.Files, env ...string) string {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); name != "PATH" && name != "TMPDIR" {
			t.Setenv(name, "")
			os.Unsetenv(name)
		}
	}
	home := t.TempDir()
	testenv.Write(t, home, files)
	for _, pair := range append(env, "HOME="+home, "GOENV="+home+"/.config/go/env", "POETRY_CONFIG_DIR="+home+"/poetry") {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	return home
}

func read(t *testing.T, listed ...string) Settings {
	t.Helper()
	s, err := Read(t.Context(), listed)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// given is all that a command would get.
func given(s Settings) string {
	return fmt.Sprintf("%s\n%s\n%s", strings.Join(s.Env, "\n"), s.Files, s.Cargo)
}

// Each case has a setting that passes, one that does not ("other"), and a credential.
var cases = []struct{ source, text, passes string }{
	{"HTTPS_PROXY", "http://me:" + token + "@proxy.test:3128", "HTTPS_PROXY=http://proxy.test:3128"},
	{"http_proxy", "me:" + token + "@proxy.test:3128", "http_proxy=proxy.test:3128"},
	{"ALL_PROXY", "socks5://me:a@b/" + token + "@proxy.test", "ALL_PROXY=socks5://proxy.test"},
	{"GOPROXY", "https://a.test,https://" + token + "@b.test|direct", "GOPROXY=https://a.test,https://b.test|direct"},
	{"PIP_INDEX_URL", "https://a.test/simple?key=" + token, "PIP_INDEX_URL=https://a.test/simple"},
	{"MAVEN_OPTS", "-Dother -Dhttps.proxyHost=a.test -Dhttps.proxyPassword=" + token, "=-Dhttps.proxyHost=a.test"},
	{".config/go/env", "GOFLAGS=other\nGOPROXY=https://me:" + token + "@a.test\n", "GOPROXY=https://a.test"},
	{
		".npmrc", "; note\nother=1\n@a:registry = https://a.test/@a/\n//a.test/:_authToken=" + token,
		`@a:registry="https://a.test/@a/"`,
	},
	{".config/pnpm/rc", "other=1\nstrict-ssl=false\n_auth=" + token, "strict-ssl=false"},
	{".yarnrc", "other 1\nregistry \"https://me:" + token + "@a.test\"\n", `"registry" "https://a.test"`},
	{
		".yarnrc.yml", "other: 1\nnpmScopes:\n  a:\n    npmRegistryServer: https://a.test\n    npmAuthToken: " + token,
		"npmRegistryServer: https://a.test",
	},
	{
		".config/pip/pip.conf",
		"[global]\nother = 1\nextra-index-url =\n  https://a.test\n  https://me:" + token + "@b.test\n",
		"PIP_EXTRA_INDEX_URL=https://a.test https://b.test",
	},
	{
		".config/uv/uv.toml", "other = 1\n[[index]]\nurl = 'https://me:" + token + "@a.test'\n",
		"[[index]]\nurl = 'https://a.test'",
	},
	{
		"poetry/auth.toml", "other = 1\n[certificates.my-co]\ncert = false\n[http-basic.my-co]\npassword = '" + token + "'",
		"POETRY_CERTIFICATES_MY_CO_CERT=false",
	},
	{
		".cargo/config.toml",
		"[build]\nother = 1\n[source.crates-io]\nreplace-with = 'a'\n[registries.a]\ntoken = '" + token + "'",
		"replace-with = 'a'",
	},
	{
		".m2/settings.xml", `<?xml version="1.0" encoding="ISO-8859-1"?><settings xmlns="urn:a"><other>1</other>` +
			"<mirrors><mirror><url>https://a.test</url></mirror></mirrors>\n<!-- caf\xe9 -->" +
			"<servers><server><id>a</id><password>" + token + "</password></server></servers></settings>",
		"<settings><mirrors><mirror><url>https://a.test</url></mirror></mirrors>",
	},
	{
		".gitconfig", "[url \"git@other.test:\"]\ninsteadOf = x\n[url \"https://me:" + token + "@a.test/\"]\ninsteadOf = y\n",
		"[url \"https://a.test/\"]\ninsteadof = \"y\"",
	},
	{".config/git/config", "[http]\nsslVerify = no\nextraHeader = Authorization: Bearer " + token, `sslverify = "no"`},
	{".netrc", "machine a.test login me password " + token, ""},
	{".git-credentials", "https://me:" + token + "@a.test\n", ""},
}

func TestACredentialPassesOnlyWhenListed(t *testing.T) {
	for _, c := range cases {
		for style, text := range map[string]string{
			"plain": c.text, "Windows": "\uFEFF" + strings.ReplaceAll(c.text, "\n", "\r\n"),
		} {
			isFile := strings.ContainsAny(c.source, "./")
			if !isFile && style != "plain" {
				continue
			}
			t.Run(c.source+"/"+style, func(t *testing.T) {
				source := c.source
				if isFile {
					source = newUser(t, testenv.Files{c.source: text}) + "/" + c.source
				} else {
					newUser(t, nil, c.source+"="+text, "other=1")
				}
				without, with := read(t), read(t, source)
				got := given(without)
				if !strings.Contains(got, c.passes) || strings.Contains(got, token) || !slices.Contains(without.Withheld, source) {
					t.Errorf("unlisted: got %s, withheld %q; want %s", got, without.Withheld, c.passes)
				}
				secret := slices.ContainsFunc(with.Secrets, func(s string) bool { return strings.HasSuffix(s, token) })
				if got := given(with); !strings.Contains(got, token) || strings.Contains(got, "other") || !secret {
					t.Errorf("listed: got %s, with the secrets %q", got, with.Secrets)
				}
				if strings.Contains(string(with.Cargo), token) {
					t.Error("the credential would be written in the cache")
				}
			})
		}
	}
}

func TestAFileThatNamesAVariable(t *testing.T) {
	home := newUser(t, testenv.Files{
		".npmrc": "//a.test/:_authToken=${ACME}\nregistry=https://a.test/${ACME}/\n",
	}, "ACME="+token)
	s := read(t)
	if got := given(s); !strings.Contains(got, `registry="https://a.test/${ACME}/"`) ||
		strings.Contains(got, "_authToken") || !slices.Contains(s.Withheld, "ACME") {
		t.Errorf("unlisted: got %s, withheld %q", given(s), s.Withheld)
	}
	for _, item := range []string{"ACME", home + "/.npmrc"} {
		if s := read(t, item); strings.Count(string(s.Files[".npmrc"]), token) != 2 || !slices.Contains(s.Secrets, token) {
			t.Errorf("with %s: got %s", item, given(s))
		}
	}
}

func TestAnAddressPassesWithoutALoginFromAVariable(t *testing.T) {
	newUser(t, testenv.Files{".npmrc": "registry=https://me:${ACME}@a.test/\nproxy=${ACME}"}, "ACME="+token)
	got := given(read(t))
	if !strings.Contains(got, `registry="https://a.test/"`) || strings.Contains(got, "ACME") ||
		strings.Contains(got, token) {
		t.Errorf("got %q", got)
	}
}

// A container's mount of a file that does not exist is a folder.
func TestABlankFileOrAFolderHasNoSettings(t *testing.T) {
	newUser(t, testenv.Files{mavenFile: "\uFEFF\r\n", ".npmrc/a": ""})
	if s := read(t); s.Files[mavenFile] != nil {
		t.Errorf("got %s", given(s))
	}
}

func TestACertificateIsReadableAndAKeyOnlyWhenListed(t *testing.T) {
	home := newUser(t, testenv.Files{
		".npmrc": "cafile=~/ca.pem\n//a.test/:keyfile=~/key.pem", "ca.pem": "", "key.pem": "",
	})
	if got := read(t).Readable; !slices.Contains(got, home+"/ca.pem") || slices.Contains(got, home+"/key.pem") {
		t.Errorf("unlisted: got %q", got)
	}
	if got := read(t, home+"/.npmrc").Readable; !slices.Contains(got, home+"/key.pem") {
		t.Errorf("listed: got %q", got)
	}
}

func TestASharedFileWithACredentialIsHidden(t *testing.T) {
	shared := t.TempDir()
	testenv.Write(t, shared, testenv.Files{"pip.conf": "[global]\nindex-url=https://me:" + token + "@a.test"})
	newUser(t, nil, "PIP_CONFIG_FILE="+shared+"/pip.conf")
	if got := read(t).Offline().Hidden; !slices.Contains(got, shared+"/pip.conf") {
		t.Errorf("got %q", got)
	}
}

func TestOfflineKeepsOnlyTheNamesOfRegistries(t *testing.T) {
	newUser(t, testenv.Files{".npmrc": "registry=https://npm.test", uvFile: "index-url='https://uv.test'"},
		"HTTP_PROXY=http://proxy.test", "CARGO_REGISTRIES_A_INDEX=https://cargo.test")
	got := given(read(t).Offline())
	if strings.Count(got, ".test") != 2 || !strings.Contains(got, "uv.test") || !strings.Contains(got, "cargo.test") {
		t.Errorf("got %s", got)
	}
}

func TestRefusalsNameTheFileAndQuoteNothing(t *testing.T) {
	home := newUser(t, testenv.Files{
		".cargo/credentials.toml": "token = " + token, ".m2/settings.xml": "<a><" + token + "></a>",
	})
	_, err := Read(t.Context(), []string{home + "/.ssh/id"})
	for _, want := range []string{
		"credentials.toml does not parse", "settings.xml does not parse", ".ssh/id, which is not",
	} {
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), token) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
}

func TestATokenInThePathOrTheUserOfAListedAddressIsACredential(t *testing.T) {
	const secret = "madeup0token1"
	newUser(t, nil, "UV_INDEX_URL=https://a.test/"+secret+"/simple", "ACME=https://a.test/"+secret+"2/simple",
		"PIP_INDEX_URL=https://"+secret+"3:x-oauth-basic@a.test")
	listed := []string{"UV_INDEX_URL", "ACME", "PIP_INDEX_URL"}
	for _, want := range []string{secret, secret + "2", secret + "3"} {
		if s := read(t, listed...); !slices.Contains(s.Secrets, want) || !strings.Contains(given(s), want) {
			t.Errorf("the set-up does not get %s as a secret: %q", want, s.Secrets)
		}
	}
	s, err := ReadWithout(t.Context(), listed)
	if err != nil || strings.Contains(given(s), secret) || !strings.Contains(given(s), "UV_INDEX_URL=https://a.test/") {
		t.Error(given(s), err)
	}
}
