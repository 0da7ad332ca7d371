package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const maxReasonBytes = 500

// Complaint is the error object of a reply.
type Complaint struct {
	Message  string
	Type     string
	Code     json.RawMessage // a status, or a word
	Metadata struct {
		Raw string // from OpenRouter: what the server behind it said
	}
}

// ComplaintIn returns the error that a JSON reply holds, or nil.
func ComplaintIn(body []byte) *Complaint {
	if !bytes.Contains(body, []byte(`"error"`)) {
		return nil
	}
	var reply struct{ Error json.RawMessage }
	_ = json.Unmarshal(bytes.Trim(bytes.TrimSpace(body), "[]"), &reply) // Gemini puts the error in a list
	var c Complaint
	if json.Unmarshal(reply.Error, &c.Message) != nil {
		_ = json.Unmarshal(reply.Error, &c) // a field of another shape stays empty
	}
	if c.Message == "" && c.Type == "" && c.Code == nil {
		return nil
	}
	return &c
}

func (c *Complaint) String() string {
	if c == nil {
		return ""
	}
	return strings.TrimSpace(cmp.Or(c.Message, c.Type, string(c.Code)) + " " + c.Metadata.Raw)
}

// status returns the HTTP status that the complaint would have had if the reply had not already begun.
func (c *Complaint) status() int {
	code := strings.Trim(string(c.Code), `"`)
	if status, _ := strconv.Atoi(code); status >= http.StatusBadRequest && status < 600 {
		return status
	}
	switch words := code + " " + c.Type; {
	case strings.Contains(words, "overloaded"):
		return http.StatusServiceUnavailable
	case strings.Contains(words, "rate_limit"), strings.Contains(words, "quota"):
		return http.StatusTooManyRequests
	case strings.Contains(words, "invalid"), strings.Contains(words, "context"):
		return http.StatusBadRequest
	}
	return http.StatusInternalServerError
}

// Quote makes a server's or a program's words fit for an error: one short line
// without the key.
func Quote(text, key string) string {
	if key != "" {
		text = strings.ReplaceAll(text, key, "[key]")
	}
	if len(text) > maxReasonBytes {
		text = text[:maxReasonBytes] + "…"
	}
	return strings.Join(strings.Fields(strings.ToValidUTF8(text, "")), " ")
}

// KeyFix tells the owner how to supply a key that is read from the variable env.
func KeyFix(env string) string {
	if env == "" {
		return "name the variable that holds a valid key under api_key_env in config.yml"
	}
	return "set " + env + " to a valid key and restart the hub"
}

// Servers report each of these errors under several statuses, so only the words tell them apart.
var (
	noCredit = regexp.MustCompile(`(?i)credit balance|insufficient.(quota|credit|balance)|` +
		`current quota|(usage|spend) limit`)
	noModel = regexp.MustCompile(`(?i)(invalid|unknown|not a valid) model|model.*(not found|not exist)`)
	flagged = regexp.MustCompile(`(?i)flagged|moderation|content.(policy|filter)|usage polic|guardrail|<html`)
	tooLong = regexp.MustCompile(`(?i)(prompt|input|request) (is |entity )?too (long|large)|` +
		`maximum (context|prompt) length|context.length.exceeded|` +
		`exceeds? (the |this )?(model's |available |maximum )*(context|number of tokens)|` +
		`too many (input )?tokens|reduce the length`)
	// The first pattern that matches gives the window. A limit of tokens a minute bounds one request as well.
	statedWindows = []*regexp.Regexp{
		regexp.MustCompile(`> (\d+)`),
		regexp.MustCompile(`(?i)(?:(?:context|prompt) (?:length|size|window)|tokens allowed|limit)` +
			`(?: is| of)?(?: only)?[ :(]+(\d{4,})`),
	}
)

// Classify returns the error for a model call that failed with an HTTP status.
// The text fix is added to the reason when a credential is refused.
func Classify(status int, reason string, until time.Time, fix string) error {
	var trouble Trouble
	switch {
	case status == http.StatusTooManyRequests && !strings.Contains(strings.ToLower(reason), "request too large"):
		trouble = Limited // here "too many tokens" means too many in a minute
	case status == http.StatusRequestEntityTooLarge, tooLong.MatchString(reason):
		return &OverflowError{Window: statedWindow(reason), Reason: reason}
	case status == http.StatusForbidden && flagged.MatchString(reason):
		return errors.New(reason)
	case status == http.StatusPaymentRequired, status/100 == 4 && noCredit.MatchString(reason):
		trouble = Limited
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		trouble, reason = Setup, reason+"; "+fix
	case status/100 == 3:
		trouble, reason = Setup, reason+"; the key follows no redirect, so correct base_url in config.yml"
	case status == http.StatusInternalServerError:
		trouble = Faulty
	case status > http.StatusInternalServerError, status == http.StatusRequestTimeout:
		trouble = Down
	case status == http.StatusNotFound, noModel.MatchString(reason):
		return errors.New(reason + "; set `models:` in config.yml to the ids that haiku, sonnet and opus " +
			"have on this server, and check base_url")
	default:
		return errors.New(reason)
	}
	return &UnavailableError{Trouble: trouble, Until: until, Reason: reason}
}

func statedWindow(reason string) int {
	for _, pattern := range statedWindows {
		if match := pattern.FindStringSubmatch(reason); match != nil {
			tokens, _ := strconv.Atoi(match[1]) // a number that is out of range is capped below
			return min(tokens, 1<<30)
		}
	}
	return 0
}

// reset returns when the server says to come back, or the zero time. Without
// Retry-After, that is when the last of the exhausted rate limits refills.
func reset(h http.Header, now time.Time) time.Time {
	if seconds, err := strconv.ParseFloat(h.Get("Retry-After"), 64); err == nil {
		return now.Add(time.Duration(seconds * float64(time.Second)))
	}
	if at, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		return at
	}
	var last time.Time
	for name := range h {
		if !strings.Contains(name, "Ratelimit") || !strings.Contains(name, "Remaining") || h.Get(name) != "0" {
			continue
		}
		value := h.Get(strings.Replace(name, "Remaining", "Reset", 1))
		at, _ := time.Parse(time.RFC3339, value) // Anthropic states a time, OpenAI a duration
		if wait, err := time.ParseDuration(value); err == nil {
			at = now.Add(wait)
		}
		if at.After(last) {
			last = at
		}
	}
	return last
}
