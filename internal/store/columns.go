package store

import (
	"database/sql/driver"
	"encoding/json"
	"errors"
	"strings"
	"time"
)

// column is the fields function of a query with one column.
func column[T any](v *T) []any { return []any{v} }

// asJSON stores a value in a text column.
type asJSON[T any] struct{ v *T }

func jsonOf[T any](v *T) asJSON[T] { return asJSON[T]{v} }

func (j asJSON[T]) Value() (driver.Value, error) {
	data, err := json.Marshal(j.v)
	return string(data), err
}

func (j asJSON[T]) Scan(src any) error {
	text, ok := src.(string)
	if !ok {
		return errors.New("a JSON column holds no text")
	}
	return json.Unmarshal([]byte(text), j.v)
}

// words stores a list of names or ids in a text column.
type words struct{ list *[]string }

func (w words) Value() (driver.Value, error) { return strings.Join(*w.list, " "), nil }

func (w words) Scan(src any) error {
	text, ok := src.(string)
	if !ok {
		return errors.New("a column of words holds no text")
	}
	*w.list = strings.Fields(text)
	return nil
}

// millis reads a time that is stored as Unix milliseconds.
type millis struct{ t *time.Time }

func (m millis) Scan(src any) error {
	n, ok := src.(int64)
	if !ok {
		return errors.New("a time column holds no number")
	}
	*m.t = time.UnixMilli(n)
	return nil
}
