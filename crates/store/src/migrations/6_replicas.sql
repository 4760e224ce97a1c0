CREATE TABLE replicas (
    id TEXT PRIMARY KEY,
    -- JSON: digests of what all replicas should have alike.
    setup TEXT NOT NULL,
    seen_at BIGINT NOT NULL
);

-- A turn that is followed from another process than its own. Other turns have no row.
CREATE TABLE relays (
    turn_id TEXT PRIMARY KEY,
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    cancelled BIGINT NOT NULL DEFAULT 0,
    -- The latest question that a follower answered, and how.
    question BIGINT,
    approved BIGINT,
    touched_at BIGINT NOT NULL
);

CREATE INDEX relays_by_conversation ON relays (conversation_id);

CREATE TABLE relay_batches (
    turn_id TEXT NOT NULL REFERENCES relays ON DELETE CASCADE,
    number BIGINT NOT NULL,
    -- JSON: what happened in the turn since the batch before.
    batch TEXT NOT NULL,
    PRIMARY KEY (turn_id, number)
);
