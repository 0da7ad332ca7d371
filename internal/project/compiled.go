package project

import (
	"regexp"
	"slices"
	"strings"
)

var cargoWorkspace = regexp.MustCompile(`(?m)^\s*\[workspace[\].]`)

func cargoParts(top folder) (parts []part) {
	for _, f := range top.outermost("Cargo.toml") {
		p := part{dir: f.dir, test: "cargo test --no-fail-fast", hasTests: true,
			runners: []string{"cargo test", "CARGO) test", "cargo nextest"}}
		p.Install, p.Update = "cargo fetch", "cargo fetch"
		if f.has("Cargo.lock") {
			p.Install += " --locked"
		}
		if cargoWorkspace.MatchString(f.read("Cargo.toml")) {
			p.test += " --workspace"
		}
		p.Inputs = []string{"**/Cargo.toml", "Cargo.lock", ".cargo/config*", "rust-toolchain*"}
		p.Builds = []string{"target"}
		parts = append(parts, p)
	}
	return parts
}

// Maven fetches what runs the tests only when it comes to run them, so the set-up
// goes that far, and asks for a test that does not exist.
const mavenInstall = "mvn -B test '-Dtest=*#noSuchTest' -DfailIfNoTests=false " +
	"-Dsurefire.failIfNoSpecifiedTests=false " +
	"-Dmaven.test.failure.ignore -Dmaven.compiler.failOnError=false"

func mavenParts(top folder) (parts []part) {
	for _, f := range top.outermost("pom.xml") {
		p := part{dir: f.dir, test: "mvn -B -o -fae test", runners: []string{"mvn ", "mvnw "}}
		p.hasTests = len(f.glob("**/test/**")) > 0
		p.Install, p.Inputs, p.Scratch = mavenInstall, []string{"**/pom.xml", ".mvn/**"}, []string{"**/target"}
		parts = append(parts, p)
	}
	return parts
}

// cmakeBuild is not called build, which is often a folder of the authors' own.
const cmakeBuild = "cmake-build"

// BuiltMark is a file that a test command touches in a compiler's folder, between the build and the tests.
const BuiltMark = ".built"

// cmakeOffline makes CMake use what the set-up fetched. Otherwise, in a copy at another path, CMake would fetch
// everything again.
const cmakeOffline = "FETCHCONTENT_FULLY_DISCONNECTED"

var (
	cmakeProject = regexp.MustCompile(`(?im)^\s*project\s*\(`)
	cmakeTests   = regexp.MustCompile(`(?im)^\s*(enable_testing\s*\(|include\s*\(\s*CTest\s*\))`)
	// An option such as FOO_BUILD_TESTS, and not FOO_BUILD_FUZZ_TESTS.
	cmakeOption = regexp.MustCompile(`(?im)^\s*(?:cmake_dependent_)?option\s*\(\s*` +
		`((?:[a-z0-9]+_){0,2}?(?:(?:build|enable|with)_?)?(?:unit_?)?test(?:s|ing)?)\s`)
	cmakeOtherTests = regexp.MustCompile(`(?i)fuzz|bench|perf|valgrind|cuda|integration|disable|skip|(^|_)no_|install`)
)

func cmakeParts(top folder) (parts []part) {
	for _, f := range top.outermost("CMakeLists.txt") {
		text := f.read("CMakeLists.txt")
		p := part{dir: f.dir, hasTests: f.anyHas(f.glob("**/CMakeLists.txt", "**/*.cmake"), cmakeTests),
			runners: []string{"ctest"}}
		if !p.hasTests || f.dir != "." && !cmakeProject.MatchString(text) {
			continue
		}
		configure := []string{"cmake -S . -B " + cmakeBuild + " -U " + cmakeOffline}
		for _, m := range cmakeOption.FindAllStringSubmatch(text, -1) {
			if !cmakeOtherTests.MatchString(m[1]) {
				configure = append(configure, "-D"+m[1]+"=ON")
			}
		}
		p.Install = strings.Join(slices.Compact(configure), " ")
		// Configuring again finds new sources where the project lists them by a glob.
		p.test = and("cmake -D"+cmakeOffline+"=ON "+cmakeBuild, "cmake --build "+cmakeBuild+" -j 4",
			"touch "+cmakeBuild+"/"+BuiltMark, "ctest --test-dir "+cmakeBuild+" --output-on-failure")
		p.Inputs, p.Builds = []string{"**/CMakeLists.txt", "**/*.cmake"}, []string{cmakeBuild}
		parts = append(parts, p)
	}
	return parts
}
