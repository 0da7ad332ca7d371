package benchmark

import (
	"bytes"
	_ "embed" // for the kit's README
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/ratatoskr/ratatoskr/internal/prose"
)

//go:embed kit.md
var kitReadme []byte

// Kit is what ExportKit wrote.
type Kit struct {
	Dir      string   `json:"output_dir"`
	Workload string   `json:"workload_fingerprint"`
	Files    []string `json:"files"`
}

func (k Kit) String() string {
	return fmt.Sprintf("Wrote %s to %s, for the workload %.12s. Its README.md has the next steps.",
		prose.Count(len(k.Files), "file"), k.Dir, k.Workload)
}

// ExportKit writes what the author of an adapter needs. It writes nothing if that would replace a different file.
func ExportKit(dir string, w Workload) (Kit, error) {
	if err := w.checkCaseIDs(); err != nil {
		return Kit{}, err
	}
	var out folder
	out.add("README.md", kitReadme)
	addJSON(&out, workloadFile, w)
	words := &jsonschema.Schema{Type: "array", MinItems: new(1), Items: &jsonschema.Schema{Type: "string"}}
	wordsOrLine := &jsonschema.Schema{OneOf: []*jsonschema.Schema{words, {Type: "string"}}}
	addSchema[runnerManifest](&out, "schemas/runner-manifest.schema.json", words)
	addSchema[submission](&out, "schemas/result.schema.json", wordsOrLine)
	for _, l := range listed {
		m := manifestTemplate(l.name, l.display, w)
		addJSON(&out, "templates/"+l.name+".runner-manifest.json", m)
		addJSON(&out, "templates/"+l.name+"-result.json", resultTemplate(m.manifest, w))
	}
	kit := Kit{Dir: dir, Workload: w.fingerprint}
	for _, f := range out.files {
		path := filepath.Join(dir, f.name)
		existing, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return Kit{}, fmt.Errorf("%w: name another folder", err)
		}
		if err == nil && !bytes.Equal(existing, f.content) {
			return Kit{}, fmt.Errorf("%s exists with other content, so nothing was written: name another folder", path)
		}
		kit.Files = append(kit.Files, f.name)
	}
	return kit, out.write(dir)
}

func manifestTemplate(name, display string, w Workload) runnerManifest {
	return runnerManifest{Workload: w.fingerprint, Template: true, Result: resultFile(name), manifest: manifest{
		Name: name, DisplayName: display, Contract: contract,
		Version:   placeholder + "_WITH_VERSION__",
		Install:   placeholder + "_WITH_INSTALL_COMMAND__",
		Run:       command{argv: []string{placeholder + "_WITH_PROGRAM_AND_ARGUMENTS__"}},
		SourceURL: placeholder + "_WITH_URL__",
		SourceRef: placeholder + "_WITH_COMMIT__",
	}}
}

func resultTemplate(m manifest, w Workload) submission {
	s := submission{Name: m.Name, Contract: contract, Workload: w.fingerprint, Template: true, Manifest: m}
	for _, c := range w.Cases {
		s.Cases = append(s.Cases, caseOutput{c.ID, []acceptedFinding{}, []staleFinding{}, []conflict{}, new(""), new("")})
	}
	return s
}

// addSchema derives a schema from the type that the file is read into, so that the two cannot drift apart.
func addSchema[T runnerManifest | submission](out *folder, name string, runCommand *jsonschema.Schema) {
	overrides := map[reflect.Type]*jsonschema.Schema{reflect.TypeFor[command](): runCommand}
	schema, err := jsonschema.For[T](&jsonschema.ForOptions{TypeSchemas: overrides})
	if err != nil {
		out.err = err
		return
	}
	schema.Schema = "https://json-schema.org/draft/2020-12/schema"
	matchReader(schema)
	addJSON(out, name, schema)
}

// matchReader has a derived schema allow unknown fields and refuse null, as the reader does.
func matchReader(s *jsonschema.Schema) {
	s.AdditionalProperties = nil
	if len(s.Types) == 2 && s.Types[0] == "null" {
		s.Type, s.Types = s.Types[1], nil
	}
	if s.Items != nil {
		matchReader(s.Items)
	}
	for _, property := range s.Properties {
		matchReader(property)
	}
}
