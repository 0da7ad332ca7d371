# Who is who, by public key. A key that is not listed here has no rights.
#
#   rol:     mens (a person), orchestrator (signs the hub's own notices),
#            meta-agent (the hub agent), chat-agent, sessie (an outside program)
#   status:  actief, inactief or ingetrokken; only an active key has rights
#   devices: further npubs of one person, such as a phone's
#
# An agent that is new in the handbook gets its key and its entry by itself. To
# stop one, change its status: an entry that is removed comes back.
identities:
  owner:
    rol: mens
    status: actief
    pubkey_hex: {{.OwnerKey}}
    npub: {{.OwnerNpub}}
    aangemaakt: "{{.Today}}"
  orchestrator:
    rol: orchestrator
    status: actief
    pubkey_hex: {{.OrchestratorKey}}
    npub: {{.OrchestratorNpub}}
    aangemaakt: "{{.Today}}"
