-- Ids are UUIDs as text, times are microseconds since 1970, and flags are 0 or 1.

CREATE TABLE spaces (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    archived BIGINT NOT NULL DEFAULT 0,
    skill_count BIGINT NOT NULL DEFAULT 0,
    -- Grows with every change of its skills, so that any process can tell whether its list is current.
    skills_version BIGINT NOT NULL DEFAULT 0
);

INSERT INTO spaces (id, name) VALUES ('00000000-0000-4000-8000-000000000002', 'home');

CREATE TABLE users (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    -- Set for a product's end user, whose name is the product's own and means nothing elsewhere.
    guest_of TEXT REFERENCES spaces
);

CREATE UNIQUE INDEX users_by_name ON users (name) WHERE guest_of IS NULL;

INSERT INTO users (id, name) VALUES ('00000000-0000-4000-8000-000000000001', 'owner');

CREATE TABLE conversations (
    id TEXT PRIMARY KEY,
    space_id TEXT NOT NULL REFERENCES spaces,
    user_id TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    agent TEXT NOT NULL,
    title TEXT,
    -- The title and the start of the first message in lowercase, as databases fold case differently.
    folded_title TEXT,
    folded_opening TEXT,
    -- Counts the messages that people see.
    message_count BIGINT NOT NULL DEFAULT 0,
    last_position BIGINT NOT NULL DEFAULT 0,
    -- The lease: which turn is running, and until when it is believed.
    turn_id TEXT,
    turn_until BIGINT,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL
);

CREATE INDEX conversations_by_user ON conversations (user_id, updated_at, id);

CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    agent TEXT NOT NULL
);

CREATE INDEX sessions_by_conversation ON sessions (conversation_id);

CREATE TABLE messages (
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    position BIGINT NOT NULL,
    id TEXT NOT NULL,
    turn_id TEXT NOT NULL,
    role TEXT NOT NULL,
    agent TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    -- What a tool's result is a copy of, such as a skill, so that a purge can find it.
    source TEXT,
    -- JSON kept as text: images, tool calls, or the call that a result answers.
    detail TEXT,
    text TEXT NOT NULL,
    PRIMARY KEY (conversation_id, position)
);

CREATE INDEX messages_by_source ON messages (source) WHERE source IS NOT NULL;
