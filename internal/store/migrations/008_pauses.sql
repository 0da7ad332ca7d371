-- +goose Up

-- Each machine has its own way to a provider, and so its own pauses. The hub's worker is ''.
CREATE TABLE machine_pauses (
    worker   TEXT NOT NULL,
    provider TEXT NOT NULL,
    settings TEXT NOT NULL,
    reason   TEXT NOT NULL,
    until    BIGINT NOT NULL,
    strikes  INTEGER NOT NULL,
    stalls   BOOLEAN NOT NULL,
    PRIMARY KEY (worker, provider)
);
INSERT INTO machine_pauses SELECT '', provider, settings, reason, until, strikes, TRUE FROM pauses;
DROP TABLE pauses;
ALTER TABLE machine_pauses RENAME TO pauses;
