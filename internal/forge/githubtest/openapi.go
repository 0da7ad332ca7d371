package githubtest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
)

// description is what GitHub's OpenAPI description says of the fake's endpoints.
type description struct {
	mux    *http.ServeMux
	routes map[string]*routers.Route // by pattern
}

// installedDescription returns nil when the npm packages were not offered. It
// cannot ask testenv.NodeModules, which would skip a test that can run without.
var installedDescription = sync.OnceValues(func() (*description, error) {
	dir := os.Getenv("RATATOSKR_TEST_NODE_MODULES")
	if dir == "" {
		return nil, nil
	}
	text, err := os.ReadFile(filepath.Join(dir, "@octokit/openapi/generated/api.github.com.json"))
	if err != nil {
		return nil, err
	}
	return parseDescription(text)
})

// parseDescription reads only the operations in use, and not their responses:
// to parse all 13 MB takes many seconds under the race detector.
func parseDescription(text []byte) (*description, error) {
	doc := &openapi3.T{OpenAPI: "3.0.3", Paths: openapi3.NewPaths(), Components: &openapi3.Components{}}
	d := &description{http.NewServeMux(), map[string]*routers.Route{}}
	for pattern := range endpoints() {
		method, path, _ := strings.Cut(strings.ReplaceAll(pattern, "...", ""), " ")
		item, err := member[*openapi3.PathItem](text, path)
		if err != nil {
			return nil, err
		}
		op := item.GetOperation(method)
		if op == nil {
			return nil, fmt.Errorf("there is no %s", pattern)
		}
		if doc.Paths.Value(path) == nil {
			doc.Paths.Set(path, &openapi3.PathItem{Parameters: item.Parameters})
		}
		op.Responses = nil
		doc.Paths.Value(path).SetOperation(method, op)
		d.routes[pattern] = &routers.Route{
			Spec: doc, Path: path, PathItem: doc.Paths.Value(path), Method: method, Operation: op,
		}
		d.mux.HandleFunc(pattern, func(http.ResponseWriter, *http.Request) {})
	}

	shared, err := member[openapi3.ParametersMap](text, "parameters")
	if err != nil {
		return nil, err
	}
	doc.Components.Parameters = openapi3.ParametersMap{}
	for _, route := range d.routes {
		for _, p := range route.Operation.Parameters {
			if name, ok := strings.CutPrefix(p.Ref, "#/components/parameters/"); ok {
				doc.Components.Parameters[name] = shared[name]
			}
		}
	}
	return d, openapi3.NewLoader().ResolveRefsIn(doc, nil)
}

// member decodes the object under key, two levels deep in indented JSON.
func member[T any](text []byte, key string) (value T, err error) {
	opening := fmt.Appendf(nil, "\n    %q: {", key)
	at := bytes.Index(text, opening)
	if at < 0 {
		return value, fmt.Errorf("there is no %s", key)
	}
	err = json.NewDecoder(bytes.NewReader(text[at+len(opening)-1:])).Decode(&value)
	return value, err
}

var wildcard = regexp.MustCompile(`\{(\w+)`)

// check leaves the request's body to be read again.
func (d *description) check(req *http.Request) error {
	d.mux.ServeHTTP(httptest.NewRecorder(), req) // sets the pattern and the path values
	route := d.routes[req.Pattern]
	if route == nil {
		return errors.New("it is none of the operations that the fake serves")
	}
	// GitHub ignores a misspelt parameter, and so does the validator.
	for name := range req.URL.Query() {
		if name != cursor && route.Operation.Parameters.GetByInAndName(openapi3.ParameterInQuery, name) == nil {
			return fmt.Errorf("there is no parameter %q", name)
		}
	}
	values := map[string]string{}
	for _, match := range wildcard.FindAllStringSubmatch(route.Path, -1) {
		values[match[1]] = req.PathValue(match[1])
	}
	return openapi3filter.ValidateRequest(req.Context(), &openapi3filter.RequestValidationInput{
		Request: req, PathParams: values, Route: route, Options: &openapi3filter.Options{SkipSettingDefaults: true},
	})
}
