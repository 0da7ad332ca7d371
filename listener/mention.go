package listener

import (
	"regexp"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// wordRune is a letter, digit or mark, but not of a script in which words follow a
// name with no space.
const wordRune = `[^\pZ\pP\pS\pC\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}ー]`

var (
	// atName takes the whole name. Its first group is set if the name is part of an address or a
	// URL, and its last group if the name is the scope of a package.
	atName     = regexp.MustCompile(`(` + wordRune + `|/)?[@＠]((?:` + wordRune + `|[_.-])+)(/` + wordRune + `)?`)
	inlineCode = regexp.MustCompile("```.*?```|``.*?``|`[^`]*`")
)

// mention is an @name in a person's own prose.
type mention struct {
	name  string // in lower case
	opens bool   // the message starts with the mention, and so is surely addressed to that name
}

// mentions returns the names in text, outside code and quoted lines.
func mentions(text string) (found []mention) {
	var fence prose.Fence
	opening := true
	for line := range strings.Lines(text) {
		inBlock := fence.Open()
		fence.Feed(line)
		line = strings.TrimSpace(line)
		if inBlock || fence.Open() || line == "" || line[0] == '>' {
			continue
		}
		line = inlineCode.ReplaceAllString(line, "` ")
		for _, at := range atName.FindAllStringSubmatchIndex(line, -1) {
			name := strings.ToLower(strings.TrimRight(line[at[4]:at[5]], "._-"))
			if inAddress, scope := at[2] >= 0, at[6] >= 0; !inAddress && name != "" {
				found = append(found, mention{name, opening && at[0] == 0 && !scope})
			}
		}
		opening = false
	}
	return found
}
