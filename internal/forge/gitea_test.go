package forge_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

func TestOnGiteaAMergeWaitsForEachRule(t *testing.T) {
	d := newChange(t, "gitea")
	d.pushByHand("main", "main", testenv.Files{"README": "later"})
	d.push()
	d.gitea.Protect(sdk.CreateBranchProtectionOption{
		EnableStatusCheck: true, StatusCheckContexts: []string{"test"}, RequiredApprovals: 1, BlockOnOutdatedBranch: true,
	})
	d.gitea.SetStatus(d.change.Commit, "test", "failure", "cart.go:7 leaks")
	d.wantLight(0, forge.Red, "cart.go:7 leaks")
	wantWait(t, d.merge(), "status checks")
	d.turnGreen()
	wantWait(t, d.merge(), "approvals")
	d.gitea.AddReview(d.number, "ann", "APPROVED", "")
	wantIs(t, d.merge(), forge.ErrBehind)
	d.wantOnBase("cart.go", "old")
}

func TestOnGiteaTheRulesAreNamed(t *testing.T) {
	d := newChange(t, "gitea")
	wantLimits(t, d)
	d.gitea.Protect(sdk.CreateBranchProtectionOption{
		EnableStatusCheck: true, StatusCheckContexts: []string{"CI / *", "lint"}, RequiredApprovals: 1,
		EnableMergeWhitelist: true, MergeWhitelistUsernames: []string{"ann"},
	})
	d.repo.RequiredChecks = []string{"CI / test"}
	wantLimits(t, d, "may not merge into main", "needs an approving review", `needs the checks ["lint"]`)

	t.Setenv("GITEA_TOKEN", "wrong")
	_, err := d.forges.Rights(t.Context(), d.repo)
	wantError(t, err, "check the token in GITEA_TOKEN")
}

// A real Gitea keeps a job's log only for a runner, so this server answers as its API describes.
func TestOnGiteaAFailedActionGivesItsLog(t *testing.T) {
	d := openChange(t, "git")
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	defer server.Close()
	page := "/acme/shop/actions/runs/4"
	for path, body := range map[string]string{
		"commits": fmt.Sprintf(`[{"sha": %q}]`, d.git("rev-parse", "main")),
		"commits/{commit}/statuses": `[{"id": 1, "context": "CI / test", "status": "failure", ` +
			`"target_url": "` + page + `/jobs/1"}]`,
		"actions/runs": `{"workflow_runs": [{"id": 40, "html_url": "` + page + `"}]}`,
		"actions/runs/40/jobs": `{"jobs": [{"id": 8, "html_url": "` + page + `/jobs/0"}, ` +
			`{"id": 9, "html_url": "` + page + `/jobs/1"}]}`,
		"actions/jobs/9/logs": "2026-01-01T12:00:00.0000000Z --- FAIL: TestCart\n",
	} {
		mux.HandleFunc("/api/v1/repos/acme/shop/"+path, func(w http.ResponseWriter, req *http.Request) {
			if req.FormValue("page") == "2" {
				fmt.Fprint(w, "[]")
				return
			}
			fmt.Fprint(w, body)
		})
	}
	d.repo = config.Repo{Name: "shop", URL: server.URL + "/acme/shop.git", Forge: "gitea"}
	d.last.Base = d.git("rev-parse", "main") // so that no merge is tried
	d.wantLight(0, forge.Red, "/jobs/1\n--- FAIL: TestCart")
}

func wantLimits(t *testing.T, d *testChange, parts ...string) {
	t.Helper()
	limits := must(d.forges.Rights(t.Context(), d.repo)).Limits
	if len(limits) != len(parts) {
		t.Fatalf("got %q, want one for each of %q", limits, parts)
	}
	for i, part := range parts {
		if !strings.Contains(limits[i], part) {
			t.Errorf("got %q, want %q in it", limits[i], part)
		}
	}
}
