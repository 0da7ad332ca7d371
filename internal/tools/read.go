package tools

import (
	"context"
	"errors"
	"fmt"
)

const (
	maxReadLines     = 2000
	maxReadLineBytes = 4000
)

type readInput struct {
	FilePath string `json:"file_path"`
	Offset   int    `json:"offset,omitempty" jsonschema:"first line, from 1"`
	Limit    int    `json:"limit,omitempty" jsonschema:"number of lines"`
}

var readSpec = Define[readInput]("Read")

func (r Root) read(ctx context.Context, in readInput) (string, error) {
	p, err := r.find(ctx, in.FilePath)
	if err != nil {
		return "", err
	}
	f, err := r.open(ctx, p.Mount)
	if err != nil {
		return "", err
	}
	defer f.root.Close()
	text, err := f.read(ctx, p.rel, in.Offset, bounded(in.Limit, maxReadLines))
	if err != nil {
		return "", fmt.Errorf("cannot read %s: %w", in.FilePath, err)
	}
	return text, nil
}

func (f *folder) read(ctx context.Context, rel string, offset, limit int) (string, error) {
	e, err := f.reach(ctx, rel)
	if err != nil {
		return "", err
	}
	if e.info.IsDir() {
		return "", errors.New("it is a folder; Glob lists its files")
	}
	file, err := f.openFile(e)
	if err != nil {
		return "", err
	}
	defer file.Close()

	out := output{limit: limit}
	last := 0
	err = newLineReader().each(ctx, file, func(l line) bool {
		last = l.number
		return l.number < offset || out.add("%d\t%s", l.number, excerpt(l.text, 0, maxReadLineBytes))
	})
	switch {
	case err != nil:
		return "", err
	case last == 0:
		return "[The file is empty.]", nil
	case out.lines == 0:
		return "", fmt.Errorf("offset %d is past its last line, %d", offset, last)
	case out.full:
		fmt.Fprintf(&out.text, "[Cut: the file goes on at offset %d.]", last)
	}
	return out.text.String(), nil
}
