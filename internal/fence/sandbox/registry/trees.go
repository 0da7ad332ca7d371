package registry

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"gopkg.in/yaml.v3"
)

const uvFile = ".config/uv/uv.toml"

// A tree is a TOML or YAML file, whose shape is its tool's business.
type tree = map[string]any

// prune returns what passes of node: the leaves whose dotted path matches keys. It returns nil if no leaf passes.
func (r *reader) prune(source, path string, node any, keys *regexp.Regexp) any {
	switch node := node.(type) {
	case tree:
		kept := tree{}
		for key, child := range node {
			if child := r.prune(source, strings.TrimPrefix(path+"."+key, "."), child, keys); child != nil {
				kept[key] = child
			}
		}
		if len(kept) > 0 {
			return kept
		}
	case []any:
		var kept []any
		for _, child := range node {
			if child := r.prune(source, path, child, keys); child != nil {
				kept = append(kept, child)
			}
		}
		if len(kept) > 0 {
			return kept
		}
	default:
		if node == nil || !keys.MatchString(path) {
			return nil
		}
		if value, ok := r.admit(source, path, fmt.Sprint(node)); ok {
			if _, isText := node.(string); isText {
				return value
			}
			return node
		}
	}
	return nil
}

// merged returns what passes of the files. A later file wins over an earlier file.
func (r *reader) merged(files []string, keys *regexp.Regexp, unmarshal func([]byte, any) error) (tree, error) {
	all := tree{}
	err := r.each(files, func(file, text string) error {
		var whole tree
		err := unmarshal([]byte(text), &whole)
		kept, _ := r.prune(file, "", whole, keys).(tree)
		maps.Copy(all, kept)
		return err
	})
	return all, err
}

var berryKey = oneOf(`
	((npmScopes|npmRegistries)\..+\.)?(npmRegistryServer|npmAlwaysAuth|npmAuthToken|npmAuthIdent)
	(networkSettings\..+\.)?(https?Proxy|(https)?CaFilePath|https(Cert|Key)FilePath) enableStrictSsl unsafeHttpWhitelist`)

func (r *reader) yarnBerry() error {
	kept, err := r.merged([]string{r.inHome(".yarnrc.yml")}, berryKey, yaml.Unmarshal)
	if err == nil && len(kept) > 0 {
		r.Files[".yarnrc.yml"], err = yaml.Marshal(kept)
	}
	return err
}

var uvKey = oneOf(`index\.(name|url|default|explicit|format|authenticate)
	(pip\.)?((extra-)?index-url|no-index|find-links|index-strategy)
	native-tls system-certs allow-insecure-host (https?|no)-proxy python-install-mirror`)

func (r *reader) uv() error {
	files := []string{"/etc/uv/uv.toml", cmp.Or(os.Getenv("UV_CONFIG_FILE"), r.inConfig("uv/uv.toml"))}
	kept, err := r.merged(files, uvKey, toml.Unmarshal)
	if err == nil && len(kept) > 0 {
		r.Files[uvFile], err = toml.Marshal(kept)
	}
	return err
}

func (r *reader) poetry() error {
	dir := cmp.Or(os.Getenv("POETRY_CONFIG_DIR"), inSystemConfig("pypoetry"))
	return r.asVariables("poetry", under(dir, "config.toml"), under(dir, "auth.toml"))
}

var cargoSourceKey = oneOf(`source\..+\.(replace-with|registry|local-registry|directory|git|branch|tag|rev)`)

// cargo passes all that it can as variables, because Cargo's home lies in the cache.
// Only a replaced source has no variable.
func (r *reader) cargo() error {
	dir := cmp.Or(os.Getenv("CARGO_HOME"), r.inHome(".cargo"))
	files := []string{under(dir, "config.toml"), under(dir, "config")}
	unlisted := reader{home: r.home}
	sources, err := unlisted.merged(files, cargoSourceKey, toml.Unmarshal)
	if err == nil && len(sources) > 0 {
		r.Cargo, err = toml.Marshal(sources)
	}
	if err != nil {
		return err
	}
	r.Readable = append(r.Readable, unlisted.Readable...)
	return r.asVariables("cargo", append(files, under(dir, "credentials.toml"), under(dir, "credentials"))...)
}

// asVariables passes the settings in a tool's TOML files as that tool's variables.
func (r *reader) asVariables(tool string, files ...string) error {
	return r.each(files, func(file, text string) error {
		var whole tree
		err := toml.Unmarshal([]byte(text), &whole)
		r.flatten(file, tool, whole)
		return err
	})
}

func (r *reader) flatten(source, prefix string, node tree) {
	for _, key := range slices.Sorted(maps.Keys(node)) {
		switch name := variableName(prefix, key); child := node[key].(type) {
		case tree:
			r.flatten(source, name, child)
		case []any:
			r.passVariable(source, name, strings.TrimSpace(fmt.Sprintln(child...)))
		default:
			r.passVariable(source, name, fmt.Sprint(child))
		}
	}
}
