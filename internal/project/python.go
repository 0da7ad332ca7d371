package project

import (
	"path"
	"regexp"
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
	// These tell of a package with compiled code.
	pythonCompiled = regexp.MustCompile(`(?i)ext[_-]modules|cython|maturin|setuptools[_-]rust|scikit[_-]build|` +
		`mesonpy|cffi_modules`)
	// extraForTests finds an extra's name in setup.py or setup.cfg.
	extraForTests = regexp.MustCompile(`(?m)(?:["']|^|\s)(tests?|testing|dev)["']?\s*[:=]`)
	toxDeps       = regexp.MustCompile(`(?m)^\[testenv\]\n(?:[^\[\n].*\n|\n)*?deps\s*=(.*(?:\n[ \t]+.*)*)`)
	plainPackage  = regexp.MustCompile(`^[A-Za-z][\w.\[\],-]*\s*([<>=~!][^:{#]*)?$`)
)

func pythonParts(top folder) (parts []part) {
	found := top.outermost(pythonManifests...)
	if len(found) == 0 && len(top.glob("test_*.py", "{test,tests}/test_*.py")) > 0 {
		found = []folder{top}
	}
	for _, f := range found {
		parts = append(parts, pythonProject(f))
	}
	return parts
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

// unittestStart points discovery at a folder of tests that it would not enter, as that is no package.
func (f folder) unittestStart(tests []string) string {
	for _, dir := range []string{"tests", "test", path.Dir(tests[0])} {
		if dir != "." && len(f.glob(literal(dir)+"/test*.py")) > 0 && !f.has(dir+"/__init__.py") {
			return " discover -s " + quote(dir)
		}
	}
	return ""
}
