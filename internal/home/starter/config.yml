# Settings of this Ratatoskr home. Every key is optional. An edit applies at
# once, except to listen and relay, which need a restart.

# owner: owner              # a handle in identities.yml; needed once there are two people
# listen: 127.0.0.1:7447    # the embedded relay is at ws://<listen>
# relay: wss://chat.example # use this relay in place of the embedded one
# handbook: handbook        # a folder, or a name under repos
# escalation: escalatie     # the channel that hears of refusals and faults

# With no providers listed, the hub looks for `claude` on PATH, then for
# ANTHROPIC_API_KEY, then for OPENAI_API_KEY or OPENAI_BASE_URL. The first one
# listed is the default, and the next takes over when it is out of reach.
# providers:
#   - name: subscription
#     kind: claude-code
#   - name: api
#     kind: anthropic
#     api_key_env: ANTHROPIC_API_KEY
#   - name: local
#     kind: openai
#     base_url: http://127.0.0.1:11434/v1
#     models: {haiku: my-model, sonnet: my-model, opus: my-model}

# github: {owner: acme}     # the token comes from GITHUB_TOKEN, else `gh auth token`

# The repositories that agents may read. `ratatoskr repo add` lists one.
# repos:
#   shop: {url: ~/code/shop}
#   api:
#     url: ~/code/api
#     env: {APP_ENV: test}            # for all its commands
#     setup_credentials: [~/.npmrc]   # for its set-up alone
#     services:
#       cache: {run: redis-server, ready: redis-cli ping}

# Commands that the hub gives by itself. `!digest` tells what waits for you.
# schedules:
#   morning: {cron: "0 8 * * *", channel: general, command: "!digest"}

# limits:
#   usd_per_day: 25
#   usd_per_session: 10
#   turn_seconds: 180
#   command_disk_gb: 10
#   command_memory_gb: 8
