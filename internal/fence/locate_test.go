package fence

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

func TestLocate(t *testing.T) {
	dir := must(filepath.EvalSymlinks(t.TempDir()))
	work, bare := filepath.Join(dir, "My Shop"), filepath.Join(dir, "store.git")
	testenv.Git(t, dir, "init", "-q", work)
	testenv.Git(t, dir, "init", "-q", "--bare", bare)
	testenv.Write(t, work, testenv.Files{"sub/file": ""})

	for input, want := range map[string]string{
		work:                                "my-shop " + work,
		work + "/sub/":                      "my-shop " + work,
		work + "/.git":                      "my-shop " + work,
		bare + "/refs":                      "store " + bare,
		"file://" + bare:                    "store " + bare,
		"https://git.example/a/Shop.git/":   "shop https://git.example/a/Shop.git/",
		"ssh://git@git.example:22/a/v1.2":   "v1.2 ssh://git@git.example:22/a/v1.2",
		"git@git.example:a/shop_window.git": "shop_window git@git.example:a/shop_window.git",
	} {
		if repo, err := Locate(t.Context(), input); err != nil || repo.Name+" "+repo.URL != want {
			t.Errorf("Locate(%q) = %+v, %v; want %s", input, repo, err, want)
		}
	}
	for input, want := range map[string]string{
		dir:                               "git init",
		dir + "/missing":                  "check the path",
		"":                                "absolute path",
		"acme/shop":                       "absolute path",
		"--upload-pack=x:y":               "absolute path",
		"ext::sh":                         "absolute path",
		"ssh://-oProxyCommand=x/shop":     "absolute path",
		"ftp://git.example/shop":          "absolute path",
		"me:hunter2@git.example:shop":     "absolute path",
		"https://git.example":             "no name",
		"https://me:hunter2@git.example/": "leave that part out",
		"https://hunter2@git.example/a":   "leave that part out",
		"ssh://me:hunter2@git.example/a":  "leave that part out",
	} {
		_, err := Locate(t.Context(), input)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Locate(%q) gives %v, want %q and no password", input, err, want)
		}
	}
}
