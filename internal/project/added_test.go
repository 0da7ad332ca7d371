package project

import "testing"

func TestAdded(t *testing.T) {
	const x, y = "New packages: x.", "New indirect packages: y."
	for _, c := range []struct {
		edits []Edit
		want  string
	}{
		{[]Edit{{"go.mod", "require a v1.0.0\n", "require a v1.1.0\nrequire x v1.0.0\nrequire y v1.0.0 // indirect\n"}},
			x + " " + y},
		{[]Edit{
			{"package.json", `{"dependencies": {"a": "1"}}`, "\ufeff" + `{"devDependencies": {"a": "2", "x": "1"}}`},
			{"package-lock.json", "", `{"packages": {"": {}, "node_modules/x": {}, "node_modules/x/node_modules/y": {}}}`},
		}, x + " " + y},
		{[]Edit{{"package.json", `{"dependencies": {"a": "1"}}`, `{"dependencies": {"a": "npm:b@1"}}`}},
			"New packages: a (npm:b@1)."},
		{[]Edit{{"yarn.lock", "", "\"@s/y@^1\", \"@s/y@^2\":\r\n  version \"1\"\r\n"}}, "New indirect packages: @s/y."},
		{[]Edit{{"pnpm-lock.yaml", "", "packages:\n\n  y@1.0.0:\n    resolution: {}\n"}}, y},
		{[]Edit{{"requirements.txt", "A_b==1\n", "a-b==2\n# c\n-r d.txt\nX[e]>=1\n"}}, x},
		{[]Edit{{"requirements.txt", "a\n", ""}, {"pyproject.toml", "", "[project]\ndependencies = ['a']"}}, ""},
		{[]Edit{{"pyproject.toml", "", "[tool.poetry.dependencies]\npython = '3'\nx = {version = '1'}"},
			{"poetry.lock", "", "[[package]]\nname = 'y'"}}, x + " " + y},
		{[]Edit{{"setup.py", "", "setup(name='n', install_requires=['x[a]>1'], extras_require={'t': ['x']})"}}, x},
		{[]Edit{{"setup.cfg", "", "[options]\ninstall_requires =\n    x\npackages =\n    n\n"}}, x},
		{[]Edit{{"setup.cfg", "", "[options.extras_require]\ntest =\n    x\n[flake8]\nignore =\n    n\n"}}, x},
		{[]Edit{{"Cargo.toml", "", "[package]\nname = 'n'\n[target.'cfg(unix)'.dev-dependencies]\nx = {version = '1'}"}}, x},
		{[]Edit{{"pom.xml", "",
			"<project><dependency><groupId>g</groupId><artifactId>x</artifactId></dependency></project>"}},
			"New packages: g:x."},
		{[]Edit{{"CMakeLists.txt", "", "FetchContent_Declare(\n  x\n  URL u)"}}, x},
		{[]Edit{{"Cargo.toml", "", "[dependencies"}}, "New packages may be named in Cargo.toml, which could not be read."},
	} {
		if got := Added(c.edits).String(); got != c.want {
			t.Errorf("%s: got %q, want %q", c.edits[0].Path, got, c.want)
		}
	}
}
