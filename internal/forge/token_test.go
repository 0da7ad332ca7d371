package forge

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ratatoskr/ratatoskr/config"
)

func TestTokens(t *testing.T) {
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	t.Setenv("GITHUB_TOKEN", "")
	t.Setenv("OTHER_TOKEN", "from-env\n")
	var settings config.GitHub
	f := New(t.TempDir(), func() *config.Config { return &config.Config{GitHub: settings} })
	want := func(url, want string) {
		t.Helper()
		if got, err := f.gitToken(t.Context(), config.Repo{Forge: "git"}, url); got != want || err != nil {
			t.Errorf("with %+v, the token for %s is %q, %v; want %q", settings, url, got, err, want)
		}
	}

	want("https://github.com/acme/shop.git", "")

	if err := os.WriteFile(filepath.Join(bin, "gh"), []byte("#!/bin/sh\necho \"gh-for-$4\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	settings.APIURL = "https://git.example/api/v3"
	if got := f.Secrets(); len(got) > 0 {
		t.Errorf("Secrets ran gh: %q", got)
	}
	want("https://git.example/acme/shop.git", "gh-for-git.example")
	want("https://github.com/acme/shop.git", "")

	settings = config.GitHub{TokenEnv: "OTHER_TOKEN"}
	if got := f.Secrets(); !slices.Equal(got, []string{"gh-for-git.example", "from-env"}) {
		t.Errorf("Secrets() = %q", got)
	}
	want("https://GitHub.com/acme/shop.git", "from-env")
	for _, url := range []string{
		"http://github.com/a/b", "https://github.com.example/a/b", "https://github.com:8443/a/b",
		"https://github.com@git.example/a/b",
	} {
		want(url, "")
	}
}
