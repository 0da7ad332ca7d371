# The channels. A new one needs a name and a fresh id, which `uuidgen` makes.
# The default_agent answers when nobody is mentioned. `archived: true` closes a
# channel and keeps its history.
channels:
  general:
    id: {{.NewID}}
    purpose: Start here, with anything
    default_agent: odin
  architectuur:
    id: {{.NewID}}
    purpose: Design choices
    default_agent: architect
  bouw:
    id: {{.NewID}}
    purpose: Things to build and fix
    default_agent: bouwer
  review:
    id: {{.NewID}}
    purpose: A second look at changes and plans
    default_agent: reviewer
  escalatie:
    id: {{.NewID}}
    purpose: Refusals and faults, as the hub reports them
