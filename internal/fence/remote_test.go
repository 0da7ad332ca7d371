package fence

import (
	"context"
	"encoding/pem"
	"errors"
	"io/fs"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

const secret = "s3cret-token"

// serveTLS starts a server that git trusts.
func serveTLS(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	dir := t.TempDir()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	testenv.Write(t, dir, testenv.Files{"ca.pem": string(certificate)})
	t.Setenv("GIT_SSL_CAINFO", filepath.Join(dir, "ca.pem"))
	return server
}

// privateRepo serves the repository at dir to whoever knows the secret, and
// tells anyone else what they sent.
func privateRepo(dir string) http.HandlerFunc {
	backend := &cgi.Handler{
		Path: must(exec.LookPath("git")), Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1"},
	}
	return func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); password != secret && user != secret {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			http.Error(w, "not "+password, http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}
}

func withToken(token string) Auth {
	return func(context.Context, config.Repo, string) (string, error) { return token, nil }
}

func TestCredentialsLeaveNoTrace(t *testing.T) {
	source := testenv.Repo(t, testenv.Files{"a": "1"})
	url := serveTLS(t, privateRepo(source)).URL + "/.git"
	withUser := func(user string) string { return strings.Replace(url, "://", "://"+user+"@", 1) }

	// The user's git would store what it is given, and a wrapper records its arguments.
	home := t.TempDir()
	testenv.Write(t, home, testenv.Files{".gitconfig": "[credential]\nhelper = store\n"})
	wrapper := "#!/bin/sh\necho \"$@\" >> \"$HOME/argv\"\nexec " + must(exec.LookPath("git")) + " \"$@\"\n"
	if err := os.WriteFile(filepath.Join(home, "git"), []byte(wrapper), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", home)
	t.Setenv("PATH", home+":"+os.Getenv("PATH"))
	view := func(url string, auth Auth) error {
		_, err := NewMirrors(must(os.MkdirTemp(home, "mirrors")), auth).View(t.Context(), shop(url))
		return err
	}

	if err := errors.Join(view(url, withToken(secret)), view(withUser("me:"+secret), nil)); err != nil {
		t.Error(err)
	}
	for _, err := range []error{
		view(url, nil),
		view(url, withToken("wrong-"+secret)),
		view(withUser("me:wrong-"+secret), nil),
		view(withUser("me:"+secret)+"/%zz", nil),
	} {
		if err == nil || strings.Contains(err.Error(), secret) {
			t.Errorf("got %v, want an error with no secret", err)
		}
	}
	err := filepath.WalkDir(home, func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && strings.Contains(string(must(os.ReadFile(path))), secret) {
			t.Errorf("%s holds the secret", path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}

	t.Setenv("HOME", t.TempDir())
	if err := view(withUser(secret), nil); err != nil {
		t.Errorf("a token as the user name: %v", err)
	}
}

func TestARedirectGetsNoToken(t *testing.T) {
	elsewhere := serveTLS(t, privateRepo(testenv.Repo(t, nil)))
	server := serveTLS(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere.URL+r.URL.RequestURI(), http.StatusFound)
	})
	_, err := NewMirrors(t.TempDir(), withToken(secret)).Fetch(t.Context(), shop(server.URL+"/.git"))
	wantError(t, err, "terminal prompts disabled")
}

func TestViewOfARemoteAges(t *testing.T) {
	source := testenv.Repo(t, testenv.Files{"a": "1"})
	server := serveTLS(t, privateRepo(source))
	m, repo := NewMirrors(t.TempDir(), withToken(secret)), shop(server.URL+"/.git")
	age := func() {
		then := time.Now().Add(-2 * viewMaxAge)
		if err := os.Chtimes(must(m.slot(repo)).stampFile(), then, then); err != nil {
			t.Fatal(err)
		}
	}
	must(m.View(t.Context(), repo))
	testenv.Commit(t, source, "Two", testenv.Files{"a": "2"})
	wantFiles(t, must(m.View(t.Context(), repo)), testenv.Files{"a": "1"})
	age()
	wantFiles(t, must(m.View(t.Context(), repo)), testenv.Files{"a": "2"})
	age()
	server.Close()
	_, err := m.View(t.Context(), repo)
	wantError(t, err, "could not fetch shop")
}

func TestStoppingEndsAllOfGit(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	hungUp := make(chan struct{})
	server := serveTLS(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done() // the connection belongs to a child of git
		close(hungUp)
	})
	m := NewMirrors(t.TempDir(), nil)
	if _, err := m.Fetch(ctx, shop(server.URL)); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	<-hungUp
	must(m.Fetch(t.Context(), shop(testenv.Repo(t, nil))))
}
