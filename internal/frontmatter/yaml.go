package frontmatter

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"
)

// wrongShape matches the library's complaint, which names a Go type.
var wrongShape = regexp.MustCompile(`(?s)cannot unmarshal .* into (\S+)(?: \{.*)?$`)

// Unmarshal fills target from one YAML document and returns all its faults.
func Unmarshal(text string, target any) (faults []string) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	err := decoder.Decode(target)
	if err == nil {
		var next yaml.Node
		if err = decoder.Decode(&next); err == nil && next.Content[0].ShortTag() != "!!null" {
			return []string{fmt.Sprintf("line %d: a second YAML document starts here; remove the `---`", next.Line)}
		}
	}
	if err == nil || errors.Is(err, io.EOF) {
		return nil
	}
	shapes, ok := errors.AsType[*yaml.TypeError](err)
	if !ok {
		return []string{"not valid YAML: " + strings.TrimPrefix(err.Error(), "yaml: ") +
			"; check brackets and quotes, and look for a tab, a no-break space or a pasted code fence"}
	}
	for _, fault := range shapes.Errors {
		if m := wrongShape.FindStringSubmatch(fault); m != nil {
			want := "`key: value` pairs"
			if m[1] == "string" {
				want = "a single value"
			} else if strings.HasPrefix(m[1], "[]") {
				want = "a list"
			}
			fault = strings.TrimSuffix(fault, m[0]) + "expected " + want
		}
		faults = append(faults, fault)
	}
	return faults
}
