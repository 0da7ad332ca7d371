-- Punctuation parts words, as it does in SQLite; PostgreSQL would keep a path or an
-- address whole. The cut keeps any text within the size that a tsvector can have.
CREATE FUNCTION words_of(text) RETURNS tsvector LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT to_tsvector('pg_catalog.simple', regexp_replace(
        left($1, 100000), '[!-/:-@[-`{-~\u00a0-\u00bf\u2000-\u2bff\u3000-\u303f\U0001f000-\U0001faff]', ' ', 'g'))
$$;

CREATE INDEX message_words ON messages USING gin (words_of(COALESCE(NULLIF(gist, ''), content)))
    WHERE type NOT IN ('progress', 'ignored');
