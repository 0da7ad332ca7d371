package store

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// SearchWords returns the words of a query. Nothing else in it has a meaning.
func SearchWords(query string) []string {
	return strings.FieldsFunc(query, func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) })
}

// unspaced reports whether r is of a script that puts no spaces between words. An
// index takes a whole sentence in such a script for one word.
func unspaced(r rune) bool {
	return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

// SearchMessages returns the newest n messages of a channel in which each word of the
// query starts a word. Of a post with a gist only the gist is searched, and the gist is returned as the content.
func (tx *Tx) SearchMessages(channel, query string, n int) ([]Message, error) {
	const text = `COALESCE(NULLIF(gist, ''), content)`
	prefix, and := `"%s"*`, " AND "
	matches := `seq IN (SELECT rowid FROM message_words WHERE message_words MATCH $%d)`
	if tx.shared {
		prefix, and = `'%s':*`, " & "
		matches = `words_of(` + text + `) @@ to_tsquery('simple', $%d)`
	}
	var conditions, terms []string
	args := []any{channel, n}
	for _, word := range SearchWords(query) {
		if !strings.ContainsFunc(word, unspaced) {
			terms = append(terms, fmt.Sprintf(prefix, word))
			continue
		}
		args = append(args, "%"+word+"%")
		conditions = append(conditions, fmt.Sprintf(text+` LIKE $%d`, len(args)))
	}
	if len(terms) > 0 {
		args = append(args, strings.Join(terms, and))
		conditions = append(conditions, fmt.Sprintf(matches, len(args)))
	}
	if len(conditions) == 0 {
		return nil, nil
	}
	found, err := all(tx, messageFields, selectMessage+`WHERE channel = $1 AND type NOT IN ('progress', 'ignored') AND `+
		strings.Join(conditions, " AND ")+` ORDER BY seq DESC LIMIT $2 + 0`, args...)
	for i, m := range found {
		found[i].Content = cmp.Or(m.Gist, m.Content)
	}
	return found, err
}

// SearchSessions returns the newest n sessions whose id or title has each word of the query.
func (tx *Tx) SearchSessions(query string, n int) (found []Session, err error) {
	wanted := SearchWords(strings.ToLower(query))
	enough := errors.New("enough")
	err = each(tx, sessionFields, func(s Session) error {
		text := strings.ToLower(s.ID + " " + s.Title) // matched in Go, since SQLite folds only ASCII
		if !slices.ContainsFunc(wanted, func(word string) bool { return !strings.Contains(text, word) }) {
			found = append(found, s)
		}
		if len(found) == n {
			return enough
		}
		return nil
	}, selectSession+`ORDER BY seq DESC`)
	if errors.Is(err, enough) {
		err = nil
	}
	return found, err
}
