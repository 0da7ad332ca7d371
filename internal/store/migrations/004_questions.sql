-- +goose Up

-- Of a post that puts a session's question, so that a reply to it can be the answer.
ALTER TABLE messages ADD COLUMN session TEXT NOT NULL DEFAULT '';
ALTER TABLE messages ADD COLUMN question INTEGER NOT NULL DEFAULT 0;

-- The text of these entries starts with a commit's hash.
CREATE INDEX log_by_commit ON log (text) WHERE kind IN ('commit', 'merged');
