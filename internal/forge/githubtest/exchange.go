package githubtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"

	"github.com/google/go-github/v62/github"
)

// exchange is one request and its response.
type exchange struct {
	w        http.ResponseWriter
	req      *http.Request
	pageSize int // the most that a page holds
}

func reply[T any](x exchange, status int, body T) {
	x.w.Header().Set("Content-Type", "application/json")
	x.w.WriteHeader(status)
	_ = json.NewEncoder(x.w).Encode(body) // the client may have left
}

func (x exchange) refuse(status int, message string) {
	reply(x, status, struct {
		Message string `json:"message"`
	}{message})
}

// invalid gives the cause where GitHub does: in the details, not the message.
func (x exchange) invalid(cause string) {
	reply(x, http.StatusUnprocessableEntity, struct {
		Message string         `json:"message"`
		Errors  []github.Error `json:"errors"`
	}{"Validation Failed", []github.Error{{Resource: "PullRequest", Code: "custom", Message: cause}}})
}

// decode reads the request's body, and answers a bad one itself.
func decode[T any](x exchange) (body T, ok bool) {
	if err := json.NewDecoder(x.req.Body).Decode(&body); err != nil {
		x.refuse(http.StatusBadRequest, "Problems parsing JSON")
		return body, false
	}
	return body, true
}

func (x exchange) notFound() { x.refuse(http.StatusNotFound, "Not Found") }

// cursor is the parameter in links to the next page.
const cursor = "after"

// page returns the items that the request asks for, and links to the rest.
func page[T any](x exchange, items []T) []T {
	query := x.req.URL.Query()
	size, err := strconv.Atoi(query.Get("per_page"))
	if err != nil {
		size = 30
	}
	start, _ := strconv.Atoi(query.Get(cursor))
	end := min(start+min(size, x.pageSize), len(items))
	if end < len(items) {
		query.Set(cursor, strconv.Itoa(end))
		x.w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?%s>; rel="next"`, x.req.Host, x.req.URL.Path, query.Encode()))
	}
	return append([]T{}, items[min(start, end):end]...)
}

func replyPage[T any](x exchange, items []T) { reply(x, http.StatusOK, page(x, items)) }
