package e2e

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"

	_ "github.com/ratatoskr/ratatoskr/internal/coordinate/mcpserver" // for the test cache
)

// mcpClient is npm's MCP SDK, connected to a `ratatoskr mcp` of its own.
type mcpClient struct {
	t     *testing.T
	tools string
	in    io.Writer
	out   *bufio.Reader
}

func connectMCP(t *testing.T, h *hub, flags ...string) *mcpClient {
	ctx, cancel := context.WithTimeout(context.Background(), 2*patience)
	t.Cleanup(cancel)
	cmd := node(ctx, t, append([]string{"testdata/mcp.cjs", binary, "mcp", "--home", h.dir}, flags...)...)
	cmd.Env = append(cmd.Env, h.env...)
	in, err := cmd.StdinPipe()
	must(t, err)
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() {
		in.Close()
		must(t, cmd.Wait())
	})
	c := &mcpClient{t: t, in: in, out: bufio.NewReader(out)}
	c.tools, err = c.out.ReadString('\n')
	must(t, err)
	return c
}

func (c *mcpClient) call(wantError bool, tool, arguments string) string {
	c.t.Helper()
	fmt.Fprintf(c.in, "{\"name\": %q, \"arguments\": {%s}}\n", tool, arguments)
	line, err := c.out.ReadBytes('\n')
	must(c.t, err)
	var result struct {
		IsError bool
		Text    string
	}
	must(c.t, json.Unmarshal(line, &result))
	if result.IsError != wantError {
		c.t.Fatalf("%s: %s", tool, line)
	}
	return result.Text
}

// do calls a coordination tool on the mission "m".
func (c *mcpClient) do(tool, arguments string) string {
	c.t.Helper()
	return c.call(false, "coordination_"+tool, strings.TrimSuffix(`"mission_id": "m",`+arguments, ","))
}

func (c *mcpClient) refuses(reason, tool, arguments string) {
	c.t.Helper()
	contains(c.t, c.call(true, "coordination_"+tool, `"mission_id": "m",`+arguments), reason)
}

func TestAnIndependentMCPClientReportsAndOnlyACoordinatorDecides(t *testing.T) {
	h := newHub(t, nil)
	repo := shop(t)
	h.run("repo", "add", repo)
	h.up()
	worker, lead := connectMCP(t, h, "--worker", "codex", "--dir", repo), connectMCP(t, h, "--coordinator", "--dir", repo)
	equal(t, "a coordinator's tools", strings.Count(lead.tools, "coordination_"), 12)
	lacks(t, worker.tools, "review", "promote", "approval")

	contains(t, lead.do("start", `"objective": "Where does it start?"`), `"repo":"shop"`)
	lead.do("worker_create", `"worker_id": "other"`)
	contains(t, lead.do("assign", `"worker_id": "other", "assignment": "Read main.go"`), "Read main.go")
	const finding = `"summary": "It starts in main.", "claim_key": "entry", "claim_value": "main", "confidence": 1, ` +
		`"evidence": [{"kind": "file", "reference": %q}]`
	out := worker.do("report_finding", fmt.Sprintf(finding, "main.go:3"))
	contains(t, out, `"worker_id":"codex"`, `"verified":true`)
	id := regexp.MustCompile(`"finding_id":"[^"]+"`).FindString(out)
	accept := `"decisions": [{` + id + `, "status": "accepted", "promote": true}`

	before := mission{h}.do("audit-report")
	worker.refuses("only as the worker codex", "report_finding", `"worker_id": "other", "summary": "x"`)
	worker.refuses("does not exist", "report_finding", fmt.Sprintf(finding, "gone.go"))
	worker.refuses("is outside", "report_finding", fmt.Sprintf(finding, "../elsewhere"))
	worker.refuses("without --coordinator", "promote", id)
	worker.refuses("without --coordinator", "review_finding", id+`, "status": "accepted"`)
	worker.refuses("without --coordinator", "apply_approval", accept+"]")
	lead.refuses("name the worker", "report_finding", `"summary": "x"`)
	lead.refuses("status", "apply_approval", accept+`, {"finding_id": "f-0"}]`)
	lead.refuses("nothing was applied", "apply_approval", accept+`, {"finding_id": "f-0", "status": "rejected"}]`)
	contains(t, worker.do("merge_brief", ""), `"new":1`)
	lacks(t, worker.do("checkout", ""), "It starts in main.")
	equal(t, "the log", mission{h}.do("audit-report"), before)

	contains(t, lead.do("merge_brief", ""), `"new":1`)
	contains(t, lead.do("approval_packet", ""), id)
	lead.do("review_finding", id+`, "status": "accepted"`)
	lead.do("promote", id)
	lead.do("apply_approval", accept+"]")
	contains(t, worker.do("checkout", ""), id, "entry = main")
	contains(t, worker.do("performance_ledger", ""), `"promoted":1`)
	contains(t, worker.do("handoff", `"summary": "Done."`), id)
	contains(t, worker.call(false, "read_shell", `"lookup": "log", "repo": "shop"`), "First commit")
	contains(t, worker.call(false, "session_status", ""), "No session")
	contains(t, h.run("audit"), "The log is whole")
}

func TestNobodyOutsideReportsInASessionsMission(t *testing.T) {
	h := newHub(t, answers())
	id := h.up().owner.ask("!sessie research Anything", "receipt, odin result").last().tag("session")
	m := mission{h}
	before := m.do("audit-report", "--mission", id)
	contains(t, before, "worker by owner: odin")
	const reason = "only the hub's own workers"
	m.refuses(reason, "report", "--mission", id, "--worker", "odin", "--summary", "x")
	m.refuses(reason, "worker create", "--mission", id, "--worker", "auditor")
	for _, flags := range [][]string{nil, {"--worker", "odin"}} {
		contains(t, connectMCP(t, h, flags...).call(true, "coordination_report_finding",
			fmt.Sprintf(`"mission_id": %q, "worker_id": "odin", "summary": "x"`, id)), reason)
	}
	equal(t, "the log", m.do("audit-report", "--mission", id), before)
}

func TestMCPNeedsNoHomeFolder(t *testing.T) {
	c := connectMCP(t, bareHub(t))
	c.do("start", `"objective": "Look."`)
	contains(t, c.call(true, "session_status", ""), "ratatoskr init")
}
