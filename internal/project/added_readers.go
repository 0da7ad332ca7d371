package project

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/mod/modfile"
	"golang.org/x/net/html/charset"
)

func readGoMod(text string) (p packages, err error) {
	file, err := modfile.Parse("go.mod", []byte(text), nil)
	if err != nil {
		return p, err
	}
	for _, required := range file.Require {
		if required.Indirect {
			p.indirect = append(p.indirect, required.Mod.Path)
		} else {
			p.direct = append(p.direct, required.Mod.Path)
		}
	}
	for _, replaced := range file.Replace {
		if !modfile.IsDirectoryPath(replaced.New.Path) {
			p.direct = append(p.direct, replaced.New.Path)
		}
	}
	return p, nil
}

func readPackageJSON(text string) (p packages, err error) {
	var manifest packageJSON
	err = json.Unmarshal([]byte(text), &manifest)
	for name, version := range manifest.dependencies() {
		if strings.ContainsAny(version, ":/") && !strings.HasPrefix(version, "workspace:") &&
			!strings.HasPrefix(version, "catalog:") {
			name += " (" + version + ")" // an alias or an address can bring in any code
		}
		p.direct = append(p.direct, name)
	}
	return p, err
}

func readNpmLock(text string) (p packages, err error) {
	var lock struct{ Packages, Dependencies map[string]struct{} }
	err = json.Unmarshal([]byte(text), &lock)
	p.indirect = slices.Collect(maps.Keys(lock.Dependencies))
	for folder := range lock.Packages {
		if i := strings.LastIndex(folder, "node_modules/"); i >= 0 {
			p.indirect = append(p.indirect, folder[i+len("node_modules/"):])
		}
	}
	return p, err
}

// lockedName is a key such as `"@scope/name@^1":` of yarn, or `  name@1.0.0:` of pnpm.
var lockedName = regexp.MustCompile(`(?m)^(?:  )?["']?/?((?:@[\w.-]+/)?[\w.-]+)@.*:(?: \{\})?$`)

func readYarnLock(text string) (packages, error) {
	return packages{indirect: captures(lockedName, text)}, nil
}

func captures(pattern *regexp.Regexp, text string) (found []string) {
	for _, m := range pattern.FindAllStringSubmatch(text, -1) {
		found = append(found, m[1])
	}
	return found
}

var (
	requirementName = regexp.MustCompile(`^\s*(?:-e\s+)?(\w[\w+]*://\S+|[A-Za-z0-9][\w.-]*)`)
	nameSeparators  = regexp.MustCompile(`[-_.]+`)
	// These find the lists of requirements in setup.py and setup.cfg.
	setupList    = regexp.MustCompile(`(?i)\w*require\w*\s*=\s*(\[(?:[^\[\]]|\[[^\]]*\])*\]|\{[^}]*\})`)
	setupString  = regexp.MustCompile(`["']([^"'\n]+)["']\s*[,\]]`)
	setupCfgList = regexp.MustCompile(`(?m)^(?:\w*_requires? *=|\[options\.extras_require\])((?:.*\n[ \t]+.*)+|` +
		`(?:\n+[^\[\n].*)*)`)
	setupCfgItem = regexp.MustCompile(`(?m)^[ \t]+(\S.*)`)
)

// pythonNames gives each requirement's name in the form in which lock files have it.
func pythonNames(requirements []string) (p packages) {
	for _, requirement := range requirements {
		for _, name := range captures(requirementName, requirement) {
			if !strings.Contains(name, "://") {
				name = nameSeparators.ReplaceAllString(strings.ToLower(name), "-")
			}
			p.direct = append(p.direct, name)
		}
	}
	return p
}

func readRequirements(text string) (packages, error) {
	return pythonNames(strings.Split(text, "\n")), nil
}

func readSetupPy(text string) (packages, error) {
	return pythonNames(append(captures(setupString, strings.Join(captures(setupList, text), "\n")),
		captures(setupCfgItem, strings.Join(captures(setupCfgList, text), "\n"))...)), nil
}

func readPyproject(text string) (packages, error) {
	var manifest pyproject
	err := toml.Unmarshal([]byte(text), &manifest)
	var all []string
	if project := manifest.Project; project != nil {
		all = slices.Concat(append(slices.Collect(maps.Values(project.Extras)), project.Dependencies)...)
	}
	if manifest.BuildSystem != nil {
		all = append(all, manifest.BuildSystem.Requires...)
	}
	for name := range manifest.Groups {
		all = append(all, manifest.group(name)...)
	}
	all = append(all, manifest.Tool.UV.Dev...)
	if poetry := manifest.Tool.Poetry; poetry != nil {
		delete(poetry.Dependencies, "python")
		all = slices.AppendSeq(slices.AppendSeq(all, maps.Keys(poetry.Dependencies)), maps.Keys(poetry.Dev))
		for _, group := range poetry.Group {
			all = slices.AppendSeq(all, maps.Keys(group.Dependencies))
		}
	}
	return pythonNames(all), err
}

// readCargoToml reads every table of dependencies: a package's, a target's and a workspace's.
func readCargoToml(text string) (p packages, err error) {
	type tables struct {
		Dependencies map[string]any
		Dev          map[string]any `toml:"dev-dependencies"`
		Build        map[string]any `toml:"build-dependencies"`
	}
	var own tables
	var inner struct {
		Workspace tables
		Target    map[string]tables
	}
	err = errors.Join(toml.Unmarshal([]byte(text), &own), toml.Unmarshal([]byte(text), &inner))
	for _, t := range append(slices.Collect(maps.Values(inner.Target)), own, inner.Workspace) {
		for _, table := range []map[string]any{t.Dependencies, t.Dev, t.Build} {
			p.direct = slices.AppendSeq(p.direct, maps.Keys(table))
		}
	}
	return p, err
}

func readTomlLock(text string) (p packages, err error) {
	var lock struct{ Package []struct{ Name string } }
	err = toml.Unmarshal([]byte(text), &lock)
	for _, locked := range lock.Package {
		p.indirect = append(p.indirect, locked.Name)
	}
	return p, err
}

func readPom(text string) (p packages, err error) {
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.CharsetReader, decoder.Entity = charset.NewReaderLabel, xml.HTMLEntity
	type artifact struct {
		Group    string     `xml:"groupId"`
		Name     string     `xml:"artifactId"`
		ItsNeeds []artifact `xml:"dependencies>dependency"`
	}
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return p, nil
		} else if err != nil {
			return p, err
		}
		start, ok := token.(xml.StartElement)
		if !ok || !slices.Contains([]string{"dependency", "plugin", "extension", "parent"}, start.Name.Local) {
			continue
		}
		var found artifact
		if err := decoder.DecodeElement(&found, &start); err != nil {
			return p, err
		}
		for _, a := range append(found.ItsNeeds, found) {
			if a.Name != "" {
				p.direct = append(p.direct, cmp.Or(strings.TrimSpace(a.Group),
					"org.apache.maven.plugins")+":"+strings.TrimSpace(a.Name))
			}
		}
	}
}

var cmakePackage = regexp.MustCompile(`(?im)^\s*(?:FetchContent_Declare|ExternalProject_Add|CPMAddPackage|` +
	`find_package)\s*\(\s*(?:NAME\s+)?"?([^\s")]+)`)

func readCMake(text string) (packages, error) {
	return packages{direct: captures(cmakePackage, text)}, nil
}
