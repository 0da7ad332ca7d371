package handbook

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/frontmatter"
)

// readSkills reads the register. A handbook with no register has no skills.
func readSkills(fsys fs.FS) ([]Skill, error) {
	text, err := frontmatter.ReadText(fsys, registerFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", registerFile, err)
	}
	var register struct {
		Skills []struct {
			Slug        string `yaml:"slug"`
			Description string `yaml:"description"`
			Tools       list   `yaml:"tools"`
		} `yaml:"skills"`
	}
	faults := frontmatter.Unmarshal(text, &register)

	var skills []Skill
	for i, in := range register.Skills {
		s := Skill{
			Slug: strings.TrimSpace(in.Slug), Description: strings.TrimSpace(in.Description),
			Tools: in.Tools.normal(toolName),
		}
		if !config.IsName(s.Slug) {
			faults = append(faults, fmt.Sprintf("skill %d needs a slug of %s", i+1, nameRule))
			continue
		}
		if _, taken := findSkill(skills, s.Slug); taken {
			faults = append(faults, fmt.Sprintf("the skill %q is listed twice; keep one", s.Slug))
		}
		if s.Slug == "read-state" && !slices.Contains(s.Tools, readShell) {
			s.Tools = append(s.Tools, readShell)
		}
		guide := path.Join("skills", s.Slug, "SKILL.md")
		if info, err := fs.Stat(fsys, guide); err == nil && info.Mode().IsRegular() {
			s.Guide = guide
		}
		skills = append(skills, s)
	}
	if len(faults) > 0 {
		return nil, errors.New(registerFile + ": " + strings.Join(frontmatter.HideSecrets(faults), "\n"+registerFile+": "))
	}
	return skills, nil
}

func findSkill(skills []Skill, slug string) (Skill, bool) {
	if i := slices.IndexFunc(skills, func(s Skill) bool { return strings.EqualFold(s.Slug, slug) }); i >= 0 {
		return skills[i], true
	}
	return Skill{}, false
}
