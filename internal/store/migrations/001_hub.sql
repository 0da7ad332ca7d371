-- +goose Up

-- Times are Unix seconds in events and channels, and milliseconds elsewhere.

CREATE TABLE channels (
    id     TEXT PRIMARY KEY,
    since  BIGINT NOT NULL, -- older messages are context only
    cursor BIGINT NOT NULL  -- the newest message received
);

CREATE TABLE messages (
    seq        INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    channel    TEXT NOT NULL,
    thread     TEXT NOT NULL,
    parent     TEXT NOT NULL,
    author     TEXT NOT NULL,
    type       TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    content    TEXT NOT NULL,
    gist       TEXT NOT NULL DEFAULT '', -- if set, what a model reads in place of the content
    cause      TEXT NOT NULL,
    approval   TEXT NOT NULL,
    turns      INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX messages_by_place ON messages (channel, thread, seq);

-- A row is deleted in the transaction that records its outcome.
CREATE TABLE turns (
    id       INTEGER PRIMARY KEY,
    channel  TEXT NOT NULL,
    position BIGINT NOT NULL, -- seq of the first message that caused it
    cause    TEXT NOT NULL,
    origin   TEXT NOT NULL,
    kind     TEXT NOT NULL,
    agent    TEXT NOT NULL,
    note     TEXT NOT NULL,
    granted  TEXT NOT NULL
);
CREATE INDEX turns_in_order ON turns (channel, position, id);
CREATE INDEX turns_by_cause ON turns (cause);

-- Posts that are not signed yet.
CREATE TABLE drafts (
    id   INTEGER PRIMARY KEY,
    post TEXT NOT NULL
);

-- Signed posts that the relay has not confirmed.
CREATE TABLE outbox (
    id      INTEGER PRIMARY KEY,
    channel TEXT NOT NULL,
    type    TEXT NOT NULL,
    session TEXT NOT NULL,
    post    TEXT NOT NULL,
    event   TEXT NOT NULL
);
CREATE INDEX outbox_by_channel ON outbox (channel, id);

CREATE TABLE sessions (
    seq        INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    work       TEXT NOT NULL,
    kind       TEXT NOT NULL,
    subject    TEXT NOT NULL,
    title      TEXT NOT NULL,
    cause      TEXT NOT NULL,
    origin     TEXT NOT NULL,
    voice      TEXT NOT NULL,
    state      TEXT NOT NULL,
    slot       BOOLEAN NOT NULL,
    portable   BOOLEAN NOT NULL,
    holder     TEXT NOT NULL,
    epoch      BIGINT NOT NULL,
    nudged     BOOLEAN NOT NULL,
    note       TEXT NOT NULL,
    kept       TEXT NOT NULL,
    data       TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    ended_at   BIGINT
);
CREATE INDEX open_sessions ON sessions (seq) WHERE ended_at IS NULL;
CREATE INDEX sessions_by_cause ON sessions (cause);
CREATE INDEX sessions_by_work ON sessions (work);
CREATE INDEX sessions_by_kind ON sessions (kind, created_at);

CREATE TABLE workers (
    id          TEXT PRIMARY KEY,
    lease_until BIGINT NOT NULL
);

-- The commits of builds that may go on on another machine.
CREATE TABLE bundles (
    seq       INTEGER PRIMARY KEY,
    work      TEXT NOT NULL,
    commit_id TEXT NOT NULL,
    data      BLOB NOT NULL,
    UNIQUE (work, commit_id)
);

CREATE TABLE approvals (
    seq        INTEGER PRIMARY KEY,
    code       TEXT NOT NULL UNIQUE,
    session    TEXT NOT NULL,
    channel    TEXT NOT NULL,
    kind       TEXT NOT NULL,
    action     TEXT NOT NULL,
    nonce      TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    state      TEXT NOT NULL,
    reason     TEXT NOT NULL
);
CREATE INDEX approvals_by_session ON approvals (session);
CREATE INDEX pending_approvals ON approvals (seq) WHERE state = 'pending';

CREATE TABLE log (
    id     INTEGER PRIMARY KEY,
    stream TEXT NOT NULL,
    seq    BIGINT NOT NULL,
    at     BIGINT NOT NULL,
    kind   TEXT NOT NULL,
    actor  TEXT NOT NULL,
    cause  TEXT NOT NULL,
    text   TEXT NOT NULL,
    data   TEXT NOT NULL,
    hash   TEXT NOT NULL,
    UNIQUE (stream, seq)
);
CREATE INDEX log_by_cause ON log (cause);

-- The log's spend entries, summed.
CREATE TABLE spend (
    day             TEXT NOT NULL,
    agent           TEXT NOT NULL,
    session         TEXT NOT NULL,
    usd             DOUBLE PRECISION NOT NULL,
    notional_usd    DOUBLE PRECISION NOT NULL,
    unpriced_tokens BIGINT NOT NULL,
    PRIMARY KEY (day, agent, session)
);
CREATE INDEX spend_by_session ON spend (session);

CREATE TABLE pauses (
    provider TEXT PRIMARY KEY,
    settings TEXT NOT NULL,
    reason   TEXT NOT NULL,
    until    BIGINT NOT NULL,
    strikes  INTEGER NOT NULL
);

-- What has been announced, so that it is announced once.
CREATE TABLE said (
    topic TEXT NOT NULL,
    what  TEXT NOT NULL,
    PRIMARY KEY (topic, what)
);
