package config

import (
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"gopkg.in/yaml.v3"
)

// decode fills the struct that target points to. Unlike the YAML library's own
// decoding it goes on after a fault, speaks of keys and not of Go types, takes
// the second spelling in a field's `also` tag, and remembers each place's line.
// A null leaves the default that is already there.
func (f *file) decode(target any) {
	if len(f.doc.Content) > 0 {
		f.value(f.doc.Content[0], "", reflect.ValueOf(target).Elem())
	}
}

func (f *file) value(n *yaml.Node, place string, v reflect.Value) {
	n = resolve(n)
	if isNull(n) {
		return
	}
	if !f.has(place) {
		f.lines[place] = n.Line
	}
	if v.Kind() == reflect.Pointer { // a setting whose absence differs from zero
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	switch kind := v.Kind(); {
	case (kind == reflect.Struct || kind == reflect.Map) && n.Kind != yaml.MappingNode:
		f.fail(place, "must hold `key: value` pairs")
	case kind == reflect.Struct:
		f.fields(n, place, v)
	case kind == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for _, e := range f.entries(n, place) {
			item := reflect.New(v.Type().Elem()).Elem()
			f.keys[place] = append(f.keys[place], e.key.Value)
			f.lines[at(place, e.key.Value)] = e.key.Line
			f.value(e.value, at(place, e.key.Value), item)
			v.SetMapIndex(reflect.ValueOf(e.key.Value), item)
		}
	case kind == reflect.Slice:
		items := n.Content
		if n.Kind != yaml.SequenceNode {
			items = []*yaml.Node{n} // one item needs no brackets
		}
		if f.spend(n, len(items)) {
			v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
			for i, item := range items {
				f.value(item, at(place, strconv.Itoa(i+1)), v.Index(i))
			}
		}
	case n.Kind != yaml.ScalarNode:
		f.fail(place, "must be a single value; put text that starts with { or [ in quotes")
	case n.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(n.Tag, "!!"):
		// To YAML the first word of an unquoted `!sessie research …` is a tag.
		f.scalar(n.Tag+" "+n.Value, place, v)
	default:
		f.scalar(n.Value, place, v)
	}
}

// scalar reads text as the type of v, not as the type that YAML would guess, so
// that a date, or a key of only digits, stays text.
func (f *file) scalar(text, place string, v reflect.Value) {
	text = strings.TrimSpace(text)
	switch v.Kind() {
	case reflect.String:
		v.SetString(text)
	case reflect.Bool:
		truth, ok := truths[strings.ToLower(text)]
		if !ok {
			f.fail(place, "%q must be true or false", text)
		}
		v.SetBool(truth)
	default:
		n, err := strconv.ParseFloat(text, 64)
		switch {
		case err != nil || math.IsNaN(n) || math.Abs(n) > 1e15:
			f.fail(place, "%q must be a plain number, with no unit or separator", text)
		case v.CanFloat():
			v.SetFloat(n)
		case n != math.Trunc(n), strings.HasSuffix(text, ".000"): // to a Dutch reader 5.000 is 5000
			f.fail(place, "%s must be a whole number, with no separator", text)
		default:
			v.SetInt(int64(n))
		}
	}
}

var truths = map[string]bool{
	"true": true, "yes": true, "on": true, "ja": true,
	"false": false, "no": false, "off": false, "nee": false,
}

func (f *file) fields(n *yaml.Node, place string, v reflect.Value) {
	var names []string
	index := map[string]int{}
	for i := range v.NumField() {
		tag := v.Type().Field(i).Tag
		name, _, _ := strings.Cut(tag.Get("yaml"), ",")
		names = append(names, name)
		for _, spelling := range []string{name, tag.Get("also")} {
			if spelling != "" && spelling != "-" {
				index[spelling] = i
			}
		}
	}
	given := map[int]entry{}
	for _, e := range f.entries(n, place) {
		i, known := index[e.key.Value]
		first, twice := given[i]
		switch {
		case !known:
			f.unknown(e.key, place, index)
		case twice && !e.merged:
			f.faultAt(e.key.Line, at(place, e.key.Value), "means the same as %s on line %d; keep one",
				first.key.Value, first.key.Line)
		case !twice:
			given[i] = e
			if !isNull(resolve(e.value)) {
				f.lines[at(place, names[i])] = e.key.Line
			} else if name := strings.TrimPrefix(e.key.LineComment+e.value.LineComment, "#"); IsName(name) {
				f.warnAt(e.key.Line, at(place, names[i]), "has no value, because # starts a comment; write %s", name)
			}
			f.value(e.value, at(place, names[i]), v.Field(i))
		}
	}
}

func (f *file) unknown(key *yaml.Node, place string, known map[string]int) {
	if strings.HasPrefix(key.Value, "x-") { // a place to define anchors
		return
	}
	nearest, best := "", math.MaxInt
	for name := range known {
		d := levenshtein.ComputeDistance(strings.ToLower(key.Value), name)
		if d < best || d == best && name < nearest {
			nearest, best = name, d
		}
	}
	place = at(place, key.Value)
	f.lines[place] = key.Line
	if f.name == settingsFile {
		f.fail(place, "unknown key; the nearest known one is %q", nearest)
	} else {
		f.warn(place, "unknown key, ignored; the nearest known one is %q", nearest)
	}
}
