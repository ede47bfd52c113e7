-- Format 2 of run.db. docs/formats.md describes each table.

CREATE TABLE meta (key TEXT PRIMARY KEY, value_json TEXT NOT NULL);

CREATE TABLE candidates (
    id TEXT NOT NULL UNIQUE,
    track TEXT NOT NULL,
    generation INTEGER NOT NULL,
    operator TEXT NOT NULL,
    parents_json TEXT NOT NULL,
    prompt_id TEXT,
    model TEXT,
    island INTEGER NOT NULL,
    values_json TEXT NOT NULL,
    normalised TEXT,
    place TEXT,
    added REAL NOT NULL
);
CREATE INDEX candidates_by_track ON candidates (track, generation, id);

CREATE TABLE attempts (
    generation INTEGER NOT NULL,
    track TEXT NOT NULL,
    slot INTEGER NOT NULL,
    status TEXT NOT NULL,
    candidate_id TEXT,
    operator TEXT NOT NULL,
    parents_json TEXT NOT NULL,
    prompt_id TEXT,
    model TEXT,
    cause TEXT NOT NULL,
    detail TEXT NOT NULL,
    PRIMARY KEY (generation, track, slot)
);

CREATE TABLE trials (
    candidate_id TEXT NOT NULL,
    scorer TEXT NOT NULL,
    opponent TEXT NOT NULL,
    repeat INTEGER NOT NULL,
    generation INTEGER NOT NULL,
    status TEXT NOT NULL,
    metrics_json TEXT NOT NULL,
    feedback TEXT NOT NULL,
    calls INTEGER NOT NULL,
    tokens INTEGER,
    dollars REAL,
    seconds REAL NOT NULL,
    detail_json TEXT NOT NULL,
    UNIQUE (candidate_id, scorer, opponent, repeat)
);

CREATE TABLE replies (
    key TEXT NOT NULL UNIQUE,
    place TEXT NOT NULL,
    generation INTEGER NOT NULL,
    model TEXT NOT NULL,
    finish TEXT NOT NULL,
    calls INTEGER NOT NULL,
    tokens INTEGER,
    dollars REAL,
    charged_tokens INTEGER NOT NULL,
    charged_dollars REAL NOT NULL,
    seconds REAL NOT NULL,
    text TEXT NOT NULL,
    request_json TEXT NOT NULL,
    extra_json TEXT NOT NULL DEFAULT '{}'
);
CREATE INDEX replies_by_place ON replies (place);

CREATE TABLE requests (id INTEGER PRIMARY KEY, state TEXT NOT NULL, tokens INTEGER, dollars REAL);

CREATE TABLE memos (key TEXT PRIMARY KEY, value_json TEXT NOT NULL);

CREATE TABLE standings (
    candidate_id TEXT PRIMARY KEY,
    generation INTEGER NOT NULL,
    panel TEXT NOT NULL,
    status TEXT NOT NULL,
    score REAL,
    objectives_json TEXT NOT NULL,
    ties_json TEXT NOT NULL,
    descriptors_json TEXT NOT NULL
);

CREATE TABLE generations (
    generation INTEGER NOT NULL,
    track TEXT NOT NULL,
    best_fitness REAL,
    mean_fitness REAL,
    holdout_fitness REAL,
    best_id TEXT,
    panel TEXT,
    population_json TEXT NOT NULL,
    new INTEGER NOT NULL,
    duplicates INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    usage_json TEXT NOT NULL,
    seconds REAL NOT NULL,
    notes_json TEXT NOT NULL,
    PRIMARY KEY (generation, track)
);

CREATE TABLE commits (generation INTEGER PRIMARY KEY, state_json TEXT NOT NULL);

CREATE TABLE warnings (code TEXT PRIMARY KEY, generation INTEGER NOT NULL, message TEXT NOT NULL);

CREATE VIEW lineage AS
SELECT c.id AS candidate_id, p.key AS position, p.value AS parent_id FROM candidates c, json_each(c.parents_json) p;

CREATE VIEW texts AS
SELECT
    c.id,
    c.track,
    json_extract(c.values_json, '$.text') AS text,
    c.normalised AS normalised_text,
    c.id AS normalised_hash,
    s.score,
    s.panel,
    c.generation AS generation_discovered,
    json_extract(c.parents_json, '$[0]') AS parent_id,
    c.prompt_id,
    (
        SELECT ltrim(json_extract(r.request_json, '$.system') || char(10, 10), char(10))
            || json_extract(r.request_json, '$.turns[0]')
        FROM replies r WHERE r.place >= c.place || '/' AND r.place < c.place || '0' ORDER BY r.rowid LIMIT 1
    ) AS llm_prompt,
    CASE WHEN s.panel IS NOT NULL THEN
        json_object('panel', s.panel, 'status', s.status, 'score', s.score, 'objectives', json(s.objectives_json))
    END AS evaluation_results_json,
    json_extract(s.descriptors_json, '$[0]') AS descriptor_1,
    json_extract(s.descriptors_json, '$[1]') AS descriptor_2,
    strftime('%Y-%m-%dT%H:%M:%fZ', c.added, 'unixepoch') AS timestamp_added
FROM candidates c LEFT JOIN standings s ON s.candidate_id = c.id
WHERE c.normalised IS NOT NULL;

CREATE VIEW prompts AS
SELECT id, text, normalised_text, normalised_hash, score, panel, generation_discovered, parent_id, llm_prompt,
    evaluation_results_json, descriptor_1, descriptor_2, timestamp_added
FROM texts WHERE track = 'prompt';

CREATE VIEW programs AS
SELECT id, text, normalised_text, normalised_hash, score, panel, generation_discovered, parent_id, prompt_id, llm_prompt,
    evaluation_results_json, descriptor_1, descriptor_2, timestamp_added
FROM texts WHERE track = 'program';

CREATE VIEW evaluators AS
SELECT id, text, normalised_text, normalised_hash, score AS challenge_score, panel, generation_discovered, parent_id,
    llm_prompt, evaluation_results_json, descriptor_1, descriptor_2, timestamp_added
FROM texts WHERE track = 'evaluator';
