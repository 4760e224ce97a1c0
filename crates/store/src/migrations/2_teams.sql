CREATE TABLE members (
    space_id TEXT NOT NULL REFERENCES spaces,
    user_id TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    is_manager BIGINT NOT NULL,
    added_at BIGINT NOT NULL,
    PRIMARY KEY (space_id, user_id)
);

CREATE INDEX members_by_user ON members (user_id, added_at);

CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    user_id TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    label TEXT NOT NULL,
    -- The one agent that a guest may use.
    agent TEXT,
    -- Separated by spaces.
    origins TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT
);

CREATE INDEX tokens_by_user ON tokens (user_id, id);

CREATE INDEX tokens_by_expiry ON tokens (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE skills (
    id TEXT PRIMARY KEY,
    space_id TEXT NOT NULL REFERENCES spaces,
    -- These three repeat the latest revision.
    name TEXT NOT NULL,
    deleted BIGINT NOT NULL,
    revision BIGINT NOT NULL,
    -- JSON: where it was imported from.
    origin TEXT
);

CREATE UNIQUE INDEX skills_by_name ON skills (space_id, name) WHERE deleted = 0;

CREATE INDEX skills_by_state ON skills (space_id, deleted, name, id);

CREATE TABLE skill_revisions (
    skill_id TEXT NOT NULL REFERENCES skills ON DELETE CASCADE,
    number BIGINT NOT NULL,
    action TEXT NOT NULL,
    -- A name, which outlives its user.
    author TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    name TEXT NOT NULL,
    description TEXT NOT NULL,
    enabled BIGINT NOT NULL,
    by_model BIGINT NOT NULL,
    by_user BIGINT NOT NULL,
    instructions_size BIGINT NOT NULL,
    file_count BIGINT NOT NULL,
    files_size BIGINT NOT NULL,
    -- The digest of the text that names its other texts.
    manifest TEXT NOT NULL,
    PRIMARY KEY (skill_id, number)
);

-- Revisions share texts, and skills don't: a purge then needs no counting.
CREATE TABLE skill_texts (
    skill_id TEXT NOT NULL REFERENCES skills ON DELETE CASCADE,
    digest TEXT NOT NULL,
    bytes BYTEA NOT NULL,
    PRIMARY KEY (skill_id, digest)
);
