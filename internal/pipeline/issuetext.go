package pipeline

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/forge"
)

// issueBytes bounds an issue's text together with its reviewers' comments.
const issueBytes = 32 << 10

var issueArgument = regexp.MustCompile(`(?i)^(?:issue )?#([1-9]\d{0,8})\.?$`)

// IssueIn returns the number of the issue that a task consists of, as in "#12", or 0.
func IssueIn(task string) int {
	match := issueArgument.FindStringSubmatch(strings.Join(strings.Fields(task), " "))
	if match == nil {
		return 0
	}
	number, _ := strconv.Atoi(match[1]) // it has nine digits at most
	return number
}

// digestOf changes with an issue's title or text.
func digestOf(task forge.Task) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q %q", task.Title, task.Body)))
}

// issueText writes an issue out as a task. It includes only the comments that reviewers wrote.
func issueText(repo config.Repo, task forge.Task, comments []forge.Remark) (string, error) {
	parts := []string{fmt.Sprintf("Issue #%d: %s", task.Number, task.Title), visible(task.Body)}
	for _, comment := range comments {
		if repo.IsReviewer(comment.Author) && comment.Asks() {
			parts = append(parts, comment.Author+" adds:\n"+visible(comment.Body))
		}
	}
	text := strings.Join(parts, "\n\n")
	if len(text) > issueBytes {
		return "", fmt.Errorf(
			"issue #%d has %d bytes with its reviewers' comments, and the limit is %d; shorten it, and resume",
			task.Number, len(text), issueBytes)
	}
	return strings.TrimSpace(text), nil
}

// hidden matches an HTML comment, a link definition that serves as a comment, or the title of any other link
// definition.
var hidden = regexp.MustCompile(`(?m)((?s:<!--.*?-->)|^ {0,3}<!--(?s:.*)|^ {0,3}\[[^\]\n]*\]: *(?:#|<>).*\n?)` +
	`|^ {0,3}\[[^\]\n]*\]: *\S+(\s+["'(].*["')]) *$`)

// visible drops the comments in Markdown. A forge's page hides them, so whoever set the label has not read them.
func visible(markdown string) string {
	source := []byte(strings.ReplaceAll(markdown, "\r\n", "\n"))
	var shown strings.Builder
	from := 0
	for _, match := range hidden.FindAllSubmatchIndex(withoutCode(source), -1) {
		shown.Write(source[from:max(match[2], match[4])])
		from = max(match[3], match[5])
	}
	return strings.TrimSpace(shown.String() + string(source[from:]))
}

// withoutCode returns a copy of the Markdown with its code overwritten by letters. A comment inside code is shown on
// the page, so it must not match hidden.
func withoutCode(source []byte) []byte {
	masked := slices.Clone(source)
	mask := func(s text.Segment) { copy(masked[s.Start:s.Stop], strings.Repeat("x", s.Stop-s.Start)) }
	document := goldmark.DefaultParser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(n ast.Node, _ bool) (ast.WalkStatus, error) { // the visitor returns no error
		if words, ok := n.(*ast.Text); ok && n.Parent().Kind() == ast.KindCodeSpan {
			mask(words.Segment)
		}
		if n.Kind() == ast.KindCodeBlock || n.Kind() == ast.KindFencedCodeBlock {
			for i := range n.Lines().Len() {
				mask(n.Lines().At(i))
			}
		}
		return ast.WalkContinue, nil
	})
	return masked
}

const reference = `(?:([\w.-]+/[\w.-]+)?#|` +
	`https?://[^\s/]+(?:/[\w.-]+)*?/([\w.-]+/[\w.-]+)/(?:issues|pulls?)/)(\d{1,9})\b`

var (
	references = regexp.MustCompile(reference)
	// dependsOn matches the phrase and its list of issues, whether the list is on the same line or in bullets below.
	dependsOn = regexp.MustCompile(`(?i)\b(?:depends\s+(?:up)?on|dependent\s+on|blocked\s+by)` +
		`(?:(?:[\s:*_,&+-]|\[[ x]\]|and|issues?|PRs?)*` + reference + `)+`)
)

// dependencies returns the issues that an issue says it depends on. Issues in the same repository are returned by
// number, and issues elsewhere as they were written.
func dependencies(task forge.Task, text string) (numbers []int, elsewhere []string) {
	for _, list := range dependsOn.FindAllString(text, -1) {
		for _, ref := range references.FindAllStringSubmatch(list, -1) {
			number, _ := strconv.Atoi(ref[3]) // it has nine digits at most
			switch repo := strings.ToLower(ref[1] + ref[2]); {
			case repo != "" && !strings.Contains(strings.ToLower(task.URL), "/"+repo+"/issues/"):
				elsewhere = append(elsewhere, ref[0])
			case number != task.Number && !slices.Contains(numbers, number):
				numbers = append(numbers, number)
			}
		}
	}
	return numbers, elsewhere
}
