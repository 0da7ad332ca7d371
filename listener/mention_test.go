package listener

import (
	"fmt"
	"testing"
)

func TestMentions(t *testing.T) {
	for text, want := range map[string]string{
		"@Architect, and (@reviewer).":               "[{architect true} {reviewer false}]",
		"请@architect看看":                              "[{architect false}]",
		"＠architectさん、@reviewer님":                    "[{architect true} {reviewer false}]",
		"@architecté":                                "[{architecté true}]",
		"mail@bouwer.example or example.org/@bouwer": "[]",
		"@types/node is missing":                     "[{types false}]",
		"why `@Reviewer` or ``a ` @odin``, @bouwer?": "[{bouwer false}]",
		"```java\r\n@Reviewer\r\n```\r\nsee @odin":   "[{odin false}]",
		"> @reviewer said so\nis that right?":        "[]",
		"a lone ` and @odin":                         "[{odin false}]",
	} {
		if got := fmt.Sprint(mentions(text)); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}
