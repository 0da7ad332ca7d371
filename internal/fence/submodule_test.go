package fence

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// addSubmodule commits the HEAD of lib at path, and does not check it out. Its
// address is lib, unless another is given.
func addSubmodule(t *testing.T, source, path, lib string, address ...string) {
	t.Helper()
	for key, value := range map[string]string{"path": path, "url": append(address, lib)[0]} {
		testenv.Git(t, source, "config", "-f", ".gitmodules", "submodule."+path+"."+key, value)
	}
	testenv.Git(t, source, "add", ".gitmodules")
	testenv.Git(t, source, "update-index", "--add", "--cacheinfo", submodule,
		testenv.Git(t, lib, "rev-parse", "HEAD"), path)
	testenv.Git(t, source, "commit", "-qm", "Add "+path)
}

func checkOutBase(t *testing.T, url string) (string, error) {
	m, dir := NewMirrors(t.TempDir(), withToken(secret)), t.TempDir()
	return dir, m.CheckoutAt(t.Context(), shop(url), must(m.Fetch(t.Context(), shop(url))).Head(), dir)
}

func TestNestedSubmodulesAreFetchedOnce(t *testing.T) {
	source, lib, inner := testenv.Repo(t, nil), testenv.Repo(t, nil), testenv.Repo(t, testenv.Files{"x": "pinned"})
	testenv.Git(t, inner, "tag", "v2")
	addSubmodule(t, lib, "deep/inner", inner, "../"+filepath.Base(inner))
	addSubmodule(t, source, "my lib.v1", lib)
	testenv.Commit(t, inner, "Later", testenv.Files{"x": "later"})
	w := startWork(t, source)
	sh(t, source, "rm -rf "+lib+" "+inner)
	for _, dir := range []string{w.Dir, w.checkOut(w.base)} {
		wantOutput(t, dir, `git submodule update -q --init --recursive 2>/dev/null; git status --short
			cd my*/deep/inner; git describe --tags; cat x`, "v2\npinned")
	}

	w.do("cd my*; echo edited > deep/inner/x")
	got := must(w.m.Altered(t.Context(), w.repo, w.base, w.Dir))
	if !slices.Equal(got, []string{"my lib.v1/deep/inner/x"}) {
		t.Errorf("altered: %q", got)
	}
}

func TestASubmodulesAddressComesFromTheBase(t *testing.T) {
	source, other := testenv.Repo(t, nil), testenv.Repo(t, testenv.Files{"private": "1"})
	addSubmodule(t, source, "lib", testenv.Repo(t, testenv.Files{"x": "1"}))
	w := startWork(t, source)
	commit := w.do(`git config -f .gitmodules submodule.lib.url /nowhere
		git -c protocol.file.allow=always submodule add -q `+other+` other`, ".gitmodules", "other").Commit
	sh(t, w.m.Dir(w.repo), "rm -r submodules")
	wantOutput(t, w.checkOut(commit), "ls -A lib other", "lib:\n.git\nx\n\nother:")
}

func TestASubmoduleCanBeRemovedOrReplacedByFiles(t *testing.T) {
	source, lib := testenv.Repo(t, nil), testenv.Repo(t, testenv.Files{"x": "1"})
	addSubmodule(t, source, "a", lib)
	addSubmodule(t, source, "b", lib)
	w := startWork(t, source)
	commit := w.do("git rm -q a; rm -rf b/.git", ".gitmodules", "a", "b", "b/x").Commit
	wantOutput(t, w.checkOut(commit), "ls -A b; ls", "x\nb")
}

func TestSubmodulesOfARemoteRepository(t *testing.T) {
	source, lib := testenv.Repo(t, nil), testenv.Repo(t, testenv.Files{"x": "1"})
	server := serveTLS(t, privateRepo(filepath.Dir(source)))
	url := server.URL + "/" + filepath.Base(source)
	addSubmodule(t, source, "lib", lib, "../"+filepath.Base(lib))
	wantOutput(t, must(checkOutBase(t, url)), "cat lib/x", "1")

	for _, local := range []string{lib, "file://" + lib, "file://localhost" + lib, "lib"} {
		addSubmodule(t, source, "lib", lib, local)
		_, err := checkOutBase(t, url)
		wantError(t, err, "its submodule lib: its address on the base names no server")
	}

	// Nor may a remote submodule of a local repository name a folder.
	outer := testenv.Repo(t, nil)
	addSubmodule(t, source, "lib", lib)
	addSubmodule(t, outer, "shop", source, url)
	_, err := checkOutBase(t, outer)
	wantError(t, err, "its submodule shop: its submodule lib: its address on the base names no server")
}

func TestRelativeAddresses(t *testing.T) {
	for _, c := range [][3]string{
		{"https://host/acme/shop.git", "../lib.git", "https://host/acme/lib.git"},
		{"https://host/acme/shop/", "../../../../lib", "https://host/lib"},
		{"git@host:acme/shop.git", "../../other/lib", "git@host:other/lib"},
		{"ssh://git@host:22/shop", "./lib", "ssh://git@host:22/shop/lib"},
		{"file:///src/shop", "../lib", "/src/lib"},
	} {
		if got := joinAddress(c[0], c[1]); got != c[2] {
			t.Errorf("%s from %s is %s", c[1], c[0], got)
		}
	}
}

func TestTheOwnersCheckoutOfASubmoduleServesFirst(t *testing.T) {
	source, lib := testenv.Repo(t, nil), testenv.Repo(t, testenv.Files{"x": "1"})
	testenv.Git(t, source, "-c", "protocol.file.allow=always", "submodule", "add", "-q", lib, "lib")
	testenv.Git(t, filepath.Join(source, "lib"), "checkout", "-q", "--detach")
	testenv.Commit(t, filepath.Join(source, "lib"), "Not pushed", testenv.Files{"x": "2"})
	testenv.Commit(t, source, "Add lib", nil)
	wantOutput(t, must(checkOutBase(t, source)), "cat lib/x", "2")
}

func TestASubmoduleThatCannotBeFetched(t *testing.T) {
	source := testenv.Repo(t, nil)
	addSubmodule(t, source, "lib", testenv.Repo(t, nil), filepath.Join(t.TempDir(), "gone"))
	t.Setenv("HOME", t.TempDir())
	wantOutput(t, must(NewMirrors(t.TempDir(), nil).View(t.Context(), shop(source))), "ls -A lib", "")

	_, err := checkOutBase(t, source)
	wantError(t, err, "its submodule lib: could not fetch")
	advice := strings.Split(err.Error(), "`")
	sh(t, source, "HOME="+os.Getenv("HOME")+" "+advice[len(advice)-2])
	wantOutput(t, must(checkOutBase(t, source)), "ls -A lib", "")
}

func TestGitmodulesAsPeopleSaveIt(t *testing.T) {
	source, lib := testenv.Repo(t, nil), testenv.Repo(t, testenv.Files{"x": "1"})
	for _, path := range []string{"lib", "unwanted", "undeclared"} {
		addSubmodule(t, source, path, lib)
	}
	testenv.Write(t, source, testenv.Files{".gitmodules": "\uFEFF[submodule \"a\"]\r\n  Path=lib\r\n" +
		"\tURL = " + lib + " \r\n" +
		"[submodule \"b\"]\r\npath = unwanted\r\nurl = /nowhere\r\nupdate = none\r\n"})
	testenv.Git(t, source, "commit", "-qm", "Edit by hand", ".gitmodules")
	wantOutput(t, must(checkOutBase(t, source)), "ls */*", "lib/x")
}

func TestTheViewFollowsSubmodules(t *testing.T) {
	m, source, lib := NewMirrors(t.TempDir(), nil), testenv.Repo(t, nil), testenv.Repo(t, nil)
	for _, version := range []string{"1", "2"} {
		testenv.Commit(t, lib, "Next", testenv.Files{"x": version})
		addSubmodule(t, source, "lib", lib)
		wantOutput(t, must(m.View(t.Context(), shop(source))), "cat lib/x", version)
	}
	testenv.Git(t, source, "rm", "-q", "--cached", "lib")
	testenv.Git(t, source, "commit", "-qm", "Remove lib")
	wantOutput(t, must(m.View(t.Context(), shop(source))), "ls", "")
}
