package benchmark

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf16"
)

// document is a JSON object with every field that its file had, also those that the scorer does not read.
type document map[string]json.RawMessage

// readJSON returns a file's bytes without a byte order mark.
func readJSON(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxBytes+1))
	if len(data) > maxBytes {
		return nil, fmt.Errorf("the file is over the limit of %d MiB: split the workload", maxBytes>>20)
	}
	return withoutBOM(data), err
}

func withoutBOM(data []byte) []byte { return bytes.TrimPrefix(data, []byte("\uFEFF")) }

func readJSONFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%w: check the path", err)
	}
	defer file.Close()
	return readJSON(file)
}

// fingerprint is the SHA-256 of a JSON value with sorted keys, no spaces and only ASCII, which is what
// CoordinationBench hashes. Numbers stay as they were written.
func fingerprint(value json.RawMessage) (string, error) {
	sum := sha256.New()
	err := writeCanonical(sum, value, maxDepth)
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}

// maxDepth bounds the work, since each level parses its value anew. Anything deeper is hashed as it was written.
const maxDepth = 16

func writeCanonical(w io.Writer, value json.RawMessage, depth int) (err error) {
	value = bytes.TrimSpace(value)
	switch {
	case value[0] == '{' && depth > 0:
		var fields document
		err = json.Unmarshal(value, &fields)
		fmt.Fprint(w, "{")
		for i, key := range slices.Sorted(maps.Keys(fields)) {
			if i > 0 {
				fmt.Fprint(w, ",")
			}
			fmt.Fprintf(w, "%s:", asciiString(key))
			if err := writeCanonical(w, fields[key], depth-1); err != nil {
				return err
			}
		}
		fmt.Fprint(w, "}")
	case value[0] == '[' && depth > 0:
		var items []json.RawMessage
		err = json.Unmarshal(value, &items)
		fmt.Fprint(w, "[")
		for i, item := range items {
			if i > 0 {
				fmt.Fprint(w, ",")
			}
			if err := writeCanonical(w, item, depth-1); err != nil {
				return err
			}
		}
		fmt.Fprint(w, "]")
	case value[0] == '"':
		var text string
		err = json.Unmarshal(value, &text)
		fmt.Fprintf(w, "%s", asciiString(text))
	default:
		_, err = w.Write(value)
	}
	return err
}

func asciiString(text string) []byte {
	const special, letters = "\"\\\b\f\n\r\t", `"\bfnrt`
	out := []byte{'"'}
	for _, r := range text {
		switch i := strings.IndexRune(special, r); {
		case i >= 0:
			out = append(out, '\\', letters[i])
		case r >= ' ' && r <= '~':
			out = append(out, byte(r))
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				out = fmt.Appendf(out, `\u%04x`, unit)
			}
		}
	}
	return append(out, '"')
}
