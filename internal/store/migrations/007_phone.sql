-- +goose Up

-- What a request shows besides its action. A waiver names no repository: its build does.
ALTER TABLE approvals ADD COLUMN repo TEXT NOT NULL DEFAULT '';
ALTER TABLE approvals ADD COLUMN commit_id TEXT NOT NULL DEFAULT '';
ALTER TABLE approvals ADD COLUMN lead TEXT NOT NULL DEFAULT '';
ALTER TABLE approvals ADD COLUMN detail TEXT NOT NULL DEFAULT '';

-- Earlier requests have these only in their wording.
UPDATE approvals SET detail = COALESCE(
    (SELECT content FROM messages WHERE approval = code AND approval <> '' ORDER BY messages.seq LIMIT 1), '');
UPDATE approvals SET commit_id = substr(action, 8, 40) WHERE kind IN ('merge', 'push');
UPDATE approvals SET commit_id = substr(action, instr(action, ' for the commit ') + 16, 40)
    WHERE kind = 'waive' AND action LIKE 'The gate % will be waived for the commit %';
UPDATE approvals SET repo = substr(action, instr(action, ' will be merged into ') + 21) || ' ' WHERE kind = 'merge';
UPDATE approvals SET repo = substr(repo, instr(repo, ' of ') + 4) WHERE kind = 'merge';
UPDATE approvals SET repo = substr(repo, 1, instr(repo, '. ') - 1) WHERE kind = 'merge' AND repo LIKE '%. %';
UPDATE approvals SET repo = substr(action, 67, instr(action, ' as the branch ') - 67)
    WHERE kind = 'push' AND instr(action, ' as the branch ') > 67;

-- Pictures and files, by the SHA-256 of their bytes.
CREATE TABLE files (
    hash      TEXT PRIMARY KEY,
    type      TEXT NOT NULL,
    size      BIGINT NOT NULL,
    stored_at BIGINT NOT NULL,
    data      BLOB NOT NULL
);

ALTER TABLE messages ADD COLUMN files TEXT NOT NULL DEFAULT ''; -- JSON, or empty for none
CREATE INDEX messages_with_files ON messages (seq) WHERE files <> '';

-- Browsers that take Web Push.
CREATE TABLE subscriptions (
    endpoint   TEXT PRIMARY KEY,
    public_key TEXT NOT NULL,
    auth       TEXT NOT NULL,
    browser    TEXT NOT NULL -- the digest of its pass
);

-- A row is deleted when its target has taken it, or when it is given up.
CREATE TABLE notifications (
    id         INTEGER PRIMARY KEY,
    target     TEXT NOT NULL, -- empty until there is a row for each target
    post       TEXT NOT NULL,
    tries      INTEGER NOT NULL,
    created_at BIGINT NOT NULL,
    due_at     BIGINT NOT NULL
);

-- The last message that the console has shown of each channel.
CREATE TABLE console_reads (
    channel TEXT PRIMARY KEY,
    seq     BIGINT NOT NULL
);
