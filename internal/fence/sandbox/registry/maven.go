package registry

import (
	"encoding/xml"
	"io"
	"slices"
	"strings"
)

const mavenFile = ".m2/settings.xml"

var mavenKey = oneOf(`mirrors\.mirror\..+ proxies\.proxy\..+ activeProfiles\.activeProfile
	servers\.server\.(id|username|password|configuration\.httpHeaders\..+)
	profiles\.profile\.(id|activation\..+|(plugin)?repositories\..+)`)

// An element is part of an XML file.
type element struct {
	XMLName  xml.Name
	Text     string    `xml:",chardata"`
	Children []element `xml:",any"`
}

// maven reads the user's settings. It leaves the settings of Maven's own installation where they are,
// since a command can read them there.
func (r *reader) maven() error {
	return r.each([]string{r.inHome(mavenFile)}, func(file, text string) error {
		var settings element
		decoder := xml.NewDecoder(strings.NewReader(text))
		// The file often declares Latin-1, and what passes of it is ASCII.
		decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) {
			all, err := io.ReadAll(input)
			return strings.NewReader(strings.ToValidUTF8(string(all), "?")), err
		}
		err := decoder.Decode(&settings)
		if err == nil {
			kept := element{XMLName: xml.Name{Local: "settings"}, Children: r.pruneXML(file, nil, settings.Children)}
			r.Files[mavenFile], err = xml.Marshal(kept)
		}
		return err
	})
}

// pruneXML returns what passes of the elements, which lie at a path.
func (r *reader) pruneXML(source string, path []string, elements []element) []element {
	var kept []element
	for _, e := range elements {
		here := append(slices.Clone(path), e.XMLName.Local)
		pruned := element{XMLName: xml.Name{Local: e.XMLName.Local}, Children: r.pruneXML(source, here, e.Children)}
		passes := len(pruned.Children) > 0
		if key := strings.Join(here, "."); len(e.Children) == 0 && mavenKey.MatchString(key) {
			pruned.Text, passes = r.admit(source, key, strings.TrimSpace(e.Text))
		}
		if passes {
			kept = append(kept, pruned)
		}
	}
	return kept
}
