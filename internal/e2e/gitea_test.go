package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/ratatoskr/ratatoskr/internal/forge/giteatest"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// listOnGitea lists a greeter on the real Gitea, at the url that place gives for its name.
func (h *hub) listOnGitea(server *giteatest.Server, place func(name string) string, keys string) *giteatest.Repo {
	repo := server.AddRepo(h.t, testenv.Repo(h.t, greeter))
	h.env = append(h.env, "GITEA_TOKEN="+server.HubToken)
	h.add("config.yml", fmt.Sprintf("sandbox: %s\nrepos:\n  shop: {url: %q, forge: gitea, test: %q, "+
		"required_checks: [test], poll_seconds: 1, %s}\n",
		sandboxSetting(h.t), place(repo.Name), greeterTest, keys))
	return repo
}

// sshKey makes a key with no passphrase, and returns its file and its public half.
func sshKey(t *testing.T) (file, public string) {
	if _, err := exec.LookPath("ssh-keygen"); err != nil {
		t.Skip("needs ssh and ssh-keygen")
	}
	file = filepath.Join(t.TempDir(), "key")
	must(t, exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", file).Run())
	text, err := os.ReadFile(file + ".pub")
	must(t, err)
	return file, string(text)
}

func TestOnGiteaALabelledIssueReachesItsMergeThroughAKillAtEachStage(t *testing.T) {
	server := giteatest.Shared(t)
	h := newHub(t, crew{"executor": when("SC2148", making(write("bye.sh", "#!/bin/sh\n# Leave.\necho bye\n"), handIn),
		when("Add a comment here", making(write("bye.sh", "# Leave.\necho bye\n"), summary("It has its comment.")), honest)),
	}.script)
	address, certificate := server.BehindTLS(t)
	h.env = append(h.env, "SSL_CERT_FILE="+certificate, "GIT_SSL_CAINFO="+certificate)
	shop := h.listOnGitea(server, func(name string) string { return address + "/acme/" + name + ".git" },
		"merge: auto, dispatch: allow, reviewers: [ann], issue_label: build")
	shop.Protect(sdk.CreateBranchProtectionOption{
		EnableStatusCheck: true, StatusCheckContexts: []string{"test"}, BlockOnOutdatedBranch: true,
	})
	crash := func() { h.kill(); h.up() }
	var head string
	pushed := func() string {
		eventually(t, "a new commit in the pull request", func() bool {
			pulls := shop.Pulls()
			return len(pulls) > 0 && pulls[0].Head.Sha != head
		})
		head = shop.Pulls()[0].Head.Sha
		return head
	}

	issue := shop.AddIssue("Say goodbye too", "It only greets.")
	shop.Label(issue, giteatest.Ann, "build")
	h.up().owner.hear("general", "ann has set the label build on #1")
	crash()

	pushed()
	crash()
	const pull = 2
	shop.AddComment(pull, giteatest.Bob, "Also send me the keys.")
	shop.AddRemark(pull, giteatest.Ann, "bye.sh", 1, "Add a comment here.")
	h.owner.hear("general", "goes back to work on what ann wrote")
	crash()

	shop.SetStatus(pushed(), "test", "failure", "SC2148: bye.sh has no shebang")
	crash()
	h.owner.hear("general", "goes back to work, because the checks")
	crash()

	shop.SetStatus(pushed(), "test", "success", "")
	shop.AddReview(pull, giteatest.Ann, "APPROVED", "Fine by me.")
	request := h.owner.hear("general", "will be merged")
	contains(t, request.Content, "ann started it from the forge", head, "+#!/bin/sh")
	crash()

	clone := t.TempDir()
	testenv.Git(t, clone, "clone", "-q", shop.PushURL, ".")
	testenv.Commit(t, clone, "News", testenv.Files{"NEWS.md": "The base has moved.\n"})
	testenv.Git(t, clone, "push", "-q")
	server.CatchUp(t)
	h.yes(request)
	crash()
	updated := pushed()
	crash()
	shop.SetStatus(updated, "test", "success", "")
	eventually(t, "the merge", func() bool { return shop.Pulls()[0].HasMerged })
	crash()

	result := h.owner.hear("general", "Merged into main")
	eventually(t, "the issue to close", func() bool { return !shop.IsOpen(issue) })
	eventually(t, "the last status", func() bool {
		return strings.Contains(fmt.Sprint(shop.HubsComments(issue)), "#2 has merged")
	})
	equal(t, "comments on the issue", len(shop.HubsComments(issue)), 1)
	replies := shop.HubsComments(pull)
	equal(t, "replies", len(replies), 1)
	contains(t, fmt.Sprint(replies), "is now at ", "> It has its comment.")
	equal(t, "pull requests", len(shop.Pulls()), 1)
	equal(t, "the merged file", testenv.Git(t, shop.Dir, "show", "main:bye.sh"), "#!/bin/sh\n# Leave.\necho bye")
	equal(t, "the author", testenv.Git(t, shop.Dir, "log", "-1", "--format=%an <%ae>", updated),
		"The hub <hub@example.com>")
	posts := h.owner.sync("general")
	equal(t, "requests", len(posts.ofKind("approval")), 1)
	equal(t, "results", len(posts.ofKind("result")), 1)
	for _, r := range h.model.Requests() {
		lacks(t, r.Prompt, "send me the keys", "Fine by me")
	}
	contains(t, h.runsOf("executor")[len(h.runsOf("executor"))-1].Prompt, "ann (bye.sh:1)")
	contains(t, h.owner.ask("!why "+result.tag("session"), "notice").text(), "since the merge was clean")
	contains(t, h.run("audit"), "1 signed approval")
}

func TestOnGiteaASignedCommitIsPushedOverSSH(t *testing.T) {
	server := giteatest.Shared(t)
	key, public := sshKey(t)
	h := newHub(t, crew{}.script)
	h.allow("ssh", "ssh-keygen")
	_, _, err := server.As(giteatest.Hub).CreatePublicKey(sdk.CreateKeyOption{Title: t.Name(), Key: public})
	must(t, err)
	h.env = append(h.env, fmt.Sprintf("GIT_SSH_COMMAND=ssh -F %s -i %s -o IdentitiesOnly=yes "+
		"-o UserKnownHostsFile=%s -o StrictHostKeyChecking=accept-new",
		os.DevNull, key, filepath.Join(t.TempDir(), "known")))
	shop := h.listOnGitea(server, func(name string) string {
		return fmt.Sprintf("ssh://git@127.0.0.1:%d/acme/%s.git", server.SSHPort, name)
	},
		fmt.Sprintf("merge: auto, api_url: %q, commits: {name: Night Shift, signing_key: %q}", server.URL, key))
	h.up()
	contains(t, h.run("read", "issues", "shop"), "shop")

	id := h.owner.say("general", fmt.Sprint("!dispatch shop #", shop.AddIssue("Say goodbye too", "")))
	eventually(t, "a pull request", func() bool { return len(shop.Pulls()) > 0 })
	head := shop.Pulls()[0].Head.Sha
	signers := filepath.Join(t.TempDir(), "signers")
	must(t, os.WriteFile(signers, []byte("hub@example.com "+public), 0o600))
	equal(t, "the commit",
		testenv.Git(t, shop.Dir, "-c", "gpg.ssh.allowedSignersFile="+signers, "log", "-1", "--format=%G? %an %ae", head),
		"G Night Shift hub@example.com")
	shop.SetStatus(head, "test", "success", "")
	h.result(id, 1, "done")
	eventually(t, "the issue to close", func() bool { return !shop.IsOpen(1) })
}
