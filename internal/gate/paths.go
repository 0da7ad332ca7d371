package gate

import (
	"path"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/project"
)

var (
	testFolder = pattern(`(^|/)(tests?|spec|__tests__)/`)
	testName   = pattern(`^test_|^tests?\.([cm]?[jt]s|py|sh|rb|c)$|(_test|\.test|\.spec|Test)\.`)
	fixture    = pattern(`(^|/)(testdata|test[-_](data|files|cases)|fixtures?|goldens?|__(fixtures|snapshots|mocks)__|` +
		`expected)/|\.(golden|snap|ambr|expected)$`)
	proseName = pattern(`(?i)\.(md|markdown|rst|adoc|texi|[1-9])$|^docs?/.*\.(txt|png|jpe?g|gif|svg)$|` +
		`(^|/)(readme|licen[sc]e|copying|notice|authors|contribut\w+|change(s|log)|history|news|release-notes|todo)(\.txt)?$`)

	ciFolder = pattern(`(^|/)(\.(github|gitea|forgejo)/(workflows|actions)|\.github/scripts|\.gitlab/ci|` +
		`\.(ci|circleci|buildkite|woodpecker|semaphore|teamcity|tekton|azure-pipelines|gitlab-ci|builds))(/|$)|` +
		`^(ci/|\.github$)`)
	ciName = pattern(`^jenkinsfile|\.jenkinsfile$|\.gitlab-ci\.ya?ml$|^\.(drone|cirrus)\.(star|jsonnet)$|` +
		`^\.?(travis|drone|woodpecker|cirrus|appveyor|azure-pipelines|bitbucket-pipelines|cloudbuild|buildspec|buildkite|` +
		`codemagic|bitrise)([.-].*)?\.ya?ml$|^action\.ya?ml$`)

	// A word is lower case, Capitalised or an ACRONYM. Digits separate words.
	word          = pattern(`[A-Z]?[a-z]+|[A-Z]+`)
	acronymEnd    = pattern(`([A-Z])([A-Z][a-z])`)
	sensitiveWord = set(`auth authn authz authenticate authenticated authentication authenticator authorize authorise
		authorized authorizer authorization authorisation oauth oidc openid saml sso ldap jwt mfa totp otp webauthn passkey
		login logout signin signup session cookie token password passwd htpasswd credential secret apikey keychain keyring
		keystore vault env npmrc pypirc netrc crypto cryptography crypt bcrypt cipher encrypt encryption decrypt decryption
		hmac signing tls ssl ssh cert certificate pem payment billing invoice stripe paypal wallet permission privilege acl
		rbac iam sudo sudoers codeowners security sandbox firewall csrf cors xss sanitize sanitizer dockerfile containerfile
		docker`)
)

func isTest(name string) bool {
	return !IsCI(name) && (testFolder().MatchString(name) || testName().MatchString(path.Base(name)))
}

func isProse(name string) bool {
	return proseName().MatchString(name) && !project.IsManifest(name) && path.Base(name) != "CMakeLists.txt"
}

// IsCI reports whether a path configures a common CI system.
func IsCI(name string) bool {
	name = strings.ToLower(path.Clean(name))
	return ciFolder().MatchString(name) || ciName().MatchString(path.Base(name))
}

// IsSensitive reports whether a change to a path wants a security review. It
// goes by whole words, so authToken.ts does and author.go does not.
func IsSensitive(name string) bool {
	words := word().FindAllString(acronymEnd().ReplaceAllString(name, "$1 $2"), -1)
	for i := range len(words) - 1 { // api_key, sign-in and OpenID are one word too
		words = append(words, words[i]+words[i+1])
	}
	return IsCI(name) || path.Ext(name) == ".key" || slices.ContainsFunc(words, func(w string) bool {
		w = strings.ToLower(w)
		return sensitiveWord[w] || sensitiveWord[strings.TrimSuffix(w, "s")]
	})
}
