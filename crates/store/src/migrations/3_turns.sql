-- Counts the times that a purge has changed its stored messages.
ALTER TABLE conversations ADD COLUMN rewrites BIGINT NOT NULL DEFAULT 0;

CREATE TABLE turns (
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    -- That of the user's message.
    position BIGINT NOT NULL,
    id TEXT NOT NULL,
    agent TEXT NOT NULL,
    started_at BIGINT NOT NULL,
    rewrites BIGINT NOT NULL,
    -- The digest of its tools and lasting system text.
    prefix TEXT NOT NULL,
    -- JSON: its model, and the sizes and digests of what was for this turn only.
    setup TEXT NOT NULL,
    -- JSON: how it ended, and its usage. A turn whose process died has none.
    ending TEXT,
    PRIMARY KEY (conversation_id, position)
);

CREATE INDEX turns_by_prefix ON turns (prefix);

CREATE TABLE prefixes (
    space_id TEXT NOT NULL REFERENCES spaces,
    digest TEXT NOT NULL,
    tools TEXT NOT NULL,
    system TEXT NOT NULL,
    PRIMARY KEY (space_id, digest)
);

-- What one agent is shown in place of the messages up to a position. They stay stored.
CREATE TABLE summaries (
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    agent TEXT NOT NULL,
    up_to BIGINT NOT NULL,
    -- The position of the turn that made it.
    made_at BIGINT NOT NULL,
    text TEXT NOT NULL,
    -- A line for each call whose result was left out, and can be read again.
    pointers TEXT NOT NULL,
    PRIMARY KEY (conversation_id, agent, up_to)
);
