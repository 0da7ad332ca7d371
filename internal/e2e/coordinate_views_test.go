package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

func TestAStartersFindingIsHandedOffVerifiedAndDrawn(t *testing.T) {
	m := startMission(bareHub(t))
	m.save(testenv.Files{"README.md": "# Shop\n"})
	var starter struct {
		Servers struct{ Ratatoskr struct{ Args []string } } `json:"mcpServers"`
		Calls   []struct {
			Name      string
			Arguments json.RawMessage
		} `json:"example_calls"`
	}
	must(t, json.Unmarshal([]byte(m.do("adapter-template", "mcp")), &starter))
	client := connectMCP(t, m.hub, append(starter.Servers.Ratatoskr.Args[1:], "--dir", filepath.Dir(m.dir))...)
	var finding struct {
		ID string `json:"finding_id"`
	}
	for _, call := range starter.Calls {
		arguments := strings.Join(strings.Fields(string(call.Arguments[1:len(call.Arguments)-1])), " ")
		must(t, json.Unmarshal([]byte(client.call(false, call.Name, arguments)), &finding))
	}
	client.call(false, "coordination_checkout", `"mission_id": "m", "max_tokens": null`)
	m.do("decide", "--finding", finding.ID, "--status", "accepted", "--promote")

	saved := m.do("handoff", "--summary", "Done.", "--json")
	m.save(testenv.Files{"good.json": saved, "bad.json": strings.Replace(saved, "Done.", "Undone.", 1)})
	contains(t, m.do("verify-handoff", "--file", "good.json", "--json"), `"status":"verified"`)
	m.refuses("summary differs", "verify-handoff", "--file", "bad.json")
	contains(t, m.do("graph"), "flowchart LR", finding.ID, ":::memory")
	contains(t, m.do("graph", "--json"), `"kind":"HANDOFF_CITES_FINDING","to":"finding:`+finding.ID)
}

func TestACompetitorGoesFromTheKitToTheReport(t *testing.T) {
	m := mission{bareHub(t)}
	m.run("coordinate", "benchmark-adapter", "export-kit", "--output-dir", "kit", "--cases", "1")
	fillIn := strings.NewReplacer(`"template": true,`, "", "__REPLACE", "",
		`"__REPLACE_WITH_PROGRAM_AND_ARGUMENTS__"`, `"/bin/sh", "-c", "/bin/cp mem0-result.json $4", "sh"`)
	for _, name := range []string{"mem0.runner-manifest.json", "mem0-result.json"} {
		template, err := os.ReadFile(filepath.Join(filepath.Dir(m.dir), "kit/templates", name))
		must(t, err)
		m.save(testenv.Files{name: fillIn.Replace(string(template))})
	}
	const workload, manifest = "--workload=kit/coordination-workload.json", "mem0=mem0.runner-manifest.json"
	m.run("coordinate", "benchmark-adapter", "validate-manifest", manifest, workload)
	contains(t, m.run("coordinate", "benchmark", workload, "--competitor-runner", manifest, "--output-dir=out", "--json"),
		`"system":"mem0","accepted_precision":null,"accepted_recall":0`, `"display_name":"Quarq","status":"not_run"`)
	const kept = "mem0=out/mem0-coordination-result.json"
	m.run("coordinate", "benchmark-adapter", "validate-result", kept, workload)
	contains(t, m.run("coordinate", "benchmark", workload, "--competitor-result", kept), "from a result file")
}
