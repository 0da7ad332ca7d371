# Every agent has Read, Grep and Glob. Any other tool comes from a skill that
# its definition lists. skills/<slug>/SKILL.md, if there is one, is offered to
# the agent as a guide.
skills:
  - slug: read-state
    description: Look up a repository's commits, branches, open changes, pull requests, issues and checks.
    tools: [ReadShell]
  - slug: web
    description: Search the web and read pages.
    tools: [WebFetch, WebSearch]
