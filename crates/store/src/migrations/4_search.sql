CREATE TABLE embeddings (
    -- Of the model and the text.
    digest TEXT PRIMARY KEY,
    -- Set for a space's skill, as a vector says much of its text and must go with a purge.
    skill_id TEXT REFERENCES skills ON DELETE CASCADE,
    vector BYTEA NOT NULL
);

CREATE INDEX embeddings_by_skill ON embeddings (skill_id) WHERE skill_id IS NOT NULL;

-- In these two, a skill is a space's skill's id, or app:NAME.
CREATE TABLE pins (
    space_id TEXT NOT NULL REFERENCES spaces,
    skill TEXT NOT NULL,
    PRIMARY KEY (space_id, skill)
);

CREATE TABLE skill_uses (
    space_id TEXT NOT NULL REFERENCES spaces,
    skill TEXT NOT NULL,
    -- In UTC, as 2030-12-31.
    day TEXT NOT NULL,
    uses BIGINT NOT NULL,
    last_at BIGINT NOT NULL,
    PRIMARY KEY (space_id, skill, day)
);

CREATE INDEX skill_revisions_by_name ON skill_revisions (name);
