package fence

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

const trackBins = "*.bin filter=lfs diff=lfs merge=lfs -text\n"

// lfsRepo is a person's repository that keeps old.bin in LFS.
func lfsRepo(t *testing.T) string {
	if _, err := exec.LookPath("git-lfs"); err != nil {
		t.Skip("needs git-lfs")
	}
	source := testenv.Repo(t, testenv.Files{"plain.bin": "from before LFS\n"})
	testenv.Write(t, source, testenv.Files{".gitattributes": trackBins, "old.bin": "old\n"})
	testenv.Git(t, source, "lfs", "install", "--local", "--skip-repo")
	testenv.Git(t, source, "add", ".gitattributes", "old.bin")
	testenv.Git(t, source, "commit", "-qm", "Use LFS")
	return source
}

func oidOf(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

func TestLFSContentLandsInACheckedOutBase(t *testing.T) {
	source := lfsRepo(t)
	w := startWork(t, source)
	wantOutput(t, w.Dir, "echo edited > old.bin; git stash -q -- old.bin; cat old.bin plain.bin", "old\nfrom before LFS")
	commit := w.do("echo new > g.bin", "g.bin").Commit
	wantOutput(t, w.checkOut(commit),
		"cat g.bin; git status --short g.bin old.bin; git cat-file -p HEAD:g.bin | grep -c ^oid", "new\n1")
	w.land(commit)
	wantOutput(t, source, "cat g.bin", "new")
	wantOutput(t, must(w.m.View(t.Context(), w.repo)), "cat g.bin old.bin", "new\nold")
}

func TestLFSContentLandsInABareRepositoryFromAnotherMachine(t *testing.T) {
	lfsRepo(t)
	bare := filepath.Join(t.TempDir(), "my shop")
	testenv.Git(t, testenv.Repo(t, testenv.Files{"before.bin": "1"}), "clone", "-q", "--bare", ".", bare)
	worker, hub := startWork(t, bare), startWork(t, bare)
	commit := worker.do("git lfs track '*.bin'; echo new > g.bin", ".gitattributes", "g.bin").Commit
	if err := hub.m.Unbundle(t.Context(), hub.repo, must(worker.m.Bundle(t.Context(), worker.repo, commit))); err != nil {
		t.Fatal(err)
	}
	hub.land(commit)
	wantOutput(t, startWork(t, bare).Dir, "cat g.bin; git cat-file -p HEAD:g.bin | grep -c ^oid", "new\n1")
}

func TestLFSContentCountsTowardsABundlesLimit(t *testing.T) {
	w := startWork(t, lfsRepo(t))
	commit := w.do("echo new > g.bin", "g.bin").Commit
	must(0, os.Truncate(w.slot.contentFile(oidOf("new\n")), maxBundleBytes+1))
	_, err := w.m.Bundle(t.Context(), w.repo, commit)
	wantError(t, err, "takes at most 64")
}

// lfsServer speaks the batch API of LFS, beside git, to whoever knows the secret.
type lfsServer struct {
	objects  sync.Map // from id to content
	readOnly atomic.Bool
	git      http.HandlerFunc
}

func (s *lfsServer) serve(w http.ResponseWriter, r *http.Request) {
	switch _, password, _ := r.BasicAuth(); {
	case password != secret || !strings.Contains(r.URL.Path, "/info/lfs/"):
		s.git(w, r)
	case r.Method == http.MethodPut:
		s.objects.Store(path.Base(r.URL.Path), must(io.ReadAll(r.Body)))
	case r.Method == http.MethodGet:
		if content, ok := s.objects.Load(path.Base(r.URL.Path)); ok {
			_, _ = w.Write(content.([]byte))
		}
	case path.Base(r.URL.Path) == "batch":
		s.batch(w, r)
	default:
		http.NotFound(w, r)
	}
}

func (s *lfsServer) batch(w http.ResponseWriter, r *http.Request) {
	var batch struct {
		Operation string `json:"operation"`
		Objects   []struct {
			OID     string                       `json:"oid"`
			Size    int                          `json:"size"`
			Actions map[string]map[string]string `json:"actions"`
		} `json:"objects"`
	}
	must(0, json.NewDecoder(r.Body).Decode(&batch))
	if batch.Operation == "upload" && s.readOnly.Load() {
		http.Error(w, "", http.StatusForbidden)
		return
	}
	for i, object := range batch.Objects {
		href := "https://" + r.Host + path.Dir(r.URL.Path) + "/" + object.OID
		batch.Objects[i].Actions = map[string]map[string]string{batch.Operation: {"href": href}}
	}
	w.Header().Set("Content-Type", "application/vnd.git-lfs+json")
	must(0, json.NewEncoder(w).Encode(batch))
}

func TestLFSOverHTTPSGoesWhereTheBaseSays(t *testing.T) {
	source := lfsRepo(t)
	testenv.Git(t, source, "config", "http.receivepack", "true")
	server := &lfsServer{git: privateRepo(source)}
	server.objects.Store(oidOf("old\n"), []byte("old\n"))
	url := serveTLS(t, server.serve).URL + "/.git"
	elsewhere := serveTLS(t, func(http.ResponseWriter, *http.Request) { t.Error("the agent's address was used") }).URL

	w := startWork(t, url)
	commit := w.do("echo new > g.bin; for key in url pushurl; do git config -f .lfsconfig lfs.$key "+elsewhere+"; done",
		".lfsconfig", "g.bin").Commit
	must(0, os.Remove(w.slot.contentFile(oidOf("old\n"))))
	wantOutput(t, w.checkOut(commit), "cat old.bin g.bin", "old\nnew")

	server.readOnly.Store(true)
	err := w.m.Push(t.Context(), w.repo, branch, "", commit)
	if _, refused := errors.AsType[*RefusedError](err); !refused ||
		testenv.Git(t, source, "branch", "--list", branch) != "" {
		t.Errorf("a push without its content gave %v", err)
	}
	server.readOnly.Store(false)
	must(0, w.m.Push(t.Context(), w.repo, branch, "", commit))
	if content, _ := server.objects.Load(oidOf("new\n")); fmt.Sprintf("%s", content) != "new\n" {
		t.Errorf("the server has %q", content)
	}

	testenv.Commit(t, source, "Name a folder", testenv.Files{".lfsconfig": "[lfs]\nurl = file://" + source + "\n"})
	_, err = checkOutBase(t, url)
	wantError(t, err, "lfs.url in .lfsconfig: its address on the base names no server")
}

func TestLFSContentInASubmodule(t *testing.T) {
	source := testenv.Repo(t, nil)
	addSubmodule(t, source, "lib", lfsRepo(t))
	w := startWork(t, source)
	wantOutput(t, w.Dir, "cat lib/old.bin", "old")
	if ignored := w.do(":").Ignored; len(ignored) > 0 {
		t.Errorf("changed in the submodule: %q", ignored)
	}
}

func TestLFSContentThatIsLost(t *testing.T) {
	source := lfsRepo(t)
	sh(t, source, "rm -r .git/lfs")
	_, err := checkOutBase(t, source)
	wantError(t, err, "could not fetch its LFS content")
	wantOutput(t, must(NewMirrors(t.TempDir(), nil).View(t.Context(), shop(source))), "grep -c ^oid old.bin", "1")

	home := t.TempDir()
	testenv.Write(t, home, testenv.Files{".gitconfig": "[lfs]\nfetchexclude = old.bin\n"})
	t.Setenv("HOME", home)
	startWork(t, source).do("grep ^oid old.bin")
}

func TestWithoutGitLFS(t *testing.T) {
	w := startWork(t, testenv.Repo(t, nil))
	testenv.Write(t, w.Dir, testenv.Files{".gitattributes": trackBins, "g.bin": "new"})
	t.Setenv("PATH", strings.TrimPrefix(testenv.Env(t)[0], "PATH="))
	_, err := w.Commit(t.Context(), "Work")
	wantError(t, err, "git-lfs is not on the hub's PATH")
}

func TestLFSHidesNothingFromTheGates(t *testing.T) {
	w := startWork(t, lfsRepo(t))
	large := strings.Repeat("x", 1<<20-4) + "the key" + strings.Repeat("x", 1<<20)
	testenv.Write(t, w.Dir, testenv.Files{"large.bin": large})
	snapshot := w.do("echo rm -r > old.bin", "large.bin", "old.bin")
	patch := must(w.m.Patch(t.Context(), w.repo, snapshot.Commit))
	if !strings.HasSuffix(patch, "\n+rm -r") || len(patch) > 2000 {
		t.Errorf("the patch is %.2000s", patch)
	}
	if before, after, err := w.m.Contents(t.Context(), w.repo, snapshot.Changes[1]); before != "old" || after != "rm -r" {
		t.Errorf("got %q, %q, %v", before, after, err)
	}
	wantError(t, w.m.Added(t.Context(), w.repo, snapshot.Commit, func(path, text string) error {
		if strings.Contains(text, "the key") {
			return errors.New(path)
		}
		return nil
	}), "large.bin")
}
