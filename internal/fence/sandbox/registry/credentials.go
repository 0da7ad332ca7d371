package registry

import (
	"encoding/base64"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	// secretKey matches the settings whose value is a credential.
	secretKey = regexp.MustCompile(`(?i)(_auth|token|authident|password|passphrase|extraheader|httpheaders\..*value|` +
		`(^|:)key)$`)
	// privateKey matches the settings that go with a credential. They are withheld too, but are not
	// searched for as secrets.
	privateKey = regexp.MustCompile(`(?i)(username|proxyuser|client.cert|keyfile|keyfilepath|ssl_?key|keystore)$`)

	// A password may hold any character, so the user's part of an address runs to its last @:
	// a POSIX expression takes the longest match.
	userinfo = regexp.MustCompilePOSIX(`(^|://)([^/ ]+|[^/ :]+:[^/ ][^ ,|]*[^/ ])@`)
	query    = regexp.MustCompile(`(://[^\s?]*)\?([^\s,|]+)`)
	// reference is a variable in a file of npm, Yarn or Maven.
	reference = regexp.MustCompile(`\$\{(?:env\.)?([A-Za-z_]\w*)(?:\?|:?-[^}]*)?\}`)
)

// admit returns what may pass of a setting from source, which is a variable's
// name or a file's path.
func (r *reader) admit(source, key, value string) (string, bool) {
	listed := slices.Contains(r.listed, source)
	if filepath.IsAbs(source) {
		expanded, nowListed, ok := r.expand(value, listed)
		if !ok {
			// An address passes with its variables unfilled, or the tool would turn to a public registry.
			bare, _ := splitAddress(value)
			return bare, strings.Contains(value, "://") && !secretKey.MatchString(key)
		}
		value, listed = expanded, nowListed
	}
	bare, secrets := splitAddress(value)
	if slices.Contains(r.private, source) && len(secrets) == 0 {
		bare, secrets = splitPath(bare)
	}
	whole := value != "" && (secretKey.MatchString(key) || privateKey.MatchString(key))
	if whole && secretKey.MatchString(key) {
		secrets = append(secrets, forms(value)...)
	}
	if whole || len(secrets) > 0 {
		r.hideIfShared(source)
		if !listed {
			r.Withheld = append(r.Withheld, source)
			return bare, !whole
		}
		r.Secrets = append(r.Secrets, secrets...)
	}
	if rest, ok := strings.CutPrefix(value, "~/"); ok && r.home != "" {
		value = filepath.Join(r.home, rest)
	}
	if !secretKey.MatchString(key) {
		r.Readable = append(r.Readable, paths(value)...)
	}
	return value, true
}

// expand fills in the variables that a file's setting names. Any of them may be a credential,
// so the result passes only if the file is listed, or all of the variables are.
func (r *reader) expand(value string, fileListed bool) (expanded string, listed, ok bool) {
	listed, ok = fileListed, true
	expanded = reference.ReplaceAllStringFunc(value, func(text string) string {
		name := reference.FindStringSubmatch(text)[1]
		content, set := os.LookupEnv(name)
		switch {
		case !set:
			return text
		case name == "HOME":
		case slices.Contains(r.listed, name):
			listed = true
		case fileListed:
			r.Secrets = append(r.Secrets, secretsOf(content)...)
		default:
			r.Withheld, ok = append(r.Withheld, name), false
		}
		return content
	})
	return expanded, listed, ok
}

// hideIfShared hides a file of the system, which a command could otherwise read whole.
func (r *reader) hideIfShared(source string) {
	if filepath.IsAbs(source) && (r.home == "" || !strings.HasPrefix(source, r.home+"/")) {
		r.Hidden = append(r.Hidden, source)
	}
}

// splitAddress takes the logins and queries out of the addresses in value.
func splitAddress(value string) (bare string, secrets []string) {
	bare = userinfo.ReplaceAllStringFunc(value, func(text string) string {
		parts := userinfo.FindStringSubmatch(text)
		if parts[2] == "git" { // the account of every forge's SSH
			return text
		}
		login, err := url.PathUnescape(parts[2])
		if err != nil {
			login = parts[2]
		}
		secrets = slices.Concat(secrets, forms(parts[2]), forms(login))
		return parts[1]
	})
	for _, parts := range query.FindAllStringSubmatch(bare, -1) {
		secrets = append(secrets, parts[2])
	}
	return query.ReplaceAllString(bare, "$1"), secrets
}

// secretsOf returns what is secret in the value of a variable that the owner vouches for.
func secretsOf(value string) []string {
	if _, secrets := splitAddress(value); len(secrets) > 0 {
		return secrets
	}
	if strings.Contains(value, "://") || len(paths(value)) > 0 {
		_, secrets := splitPath(value)
		return secrets
	}
	return forms(value)
}

var (
	addressPath = regexp.MustCompile(`(://[^/\s]+)(/[^\s,|]*)`)
	pathToken   = regexp.MustCompile(`^[\w-]*(\d[\w-]*[A-Za-z]|[a-z][A-Z])[\w-]*$`)
)

// splitPath takes what looks like a token out of the paths of the addresses in value: a part
// of 12 characters or more that mixes letters with digits, or small letters with capitals.
func splitPath(value string) (bare string, secrets []string) {
	bare = addressPath.ReplaceAllStringFunc(value, func(text string) string {
		m := addressPath.FindStringSubmatch(text)
		parts := strings.Split(m[2], "/")
		for i, part := range parts {
			if len(part) >= 12 && pathToken.MatchString(part) {
				secrets, parts[i] = append(secrets, part), "withheld"
			}
		}
		return m[1] + strings.Join(parts, "/")
	})
	return bare, secrets
}

// forms returns a credential as it is, as HTTP sends it, and without a user's name or a scheme before it.
func forms(credential string) []string {
	all := []string{credential, base64.StdEncoding.EncodeToString([]byte(credential))}
	user, password, isLogin := strings.Cut(credential, ":")
	if isLogin {
		all = append(all, password)
	}
	if isLogin && len(user) >= 12 && pathToken.MatchString(user) { // a token can stand for the user's name
		all = append(all, user)
	}
	return append(all, credential[strings.LastIndexByte(credential, ' ')+1:])
}

// paths returns the files and folders of this machine that value names.
func paths(value string) []string {
	words := strings.FieldsFunc(strings.ReplaceAll(value, "file://", " "), func(c rune) bool {
		return strings.ContainsRune(" \t\n,|:", c)
	})
	return slices.DeleteFunc(append(words, value), func(path string) bool {
		_, err := os.Stat(path)
		return !filepath.IsAbs(path) || strings.HasPrefix(path, "//") || err != nil
	})
}
