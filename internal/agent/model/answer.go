package model

import (
	"regexp"
	"strings"
)

// shortBytes is about the length of a sentence or two.
const shortBytes = 200

// Said is the last text that a model wrote beside a tool call.
type Said struct{ text string }

// Add takes in the text of a message that was not the run's last.
func (s *Said) Add(text string) {
	text = withoutThinking(text)
	if text != "" {
		s.text = text
	}
}

var (
	pointsBack = regexp.MustCompile(`(?i)\b(above|as i (said|wrote|mentioned|noted)|` +
		`(previous|earlier|last) (message|answer|reply))\b`)
	announcement = regexp.MustCompile(`(?i)\b(let me (?:[^k]|k[^n])\w*|i'll|i will|going to)\b|:$`)
)

// Answer returns the run's answer, given its last message. Some models write the answer, call one more tool,
// and then add next to nothing.
func (s Said) Answer(last string) string {
	last = withoutThinking(last)
	isLong, hasMarker := len(s.text) >= shortBytes, strings.HasPrefix(s.text, "!")
	switch {
	case len(last) >= shortBytes, strings.HasPrefix(last, "!"), !isLong && !hasMarker && announcement.MatchString(s.text):
		return last
	case hasMarker && last != "": // the last message may withdraw the marker
		return last
	case last == "", pointsBack.MatchString(last), isLong:
		return strings.TrimSpace(s.text + "\n\n" + last)
	}
	return last
}

var (
	leadingThought = regexp.MustCompile(`(?s)^(?:<think>.*?(?:</think>|$)|<thinking>.*?(?:</thinking>|$)|` +
		`<thought>.*?(?:</thought>|$)|\s+)+`)
	finalTags = regexp.MustCompile(`(?s)^<final>(.*?)(?:</final>)?$`)
)

// withoutThinking drops the reasoning that some servers leave at the start of the text, where a marker must stand.
func withoutThinking(text string) string {
	text = strings.TrimSpace(text)
	before, after, closes := strings.Cut(text, "</think>")
	unopened := closes && !strings.Contains(before, "<think>") && strings.Count(before, "`")%2 == 0
	if unopened {
		text = after
	}
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "<") {
		text = strings.TrimSpace(finalTags.ReplaceAllString(leadingThought.ReplaceAllString(text, ""), "$1"))
	}
	if unopened && strings.HasPrefix(text, "!") {
		return "…\n" + text // the tag may be in quoted text, so the marker must not become the first line
	}
	return text
}
