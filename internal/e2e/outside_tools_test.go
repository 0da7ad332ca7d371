package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ratatoskr/ratatoskr/internal/modeltest"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// referenceServer returns the script of one of the protocol's own servers.
func referenceServer(t *testing.T, name string) string {
	return filepath.Join(testenv.NodeModules(t), "@modelcontextprotocol/server-"+name, "dist/index.js")
}

// grantOdin gives odin a skill with those tools.
func (h *hub) grantOdin(tools string) {
	h.add("handbook/inventory/skills-register.yml",
		"  - {slug: outside, description: Use other programs., tools: ["+tools+"]}\n")
	h.replace("handbook/docs/agents/odin.md", "skills: [read-state", "skills: [outside, read-state")
}

func outsideTools(r request) string {
	outside := slices.DeleteFunc(slices.Clone(r.Tools), func(tool string) bool { return !strings.Contains(tool, "__") })
	return strings.Join(outside, " ")
}

func TestAnOutsideToolReadsAtOnceAndWritesAfterAYes(t *testing.T) {
	script, folder := referenceServer(t, "filesystem"), t.TempDir()
	testenv.Write(t, folder, testenv.Files{"note": "Buy acorns."})
	writing := fmt.Sprintf(`{"path": %q, "content": "first", "content": "Sold."}`, folder+"/made")
	h := newHub(t, when("your call to write_file has run", always("It is written."),
		calling("files__read_text_file", fmt.Sprintf(`{"path": %q}`, folder+"/note"),
			"files__write_file", writing, "files__write_file", writing,
			"files__move_file", `{}`, "files__write_file", `{"content": "x"}`)))
	h.allow("node")
	h.add("config.yml", fmt.Sprintf("mcp_servers:\n  files: {command: [node, %q, %q], "+
		"read_only: [read_text_file], tools: [write_file]}\n", script, folder))
	h.grantOdin("mcp__files")
	contains(t, h.run("doctor"), "files has the 2 tools")

	id, request := h.up().owner.request("Note it")
	contains(t, h.owner.first("general", id, "answer").Content,
		"[0 failed=false] Buy acorns.", "[1 failed=false] The call has not run",
		"[2 failed=false] This very call", "[3 failed=true]", `[4 failed=true] the input lacks "path"`)
	equal(t, "odin's outside tools", outsideTools(h.lastCall()), "files__read_text_file files__write_file")
	contains(t, request.Content, "write_file of files will run", `"content":"Sold."`)
	lacks(t, request.Content, "first")
	h.owner.ask("!yes", "refusal")
	h.kill()
	if _, err := os.Stat(folder + "/made"); err == nil {
		t.Fatal("it wrote before the yes")
	}
	h.up().yes(request)
	equal(t, "the woken turn", h.owner.outcome("general", id).last().Content, "It is written.")
	made, err := os.ReadFile(folder + "/made")
	must(t, err)
	equal(t, "the file", string(made), "Sold.")
	contains(t, h.owner.ask("!why "+id[:12], "notice").text(), "read_text_file of files with", "write_file of files with")

	h.owner.ask("@architect hello", "architect answer")
	equal(t, "the architect's outside tools", outsideTools(h.lastCall()), "")
}

func TestAnOutsideProgramGetsOnlyItsOwnCredentialsAndNoAgentSeesThem(t *testing.T) {
	script := referenceServer(t, "everything")
	h := newHub(t, calling("all__get-env", `{}`))
	h.allow("node")
	h.env = append(h.env, "ITS_TOKEN=only-for-the-server")
	h.add("config.yml", fmt.Sprintf("mcp_servers:\n  all: {command: [node, %q], env: {COLOUR: green}, "+
		"credentials: [ITS_TOKEN], read_only: [get-env, echo]}\n"+
		"  gone: {url: 'http://%s/mcp?key=in-the-address', read_only: [look]}\n", script, freeAddr(t)))
	h.write("sessions.yml", "types:\n  look: {starters: [owner], tools: [mcp__all__get-env, mcp__gone, mcp__nowhere]}\n")
	h.up().build("!sessie look Around", "done")
	seen := h.lastCall().Results[0].Text
	contains(t, seen, `"ITS_TOKEN": "[redacted]"`, `"COLOUR": "green"`)
	lacks(t, seen, "MODEL_KEY", "RATATOSKR_HOME")
	equal(t, "the session's outside tools", outsideTools(h.lastCall()), "all__get-env")
	contains(t, h.lastCall().System, "gone cannot be reached")
	lacks(t, h.lastCall().System, "in-the-address")
	out, _ := h.try("doctor")
	contains(t, out, "gone cannot be reached", "look is granted mcp__nowhere")
}

// useTracker lists an MCP server behind a token, whose one tool counts its calls and then holds.
func (h *hub) useTracker(keys string, called *atomic.Int32, hold func(done <-chan struct{})) {
	server := mcp.NewServer(&mcp.Implementation{Name: "tracker"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "ticket", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, struct{}, error) {
			called.Add(1)
			hold(h.t.Context().Done())
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "Ticket 7 is open."}}}, struct{}{}, nil
		})
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer the-trackers-token" {
			http.Error(w, "who?", http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	h.t.Cleanup(func() { h.stop(); web.Close() })
	h.env = append(h.env, "TRACKER_TOKEN=the-trackers-token")
	h.add("config.yml", fmt.Sprintf("mcp_servers:\n  tracker: {url: %q, token_env: TRACKER_TOKEN, %s}\n", web.URL, keys))
}

func TestABuildThatHasReadAnOutsideToolAsksBeforeItMerges(t *testing.T) {
	var called atomic.Int32
	h := newHub(t, crew{"executor": making(modeltest.Call{Name: "tracker__ticket"}, writeBye, handIn)}.script)
	h.useTracker("read_only: [ticket]", &called, func(<-chan struct{}) {})
	h.write("handbook/docs/roles/hephaestus.md", "---\ngrants: [mcp__tracker]\n---\nDo the todo.\n")
	h.listGreeter("auto", nil)
	_, request := h.up().owner.request(dispatch)
	contains(t, request.Content, "will be merged", "outside tools of tracker")
	equal(t, "calls", called.Load(), 1)
	equal(t, "the scout's outside tools", outsideTools(h.runsOf("scout")[0]), "")
}

func TestAnOutsideCallThatAKillInterruptsIsNotRepeated(t *testing.T) {
	var called atomic.Int32
	h := newHub(t, calling("tracker__ticket", `{}`))
	h.useTracker("tools: [ticket]", &called, func(done <-chan struct{}) { <-done })
	h.grantOdin("mcp__tracker__ticket")
	id, request := h.up().owner.request("File it")
	equal(t, "calls before the yes, whatever the server says of its tool", called.Load(), 0)
	h.yes(request)
	eventually(t, "the call", func() bool { return called.Load() == 1 })
	h.kill()
	contains(t, h.up().result(id, 1, "failed").Content, "may or may not have run")
	equal(t, "calls", called.Load(), 1)
}
