package benchmark

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ratatoskr/ratatoskr/internal/prose"
)

const workloadFile = "coordination-workload.json"

func resultFile(competitor string) string { return competitor + "-coordination-result.json" }

// folder collects files, so that none is written unless all could be made.
type folder struct {
	files []file
	err   error
}

type file struct {
	name    string
	content []byte
}

func (f *folder) add(name string, content []byte) { f.files = append(f.files, file{name, content}) }

func addJSON[T any](f *folder, name string, value T) {
	content, err := json.MarshalIndent(value, "", "  ")
	if len(content) >= maxBytes { // indented, a large workload could not be read back
		content, err = json.Marshal(value)
	}
	if err != nil {
		f.err = err
	}
	f.add(name, append(content, '\n'))
}

func (f *folder) write(dir string) error {
	if f.err != nil {
		return f.err
	}
	for _, file := range f.files {
		path := filepath.Join(dir, file.name)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if err == nil {
			err = os.WriteFile(path, file.content, 0o644)
		}
		if err != nil {
			return fmt.Errorf("%w: name another folder with --output-dir", err)
		}
	}
	return nil
}

// Save writes the report as JSON and Markdown, the workload, the runners' results and the manifest templates.
// It replaces an earlier run's files, but keeps a template that has been made into a manifest.
func (r Result) Save(dir string, w Workload) error {
	var out folder
	addJSON(&out, "coordination-benchmark.json", r)
	out.add("coordination-benchmark.md", []byte("# CoordinationBench\n\n"+prose.Fenced("text", r.String())+"\n"))
	addJSON(&out, workloadFile, w)
	for _, c := range r.Competitors {
		if c.Source == fromRunner {
			out.add(resultFile(c.Name), c.file)
		}
	}
	for _, l := range listed {
		name := "competitor-runner-manifests/" + l.name + ".runner-manifest.template.json"
		if replaceable(filepath.Join(dir, name)) {
			addJSON(&out, name, manifestTemplate(l.name, l.display, w))
		}
	}
	return out.write(dir)
}

// replaceable reports whether a path is free, or holds a manifest that is still a template.
func replaceable(path string) bool {
	data, err := readJSONFile(path)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	var m runnerManifest
	return json.Unmarshal(data, &m) == nil && m.Template
}
