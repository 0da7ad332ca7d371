package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// Each script asks the binary, so no script goes stale. When no candidate fits, the script completes a file's name.
const (
	bashCompletion = `_ratatoskr() {
  COMPREPLY=($(compgen -W "$("$1" complete "${COMP_WORDS[@]:1:COMP_CWORD-1}" "$2" 2>/dev/null)" -- "$2"))
}
complete -o default -F _ratatoskr ratatoskr
`
	zshCompletion = `_ratatoskr() {
  compadd -- $("${words[1]}" complete "${(@)words[2,CURRENT]}" 2>/dev/null) || _files
}
compdef _ratatoskr ratatoskr
`
	fishCompletion = `function __ratatoskr
  set -l words (commandline -opc)
  set -l typed (commandline -ct)
  $words[1] complete $words[2..] "$typed" 2>/dev/null; or __fish_complete_path "$typed"
end
complete -c ratatoskr -f -a '(__ratatoskr)'
`
)

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (c *completionCmd) Run() error {
	_, err := fmt.Print(map[string]string{"bash": bashCompletion, "zsh": zshCompletion, "fish": fishCompletion}[c.Shell])
	return err
}

type completeCmd struct {
	Words []string `arg:"" help:"What follows the program's name, up to the word being typed."`
}

// Run fails when nothing fits.
func (c *completeCmd) Run(parsed *kong.Context) error {
	before, typed := c.Words[:len(c.Words)-1], c.Words[len(c.Words)-1]
	fitting := slices.DeleteFunc(candidates(parsed.Model.Node, before, typed), func(word string) bool {
		return word == "" || !strings.HasPrefix(word, typed)
	})
	if len(fitting) == 0 {
		return errReported
	}
	_, err := fmt.Println(strings.Join(fitting, "\n"))
	return err
}

func candidates(command *kong.Node, before []string, typed string) (words []string) {
	var open *kong.Flag // the flag whose value comes next
	for _, word := range before {
		if open != nil {
			if word != "=" { // bash passes "=" as a word of its own
				open = nil
			}
			continue
		}
		for _, flag := range slices.Concat(command.AllFlags(true)...) {
			if word == "--"+flag.Name && !flag.IsBool() {
				open = flag
			}
		}
		if i := slices.IndexFunc(command.Children, func(child *kong.Node) bool { return child.Name == word }); i >= 0 {
			command = command.Children[i]
		}
	}
	switch {
	case open != nil:
		return open.EnumSlice()
	case strings.HasPrefix(typed, "-"):
		for _, flag := range slices.Concat(command.AllFlags(true)...) {
			words = append(words, "--"+flag.Name)
		}
	case len(command.Positional) > 0:
		return command.Positional[0].EnumSlice()
	}
	for _, child := range command.Children {
		if !child.Hidden {
			words = append(words, child.Name)
		}
	}
	return words
}
