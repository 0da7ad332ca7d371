-- +goose Up

-- Of what people write. The lists are joined by spaces.
ALTER TABLE messages ADD COLUMN command BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE messages ADD COLUMN asked TEXT NOT NULL DEFAULT '';  -- the agents that it was for
ALTER TABLE messages ADD COLUMN quotes TEXT NOT NULL DEFAULT ''; -- the ids in its q tags
ALTER TABLE messages ADD COLUMN edited_at BIGINT NOT NULL DEFAULT 0;

CREATE INDEX messages_by_cause ON messages (cause, seq) WHERE cause <> '';
