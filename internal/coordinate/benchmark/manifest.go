package benchmark

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	contract    = "coordinationbench-v1"
	placeholder = "__REPLACE"
	maxField    = 2000 // bytes
)

// manifest pins the adapter that made a result. Its install_command is for people, and is never run.
type manifest struct {
	Name        string  `json:"name"`
	DisplayName string  `json:"display_name"`
	Contract    string  `json:"adapter_contract"`
	Version     string  `json:"adapter_version"`
	Install     string  `json:"install_command"`
	Run         command `json:"run_command"`
	SourceURL   string  `json:"source_url"`
	SourceRef   string  `json:"source_ref"`
}

// runnerManifest is an adapter that the benchmark can run on one workload.
type runnerManifest struct {
	manifest
	Workload string `json:"workload_fingerprint"`
	Template bool   `json:"template,omitempty" jsonschema:"a manifest with true here is refused"`
	Result   string `json:"result_file,omitempty" jsonschema:"where --output-dir keeps the result; never read"`
}

// command is a list of arguments. In a result, where it only records what was run, it can also be one line.
type command struct {
	argv []string
	line string
}

func (c *command) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &c.line) != nil && json.Unmarshal(data, &c.argv) != nil {
		return errors.New("run_command is neither a string nor a list of strings")
	}
	return nil
}

func (c command) MarshalJSON() ([]byte, error) {
	if c.argv == nil {
		return json.Marshal(c.line)
	}
	return json.Marshal(c.argv)
}

var errTemplate = errors.New(`it is still a template: fill it in, then remove "template": true`)

func (m manifest) check(name string) error {
	for _, field := range []struct{ name, value string }{
		{"name", m.Name}, {"display_name", m.DisplayName}, {"adapter_contract", m.Contract},
		{"adapter_version", m.Version}, {"install_command", m.Install}, {"source_url", m.SourceURL},
		{"source_ref", m.SourceRef}, {"run_command", m.Run.line + strings.Join(m.Run.argv, " ")},
	} {
		if strings.TrimSpace(field.value) == "" || strings.Contains(field.value, placeholder) {
			return fmt.Errorf("the manifest's %s is empty or a placeholder: fill it in", field.name)
		}
		if len(field.value) > maxField {
			return fmt.Errorf("the manifest's %s is over the limit of %d bytes: shorten it", field.name, maxField)
		}
	}
	return checkIdentity("manifest", m.Name, m.Contract, name)
}

func checkIdentity(what, name, itsContract, wanted string) error {
	if name != wanted {
		return fmt.Errorf("the %s's name is %.100q, not %q: make the two agree", what, name, wanted)
	}
	if itsContract != contract {
		return fmt.Errorf("the %s's adapter_contract is %.100q: only %q is known", what, itsContract, contract)
	}
	return nil
}

func (w Workload) checkFingerprint(given string) error {
	if given != w.fingerprint {
		return fmt.Errorf("its workload_fingerprint is %.100q, and this workload's is %q: "+
			"name the workload that it was made for with --workload, or make it anew", given, w.fingerprint)
	}
	return nil
}

func parseManifest(data []byte, name string, w Workload) (m runnerManifest, err error) {
	if err := json.Unmarshal(data, &m); err != nil {
		return m, fmt.Errorf("it is no runner manifest (%w): see the kit's runner-manifest.schema.json", err)
	}
	if m.Template {
		return m, errTemplate
	}
	if err := m.check(name); err != nil {
		return m, err
	}
	if len(m.Run.argv) == 0 || slices.Contains(m.Run.argv, "") {
		return m, errors.New(`run_command must be a list of words, none of them empty, because no shell is used: ` +
			`write it as ["python3", "adapter.py"]`)
	}
	return m, w.checkFingerprint(m.Workload)
}
