-- +goose Up

-- A full-text index of what a model may read of each message: its gist, if it has
-- one. It keeps no copy of the text. PostgreSQL has its own form of this file.
CREATE VIRTUAL TABLE message_words USING fts5 (
    text, content = '', contentless_delete = 1, tokenize = 'unicode61 remove_diacritics 0'
);

INSERT INTO message_words (rowid, text)
SELECT seq, COALESCE(NULLIF(gist, ''), content) FROM messages WHERE type NOT IN ('progress', 'ignored');

-- +goose StatementBegin
CREATE TRIGGER index_new_message AFTER INSERT ON messages WHEN new.type NOT IN ('progress', 'ignored') BEGIN
    INSERT INTO message_words (rowid, text) VALUES (new.seq, COALESCE(NULLIF(new.gist, ''), new.content));
END;

CREATE TRIGGER index_changed_message AFTER UPDATE OF content, gist, type ON messages BEGIN
    DELETE FROM message_words WHERE rowid = old.seq;
    INSERT INTO message_words (rowid, text)
    SELECT new.seq, COALESCE(NULLIF(new.gist, ''), new.content) WHERE new.type NOT IN ('progress', 'ignored');
END;

CREATE TRIGGER index_deleted_message AFTER DELETE ON messages BEGIN
    DELETE FROM message_words WHERE rowid = old.seq;
END;
-- +goose StatementEnd
