package benchmark

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const (
	twoPorts = `{"version": "t", "cases": [{"case_id": "one", "objective": "Find the port.",
	"workers": [{"worker_id": "w", "findings": [
		{"finding_id": "a", "summary": "A.", "claim_key": "port", "claim_value": "80"},
		{"finding_id": "b", "summary": "B.", "claim_key": "port", "claim_value": "22"}]}],
	"gold": {"expected_accepted_claims": {"port": "80"}, "expected_conflict_pairs": [["a", "b"]],
		"expected_duplicate_groups": {"port=80": ["a"]}, "expected_stale_findings": ["b"],
		"final_questions": [{"expected_terms": ["80"]}]}}]}`
	pinned = `"name": "mem0", "display_name": "Mem0", "adapter_contract": "coordinationbench-v1",
	"adapter_version": "1.0", "install_command": "none", "source_url": "https://example.com", "source_ref": "abc"`
	output = `{"case_id": "one", "metrics": {"accepted_precision": 1}, "accepted_findings": [
		{"finding_id": "a", "source_event_seq": 1, "source_event_hash": "HASH"},
		{"finding_id": "b", "source_event_seq": 0, "source_event_hash": "HASH"}],
	"stale_findings": [], "conflicts": [{"finding_ids": ["b", "a"]}],
	"returned_text": "12345678", "injected_text": "80"}`
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, reason string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), reason) {
		t.Errorf("got %v, want a refusal with %q", err, reason)
	}
}

// adapter is a competitor's folder.
type adapter struct {
	*testing.T
	dir string
	w   Workload
}

func newAdapter(t *testing.T) adapter {
	w, err := Read(strings.NewReader(twoPorts))
	must(t, err)
	return adapter{t, t.TempDir(), w}
}

// save writes a file as an editor on Windows would, and returns its NAME=PATH.
func (a adapter) save(name, content string) string {
	path := filepath.Join(a.dir, name)
	must(a.T, os.WriteFile(path, []byte("\uFEFF"+strings.ReplaceAll(content, "\n", "\r\n")), 0o600))
	return "mem0=" + path
}

func (a adapter) result() string {
	return fmt.Sprintf(`{"name": "mem0", "adapter_contract": "coordinationbench-v1", "workload_fingerprint": %q,
		"manifest": {%s, "run_command": "by hand"}, "cases": [%s]}`, a.w.fingerprint, pinned, output)
}

func (a adapter) manifest(argv ...string) string {
	words, err := json.Marshal(argv)
	must(a.T, err)
	return fmt.Sprintf(`{%s, "workload_fingerprint": %q, "run_command": %s}`, pinned, a.w.fingerprint, words)
}

// run has the benchmark run a script, in which $2 is the workload's path and $4 the result's.
func (a adapter) run(script string, timeout time.Duration) ([]Competitor, error) {
	spec := a.save("manifest.json", a.manifest("sh", "-c", script, "$HOME; *"))
	return Entrants{Runners: []string{spec}, Timeout: timeout}.score(a.Context(), a.w)
}

func TestTheFingerprintIsPythonsAndIsNotTakenOnTrust(t *testing.T) {
	// The sum is of json.dumps(value, sort_keys=True, separators=(",", ":")).
	got, err := fingerprint([]byte(` {"b": [1.0, null, "é<😀\n\/"], "a": {"d": true, "c": {}}} `))
	if want := "f18321b7244d25a052c060538f7df77a9042438c0dfab6d524f7c58d3b636edd"; err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
	w := newAdapter(t).w
	printed, err := json.Marshal(w)
	must(t, err)
	edited := strings.Replace(string(printed), "A.", "Z.", 1)
	for text, same := range map[string]bool{string(printed): true, edited: false} {
		again, err := Read(strings.NewReader(text))
		if err != nil || (again.fingerprint == w.fingerprint) != same {
			t.Errorf("%s has the fingerprint %s: %v", text, again.fingerprint, err)
		}
	}
}

func TestAResultIsScoredAnewAndTheOthersAreNotRun(t *testing.T) {
	a := newAdapter(t)
	spec := a.save("result.json", strings.ReplaceAll(a.result(), "HASH", strings.Repeat("a", 64)))
	r, err := Run(t.Context(), a.w, Entrants{Results: []string{spec}})
	must(t, err)
	got := strings.Join(r.Scores[len(r.Scores)-1].column(), " ")
	if want := "mem0 0.500 1.000 1.000 1.000 0.000 - 0.000 0.500 1.000 1 2 - -"; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
	if text := r.String(); len(r.Scores) != 2+len(baselines) || strings.Count(text, ": not run") != len(listed)-1 {
		t.Errorf("one competitor was run:\n%s", text)
	}
	v, err := ValidateResult(a.save("result.json", strings.ReplaceAll(a.result(), "HASH", strings.Repeat("A", 64))), a.w)
	if err != nil || v.Score.CitationCoverage.Hits != 0 {
		t.Errorf("an upper-case hash: %v, %v", v, err)
	}
	_, err = Run(t.Context(), a.w, Entrants{Results: []string{spec}, Runners: []string{spec}})
	refused(t, err, "named twice")
}

func TestABadResultIsRefused(t *testing.T) {
	a := newAdapter(t)
	for _, c := range [][3]string{
		{`"mem0"`, `"other"`, "result's name"},
		{`{` + pinned, `{` + pinned + `, "name": "other"`, "manifest's name"},
		{`bench-v1`, `bench-v2`, "adapter_contract"},
		{a.w.fingerprint, "0", "workload_fingerprint"},
		{`"abc"`, `" "`, "source_ref is empty"},
		{`"manifest"`, `"generated_at_utc": "today", "manifest"`, "generated_at_utc"},
		{output, output + "," + output, "two outputs"},
		{output, "", "has no output"},
		{output, "7", "no result"},
		{output, "null", "has no case"},
		{output + "]}", output + "]} {}", "no result"},
		{`"one"`, `"two"`, "has no case"},
		{`"injected_text"`, `"injected"`, "field is missing"},
		{`"finding_id": "a"`, `"finding_id": "z"`, "accepted_findings names"},
		{`"finding_id": "a"`, `"finding_id": "b"`, "twice"},
		{`"stale_findings": []`, `"stale_findings": [{"finding_id": "z"}]`, "stale_findings names"},
		{`["b", "a"]`, `["b", "z"]`, "a conflict names"},
		{`["b", "a"]`, `["b"]`, "fewer than two"},
		{`["b", "a"]`, `[` + strings.Repeat(`"b",`, 1000) + `"a"]`, "the limit is"},
		{`{`, strings.Repeat(" ", maxBytes), "over the limit"},
	} {
		_, err := ValidateResult(a.save("result.json", strings.Replace(a.result(), c[0], c[1], 1)), a.w)
		refused(t, err, c[2])
	}
	for spec, reason := range map[string]string{"r.json": "NAME=PATH", "../x=r": "NAME=PATH", "bm25=r": "built-in"} {
		_, err := ValidateResult(spec, a.w)
		refused(t, err, reason)
	}
}

func TestABadManifestIsRefused(t *testing.T) {
	a := newAdapter(t)
	for _, c := range [][3]string{
		{`["true"]`, `"true"`, "no shell"},
		{`["true"]`, `[]`, "run_command is empty"},
		{`"true"`, `"__REPLACE_ME__"`, "placeholder"},
		{`{`, `{"template": true, `, "still a template"},
		{a.w.fingerprint, "0", "workload_fingerprint"},
	} {
		_, err := ValidateManifest(a.save("manifest.json", strings.Replace(a.manifest("true"), c[0], c[1], 1)), a.w)
		refused(t, err, c[2])
	}
}

func TestARunnerGetsNoAnswersNoSecretsAndNoShell(t *testing.T) {
	t.Setenv("SOME_TOKEN", "secret-value")
	a := newAdapter(t)
	a.save("result.json", a.result())
	scored, err := a.run(`{ echo "$0 $1 $3"; env; cat "$2"; } > seen; cp result.json "$4"`, time.Minute)
	must(t, err)
	if c := scored[0]; c.Source != fromRunner || c.score.AcceptedPrecision != (Share{1, 2}) {
		t.Errorf("scored as %+v", c)
	}
	seen, err := os.ReadFile(filepath.Join(a.dir, "seen"))
	must(t, err)
	for part, want := range map[string]bool{
		"$HOME; * --workload --output": true, a.w.fingerprint: true, "Find the port.": true,
		"secret-value": false, "HOME=" + os.Getenv("HOME") + "\n": false, "expected_": false,
	} {
		if strings.Contains(string(seen), part) != want {
			t.Errorf("%q is wanted: %v, in\n%s", part, want, seen)
		}
	}
}

func TestARunnerThatFailsEndsTheRun(t *testing.T) {
	a := newAdapter(t)
	a.save("other.json", strings.Replace(a.result(), `"1.0"`, `"2.0"`, 1))
	for script, reason := range map[string]string{
		`echo no such module >&2; exit 3`: "> no such module",
		`true`:                            "result cannot be read",
		`mkfifo "$4"`:                     "not a regular file",
		`yes`:                             "printed more than 1 MiB",
		`cp other.json "$4"`:              "another adapter_version",
	} {
		_, err := a.run(script, time.Minute)
		refused(t, err, reason)
	}
	_, err := a.run(`sleep 60 & sleep 60`, 50*time.Millisecond)
	refused(t, err, "did not finish")
}

func TestTheKitsTemplatesWorkOnlyOnceFilledIn(t *testing.T) {
	a := newAdapter(t)
	_, err := ExportKit(a.dir, a.w)
	must(t, err)
	_, err = ExportKit(a.dir, a.w)
	must(t, err)
	for name, validate := range map[string]func(string, Workload) (Validated, error){
		"templates/mem0.runner-manifest.json": ValidateManifest, "templates/mem0-result.json": ValidateResult,
	} {
		path := filepath.Join(a.dir, name)
		_, err := validate("mem0="+path, a.w)
		refused(t, err, "still a template")
		data, err := os.ReadFile(path)
		must(t, err)
		filledIn := strings.NewReplacer(placeholder, "", `"template": true,`, "").Replace(string(data))
		_, err = validate(a.save(name, filledIn), a.w)
		must(t, err)
	}
	_, err = ExportKit(a.dir, a.w)
	refused(t, err, "nothing was written")
}

func TestSavingAReportKeepsAManifestThatWasFilledIn(t *testing.T) {
	a := newAdapter(t)
	must(t, Result{}.Save(a.dir, a.w))
	spec := a.save("competitor-runner-manifests/mem0.runner-manifest.template.json", a.manifest("true"))
	must(t, Result{}.Save(a.dir, a.w))
	_, err := ValidateManifest(spec, a.w)
	must(t, err)
	_, err = ValidateManifest(strings.ReplaceAll(spec, "mem0", "quarq"), a.w)
	refused(t, err, "still a template")
}
