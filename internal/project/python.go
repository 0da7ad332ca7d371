package project

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

const activate = ". .venv/bin/activate"

var (
	pythonManifests = []string{"pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"}
	pythonTests     = []string{"**/test_*.py", "**/*_test.py", "**/tests.py", "test.py", "{test,tests}/**/test*.py"}
	requirementFile = []string{"*requirements*.txt", "requirements/*.txt", "{test,tests}/requirements*.txt"}

	pytestNamed   = regexp.MustCompile(`\bpytest\b`)
	pytestStyle   = regexp.MustCompile(`(?m)^((import|from) pytest\b|(async )?def test_|class Test\w*(\(\))?:)`)
	pythonVersion = regexp.MustCompile(`(?m)^(__version__|VERSION|version)\b.*=`)
	// pythonCompiled matches the signs of a package with compiled code.
	pythonCompiled = regexp.MustCompile(`(?i)ext[_-]modules|cython|maturin|setuptools[_-]rust|scikit[_-]build|` +
		`mesonpy|cffi_modules`)
	// extraForTests finds an extra's name in setup.py or setup.cfg.
	extraForTests = regexp.MustCompile(`(?m)(?:["']|^|\s)(tests?|testing|dev)["']?\s*[:=]`)
	toxDeps       = regexp.MustCompile(`(?m)^\[testenv\]\n(?:[^\[\n].*\n|\n)*?deps\s*=(.*(?:\n[ \t]+.*)*)`)
	plainPackage  = regexp.MustCompile(`^[A-Za-z][\w.\[\],-]*\s*([<>=~!][^:{#]*)?$`)
)

func pythonParts(top folder) (parts []part) {
	found := top.outermost(pythonManifests...)
	if len(found) == 1 && found[0].dir == "." && len(top.glob("pyproject.toml", "setup.py", "setup.cfg")) == 0 {
		found = top.innerPythonProjects()
	}
	if len(found) == 0 && len(top.glob("test_*.py", "{test,tests}/test_*.py")) > 0 {
		found = []folder{top}
	}
	for _, f := range found {
		parts = append(parts, pythonProject(f))
	}
	return parts
}

// innerPythonProjects finds the projects under a root that has only a requirements file. If all tests belong to
// projects further in, the root's requirements are only for tools, such as a linter.
func (f folder) innerPythonProjects() []folder {
	below := f
	below.files = slices.DeleteFunc(slices.Clone(f.files), func(name string) bool { return name == "requirements.txt" })
	inner := below.outermost(pythonManifests...)
	isOutside := func(test string) bool {
		return !slices.ContainsFunc(inner, func(p folder) bool { return strings.HasPrefix(test, p.dir+"/") })
	}
	if len(inner) == 0 || len(f.localPackages()) > 0 || slices.ContainsFunc(f.glob(pythonTests...), isOutside) {
		return []folder{f}
	}
	return inner
}

var (
	includedFile = regexp.MustCompile(`(?m)^\s*(?:-[rc]|--requirement|--constraint)[ =]*([^\s#]+)`)
	localPackage = regexp.MustCompile(`(?m)^\s*(?:[\w.-]+ *@ *)?(?:file:)?(\.{1,2}/[^\s#\[;]+|\w[\w.-]*/[\w./-]+)|` +
		`\b(?:path|directory) *= *"([^"]+)"(?:[^\n]*\b(?:editable|develop) *= *(true))?`)
)

// requirementFiles returns the requirements files, and the files that they include.
func (f folder) requirementFiles() []string {
	files := f.glob(requirementFile...)
	for i := 0; i < len(files); i++ {
		for _, m := range includedFile.FindAllStringSubmatch(f.read(files[i]), -1) {
			if name := path.Join(path.Dir(files[i]), m[1]); f.has(name) && !slices.Contains(files, name) {
				files = append(files, name)
			}
		}
	}
	return files
}

// localPackages returns the folders and archives that are installed as a copy, which does not follow its source.
func (f folder) localPackages() (paths []string) {
	for _, name := range append(f.requirementFiles(), "pyproject.toml") {
		for _, m := range localPackage.FindAllStringSubmatch(f.read(name), -1) {
			local := path.Clean(m[1] + m[2])
			isPackage := f.has(local+"/pyproject.toml") || f.has(local+"/setup.py") ||
				f.has(local) && slices.Contains([]string{".whl", ".gz", ".zip"}, path.Ext(local))
			if isPackage && m[3] == "" && local != "." {
				paths = append(paths, local)
			}
		}
	}
	return paths
}

func pythonProject(f folder) part {
	var manifest pyproject
	_ = toml.Unmarshal([]byte(f.read("pyproject.toml")), &manifest) // the set-up will say what is wrong with it
	settings := append(f.glob(requirementFile...), "pyproject.toml", "setup.py", "setup.cfg", "tox.ini")
	tests := f.glob(pythonTests...)
	pytest := len(f.glob("**/conftest.py", "pytest.ini")) > 0 || f.anyHas(settings, pytestNamed) ||
		f.anyHas(tests, pytestStyle)

	p := part{dir: f.dir, hasTests: len(tests) > 0 || pytest && len(f.glob("**/*.py")) > 0,
		runners: []string{"pytest", "unittest"}}
	switch {
	case f.has("uv.lock"):
		sync := "uv sync --compile-bytecode" + manifest.uvOptions()
		p.Install, p.Update = sync+" --frozen", sync
		if pytest && !strings.Contains(f.read("pyproject.toml"), `"pytest`) {
			p.Install, p.Update = and(p.Install, "uv pip install pytest"), and(p.Update, "uv pip install pytest")
		}
	case f.has("poetry.lock"), manifest.Tool.Poetry != nil && manifest.Project == nil:
		p.Install = "poetry install --compile" + manifest.poetryOptions()
		// Only Poetry 1 has the flag, and needs it to leave the other packages as they are.
		p.Update = and("(poetry lock --no-update 2>/dev/null || poetry lock)", p.Install)
	default:
		if install := f.pipInstall(manifest, pytest); install != "" {
			p.Install, p.Compile = and("python3 -m venv .venv", install), f.pipCompile()
		}
	}
	python := "python3"
	if p.Install != "" {
		p.activate, python, p.Inputs = activate, activate+" && python", f.pythonInputs()
	}
	switch {
	case pytest:
		p.test = python + " -m pytest"
	case p.hasTests:
		p.test = python + " -m unittest" + f.unittestStart(tests)
	}
	return p
}

func (f folder) pythonInputs() []string {
	inputs := append([]string{
		"**/{pyproject.toml,setup.py,setup.cfg}", "{uv,poetry}.{lock,toml}", "tox.ini", ".python-version",
		"constraints*.txt", "*requirements*.in", "requirements/*.in",
		"VERSION*", "hatch_build.py", "build.py",
	}, requirementFile...)
	for _, name := range slices.Concat(f.requirementFiles(), f.localPackages()) {
		inputs = append(inputs, literal(name), literal(name)+"/**")
	}
	// An editable install follows the sources, except for its version and what it has compiled.
	for _, name := range f.glob("{*,src/*}/{__init__,__about__,__version__,_version,version}.py") {
		if pythonVersion.MatchString(f.read(name)) && !pythonVersion.MatchString(f.read("pyproject.toml")) {
			inputs = append(inputs, literal(name))
		}
	}
	if f.anyHas(pythonManifests, pythonCompiled) {
		inputs = append(inputs, "**/*.{c,cc,cpp,h,hpp,pyx,pxd,rs}",
			"**/{Cargo.toml,Cargo.lock,CMakeLists.txt,meson.build}")
	}
	return inputs
}

// unittestStart points discovery at a folder of tests that it would otherwise skip, because the folder is not a
// package.
func (f folder) unittestStart(tests []string) string {
	for _, dir := range []string{"tests", "test", path.Dir(tests[0])} {
		if dir != "." && len(f.glob(literal(dir)+"/test*.py")) > 0 && !f.has(dir+"/__init__.py") {
			return " discover -s " + quote(dir)
		}
	}
	return ""
}
