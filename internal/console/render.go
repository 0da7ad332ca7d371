package console

import (
	"embed"
	"hash/fnv"
	"html/template"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/ratatoskr/ratatoskr/internal/prose"
)

//go:embed templates static
var assets embed.FS

// templates are parsed at the first visit, which many hubs never get.
var templates = sync.OnceValues(func() (*template.Template, error) {
	return template.New("").Funcs(template.FuncMap{
		"count":   prose.Count,
		"dollars": prose.Dollars,
		"head":    prose.Head,
		"join":    strings.Join,
		"visible": visible,
		"spans":   spans,
		"linked":  linked,
		"bytes":   func(n int) string { return humanize.IBytes(uint64(n)) },
		"first":   func(text string) string { return prose.Line(text, 200) },
		"class":   func(words string) string { return strings.ReplaceAll(words, " ", "-") },
		"hue":     hue,
		"inc":     func(i int) int { return i + 1 },
		"initial": func(name string) string { return strings.ToUpper(prose.Head(name, 1)) },
		"when":    func(t time.Time) string { return t.Format("2 Jan 15:04") },
	}).ParseFS(assets, "templates/*.html")
})

// hue picks one of the stylesheet's six colours for a name.
func hue(name string) uint32 {
	h := fnv.New32a()
	h.Write([]byte(name))
	return h.Sum32() % 6
}

// span is a stretch of the hub's own prose, or of a command within that prose.
type span struct {
	Text string
	Code bool
	Link bool
}

// spans splits one line at its backticks. Any other text may be a program's
// output, and stays exactly as it is.
func spans(text string) (list []span) {
	if strings.Count(text, "`")%2 != 0 || strings.Contains(text, "\n") {
		return []span{{Text: text}}
	}
	for i, part := range strings.Split(text, "`") {
		list = append(list, span{Text: part, Code: i%2 == 1})
	}
	return list
}

var webAddress = regexp.MustCompile(`https?://[^\s<>"]*[^\s<>".,;:!?)\]']`)

// linked splits what a person has typed at its web addresses, and drops nothing.
func linked(text string) (list []span) {
	from := 0
	for _, at := range webAddress.FindAllStringIndex(text, -1) {
		list, from = append(list, span{Text: text[from:at[0]]}, span{Text: text[at[0]:at[1]], Link: true}), at[1]
	}
	return append(list, span{Text: text[from:]})
}

// escaper spells text as html/template does.
var escaper = strings.NewReplacer(`"`, "&#34;", "&", "&amp;", "'", "&#39;", "+", "&#43;", "<", "&lt;", ">", "&gt;")

// render is the one way out for HTML, and scrubs all of it, so no page can forget to.
// It spells out what reorders text, but not the joiners that emoji and scripts need.
func (c *console) render(w http.ResponseWriter, status int, name string, data *frame) error {
	t, err := templates()
	if err != nil {
		return err
	}
	var html strings.Builder
	if err := t.ExecuteTemplate(&html, name, data); err != nil {
		return err
	}
	var secrets []string
	for _, secret := range c.Secrets(c.Home.State()) {
		secrets = append(secrets, escaper.Replace(secret))
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	safe := spellOut(prose.Scrub(html.String(), secrets), unicode.Bidi_Control)
	_, _ = io.WriteString(w, safe) // fails only when the client has gone
	return nil
}

func serveStatic(w http.ResponseWriter, r *http.Request) {
	http.ServeFileFS(w, r, assets, "static/"+r.PathValue("name"))
}

// serveWorker has an address of its own, since a service worker serves only the folder that it is in.
func serveWorker(w http.ResponseWriter, r *http.Request) {
	http.ServeFileFS(w, r, assets, "static/worker.js")
}
