-- Ids are UUIDs as text, times are microseconds since 1970, and flags are 0 or 1.

CREATE TABLE users (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE
);

INSERT INTO users VALUES ('00000000-0000-4000-8000-000000000001', 'owner');

CREATE TABLE spaces (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    archived BIGINT NOT NULL DEFAULT 0
);

INSERT INTO spaces (id, name) VALUES ('00000000-0000-4000-8000-000000000002', 'home');

CREATE TABLE conversations (
    id TEXT PRIMARY KEY,
    space_id TEXT NOT NULL REFERENCES spaces,
    user_id TEXT NOT NULL REFERENCES users,
    agent TEXT NOT NULL,
    title TEXT,
    -- The title and the start of the first message in lowercase, as databases fold case differently.
    search_text TEXT,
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
    -- JSON kept as text: images, tool calls, or the call that a result answers.
    detail TEXT,
    text TEXT NOT NULL,
    PRIMARY KEY (conversation_id, position)
);
