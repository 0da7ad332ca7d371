package openspec

import "strings"

var (
	// The groups are what precedes the box and what follows it. "[x](url)" is a link.
	taskBox    = pattern(`(?m)^(\x{feff}?[ \t]*(?:[-*+]|\d{1,9}[.)])[ \t]*)\[[ \t]*[^\]\s]?[ \t]*\]($|[^(\[\n].*)`)
	taskNumber = pattern(`^\s*((\d+)(?:\.\d+)+[A-Za-z]*)(?:\s|$)`)
	taskGroup  = pattern(`^ {0,3}##(?:\s+(\d+)\.)?(?:\s|$)`)
)

func checkTasks(text string, report reporter) {
	if !taskBox().MatchString(text) {
		report(0, "it has no task; write each as `- [ ] 1.1 What to do`")
	}
	var group string
	seen := map[string]int{}
	for i, line := range strings.Split(strings.TrimPrefix(text, bom), "\n") {
		if m := taskGroup().FindStringSubmatch(line); m != nil {
			group = m[1]
		}
		box := taskBox().FindStringSubmatch(line)
		if box == nil || group == "" {
			continue
		}
		m := taskNumber().FindStringSubmatch(box[2])
		if m == nil {
			continue
		}
		if strings.TrimLeft(m[2], "0") != strings.TrimLeft(group, "0") {
			report(i+1, "task %s stands in group %s; start its number with %[2]s, or move it", m[1], group)
		}
		if earlier := seen[m[1]]; earlier > 0 {
			report(i+1, "line %d has a task %s too; give each its own number", earlier, m[1])
		}
		seen[m[1]] = i + 1
	}
}

func tick(tasks string) string { return taskBox().ReplaceAllString(tasks, "${1}[x]${2}") }
