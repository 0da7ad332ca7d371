package workspace

import (
	"testing"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/gate"
)

// compared returns the regression gate's word on a change, once the base has been tested.
func (r *rig) compared(content files) gate.Result {
	r.t.Helper()
	base, err := r.Test(r.t.Context(), r.at(r.base), "")
	check(r.t, err)
	res, err := r.Regression(r.t.Context(), Comparison{
		Checkout: r.at(r.change(content)), Base: r.base, Test: base.Command,
	})
	check(r.t, err)
	return res
}

func TestCodeThatDoesNotCompileFailsWhereThereAreNoTests(t *testing.T) {
	r := newRig(t, config.Repo{}, files{"go.mod": "module a\n\ngo 1.22\n", "a.go": "package a\n"})
	res := r.compared(files{"a.go": "package a\nvar x int = \"s\"\n"})
	same(t, "the gate", res.Status, gate.Fail)
	has(t, res.Detail, "cannot use")
}

func TestACommittedReportIsNoTestThatRan(t *testing.T) {
	r := newRig(t, config.Repo{Test: "echo 1..0"}, files{
		"reports/junit.xml": `<testsuite><testcase name="a"/></testsuite>`,
	})
	same(t, "the gate", r.compared(files{"x": ""}).Status, gate.Inert)
}

func TestNoTestPassesOnWhatAnEarlierCommitsTestsWrote(t *testing.T) {
	needs(t, "cmake", "ctest", "make")
	r := newRig(t, config.Repo{}, files{"write.sh": "echo hi > out.txt\n",
		"CMakeLists.txt": `cmake_minimum_required(VERSION 3.10)
project(a NONE)
enable_testing()
add_test(NAME write COMMAND sh ${CMAKE_SOURCE_DIR}/write.sh)
add_test(NAME read COMMAND grep hi out.txt)
`})
	same(t, "the gate", r.compared(files{"write.sh": "echo hi > other.txt\n"}).Status, gate.Fail)
}

func TestDownloadsThatACommandRemovesComeBack(t *testing.T) {
	const modules = "ls $GOPATH/pkg/mod/example.com; go clean -modcache"
	r := newRig(t, config.Repo{Env: goProxy(t)}, files{"go.mod": "module a\n\ngo 1.22\nrequire example.com/two v1.0.0\n"})
	for range 2 {
		has(t, r.inTree(r.open(r.at(r.base)), modules), "two@v1.0.0")
		has(t, r.inGate(r.at(r.base), modules), "two@v1.0.0")
	}
}

func TestTheSetUpGetsAListedVariableAndTheTestsItsPlaceholder(t *testing.T) {
	t.Setenv("SHOP_TOKEN", "made-up-token-1")
	r := newRig(t, config.Repo{
		Setup: "printf $SHOP_TOKEN | wc -c > length", SetupInputs: []string{"a"},
		SetupCredentials: []string{"SHOP_TOKEN"}, Env: map[string]string{"SHOP_TOKEN": "none"},
	}, files{"a": ""})
	same(t, "what each got", r.inGate(r.at(r.base), "echo $(cat length) $SHOP_TOKEN"), "15 none")
}
