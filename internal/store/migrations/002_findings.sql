-- +goose Up

-- These tables index the log's mission streams. A seq is an entry's number in
-- the stream of the row's mission.

CREATE TABLE missions (
    id           TEXT PRIMARY KEY,
    objective    TEXT NOT NULL,
    repo         TEXT NOT NULL,
    auto_promote BOOLEAN NOT NULL,
    briefed      BIGINT NOT NULL -- seq of the last entry that a brief has told of
);
CREATE INDEX missions_by_repo ON missions (repo);

CREATE TABLE mission_workers (
    mission     TEXT NOT NULL,
    id          TEXT NOT NULL,
    seq         BIGINT NOT NULL,
    assignments TEXT NOT NULL,
    PRIMARY KEY (mission, id)
);

-- What the rules need of a finding. What it says is in its log entry.
CREATE TABLE findings (
    mission       TEXT NOT NULL,
    seq           BIGINT NOT NULL,
    id            TEXT NOT NULL UNIQUE,
    repo          TEXT NOT NULL,
    worker        TEXT NOT NULL,
    claim_key     TEXT NOT NULL, -- trimmed and folded, as is the value
    claim_value   TEXT NOT NULL,
    backing       INTEGER NOT NULL,
    sources       TEXT NOT NULL,
    status        TEXT NOT NULL,
    superseded_by TEXT NOT NULL,
    reported      BIGINT NOT NULL, -- log.id, which orders across missions
    promoted      BIGINT NOT NULL, -- likewise; 0 unless it is promoted
    PRIMARY KEY (mission, seq)
);
CREATE INDEX promoted_findings ON findings (repo, promoted) WHERE promoted > 0;
CREATE INDEX open_findings ON findings (repo, reported) WHERE promoted = 0 AND status <> 'rejected' AND superseded_by = '';

CREATE TABLE mission_conflicts (
    mission TEXT NOT NULL,
    kind    TEXT NOT NULL,
    id      TEXT NOT NULL,
    seq     BIGINT NOT NULL,
    PRIMARY KEY (mission, kind, id)
);
