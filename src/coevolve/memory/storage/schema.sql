-- Only `sources` cannot be made again. All else follows from it and the configuration.

CREATE TABLE IF NOT EXISTS meta (
    key   TEXT PRIMARY KEY,
    value TEXT NOT NULL                        -- JSON
);

CREATE TABLE sources (
    position   INTEGER PRIMARY KEY AUTOINCREMENT,  -- the order of storing
    scope      TEXT NOT NULL DEFAULT '',
    id         TEXT NOT NULL,
    author     TEXT NOT NULL,
    title      TEXT NOT NULL,
    section    TEXT NOT NULL,
    time       TEXT,                           -- ISO 8601
    experience INTEGER NOT NULL,
    metadata   TEXT NOT NULL DEFAULT '{}',     -- JSON
    told_again INTEGER,                        -- where in that order it was last told again
    text       TEXT NOT NULL,
    UNIQUE (scope, id)
);

CREATE INDEX sources_by_scope ON sources (scope);
CREATE INDEX sources_told_again ON sources (scope, told_again) WHERE told_again IS NOT NULL;

-- A long source is read in parts, which are numbered from 0.
CREATE TABLE results (
    source INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
    part   INTEGER NOT NULL,
    stage  TEXT NOT NULL,                      -- wsd, decomposition, reading, encode, abstraction N, or conflicts N
    key    TEXT NOT NULL,                      -- a hash of the settings that the result depends on
    chat   TEXT NOT NULL,                      -- the same for the chat model and its prompts; empty with no model
    result TEXT NOT NULL,                      -- JSON
    PRIMARY KEY (source, part, stage)
);

-- What opening the file loads, so that no text is read again.
CREATE TABLE entries (
    source   INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
    part     INTEGER NOT NULL,
    parts    INTEGER NOT NULL,                 -- how many the source has
    key      TEXT NOT NULL,
    chat     TEXT NOT NULL,
    hash     TEXT NOT NULL,                    -- that of its vectors
    entries  TEXT NOT NULL,                    -- JSON: the keys of each passage
    passages TEXT NOT NULL,                    -- JSON Lines
    PRIMARY KEY (source, part)
);

CREATE TABLE vectors (
    source INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
    part   INTEGER NOT NULL,
    hash   TEXT NOT NULL,                      -- of the embedder's key and the texts
    rows   BLOB NOT NULL,                      -- float32, little-endian
    PRIMARY KEY (source, part)
);

CREATE TABLE words (
    word   TEXT PRIMARY KEY,
    source INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,  -- one that holds it
    vector BLOB NOT NULL
);

CREATE INDEX words_by_source ON words (source);

CREATE VIEW facts AS
SELECT sources.id                          AS source,
       json_extract(value, '$.subject')    AS subject,
       json_extract(value, '$.relation')   AS relation,
       json_extract(value, '$.object')     AS object,
       json_extract(value, '$.kind')       AS kind,
       json_extract(value, '$.negated')    AS negated,
       json_extract(value, '$.modality')   AS modality,
       json_extract(value, '$.time.first') AS first_day,
       json_extract(value, '$.time.last')  AS last_day,
       json_extract(value, '$.confidence') AS confidence,
       scope
FROM results JOIN sources ON source = position, json_each(result, '$.facts')
WHERE stage = 'reading';
