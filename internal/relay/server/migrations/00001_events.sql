-- +goose Up

-- The key that signs the channels' descriptions.
CREATE TABLE relay_key (
    one    INTEGER PRIMARY KEY CHECK (one = 1),
    secret TEXT NOT NULL
) STRICT;

-- seq is the order of arrival. A deleted or replaced event keeps its row and
-- loses its body, so that sending it again does not bring it back.
CREATE TABLE events (
    seq        INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    channel    TEXT NOT NULL, -- empty for a profile
    kind       INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    body       BLOB
) STRICT;

-- The one index behind every filter without ids. An event has a row for each
-- term that finds it: its author, each one-letter tag, and "anything".
CREATE TABLE terms (
    term       INTEGER NOT NULL,
    channel    TEXT NOT NULL,
    kind       INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    seq        INTEGER NOT NULL,
    PRIMARY KEY (term, channel, kind, created_at, seq)
) STRICT, WITHOUT ROWID;
