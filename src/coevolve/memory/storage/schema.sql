-- Only `sources` cannot be made again. All else follows from it and the configuration.

CREATE TABLE meta (
    key   TEXT PRIMARY KEY,
    value TEXT NOT NULL                        -- JSON
);

CREATE TABLE sources (
    position   INTEGER PRIMARY KEY AUTOINCREMENT,  -- the order of storing
    id         TEXT NOT NULL UNIQUE,
    text       TEXT NOT NULL,
    author     TEXT NOT NULL,
    title      TEXT NOT NULL,
    section    TEXT NOT NULL,
    time       TEXT,                           -- ISO 8601
    experience INTEGER NOT NULL
);

CREATE TABLE results (
    source TEXT NOT NULL REFERENCES sources (id) ON DELETE CASCADE,
    stage  TEXT NOT NULL,                      -- wsd, decomposition, reading, encode, or abstraction N
    key    TEXT NOT NULL,                      -- a hash of the settings that the result depends on
    chat   TEXT NOT NULL,                      -- the same for the chat model and its prompts; empty with no model
    result TEXT NOT NULL,                      -- JSON
    PRIMARY KEY (source, stage)
);

CREATE TABLE vectors (
    hash   TEXT PRIMARY KEY,                   -- of the embedder's key and the text
    source TEXT NOT NULL REFERENCES sources (id) ON DELETE CASCADE,
    vector BLOB NOT NULL                       -- float32, little-endian
);

CREATE INDEX vectors_by_source ON vectors (source);

CREATE VIEW facts AS
SELECT source,
       json_extract(value, '$.subject')    AS subject,
       json_extract(value, '$.relation')   AS relation,
       json_extract(value, '$.object')     AS object,
       json_extract(value, '$.kind')       AS kind,
       json_extract(value, '$.negated')    AS negated,
       json_extract(value, '$.modality')   AS modality,
       json_extract(value, '$.time.first') AS first_day,
       json_extract(value, '$.time.last')  AS last_day,
       json_extract(value, '$.confidence') AS confidence
FROM results, json_each(result, '$.facts')
WHERE stage = 'reading';
