-- +goose Up

-- Entry links and signed-in browsers. No secret is stored.
CREATE TABLE console_passes (
    digest     TEXT PRIMARY KEY,
    kind       TEXT NOT NULL,
    host       TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);

CREATE INDEX messages_by_approval ON messages (approval, seq) WHERE approval <> '';
