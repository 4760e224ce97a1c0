-- The bytes of images and files, once each.
CREATE TABLE blobs (
    -- The SHA-256 of the bytes, in hex.
    digest TEXT PRIMARY KEY,
    bytes BYTEA NOT NULL
);

-- The blobs that each message refers to. A blob goes with the last of them.
CREATE TABLE attachments (
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    digest TEXT NOT NULL REFERENCES blobs DEFERRABLE INITIALLY DEFERRED,
    position BIGINT NOT NULL,
    PRIMARY KEY (conversation_id, digest, position)
);

CREATE INDEX attachments_by_digest ON attachments (digest);

-- Set for a reply that was stopped or broke off.
ALTER TABLE messages ADD COLUMN unfinished BIGINT NOT NULL DEFAULT 0;

-- The tool results that quote a space's skill, so that a purge can find them.
CREATE TABLE message_sources (
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    position BIGINT NOT NULL,
    skill_id TEXT NOT NULL REFERENCES skills ON DELETE CASCADE,
    PRIMARY KEY (conversation_id, position, skill_id)
);

CREATE INDEX message_sources_by_skill ON message_sources (skill_id);

INSERT INTO message_sources (conversation_id, position, skill_id)
SELECT m.conversation_id, m.position, s.id FROM messages m JOIN skills s ON s.id = m.source;

-- JSON: what its system text was made from, such as the skills that it lists.
ALTER TABLE prefixes ADD COLUMN record TEXT;

-- The same for the system texts that quote a skill's description.
CREATE TABLE prefix_sources (
    space_id TEXT NOT NULL,
    digest TEXT NOT NULL,
    skill_id TEXT NOT NULL REFERENCES skills ON DELETE CASCADE,
    PRIMARY KEY (space_id, digest, skill_id),
    FOREIGN KEY (space_id, digest) REFERENCES prefixes ON DELETE CASCADE
);

CREATE INDEX prefix_sources_by_skill ON prefix_sources (skill_id);

-- With this name, an older process that is still running can't store a turn in the old form.
ALTER TABLE turns RENAME COLUMN prefix TO prefix_digest;

-- What one agent is shown in place of the messages up to a position. They stay stored.
CREATE TABLE sized_summaries (
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    agent TEXT NOT NULL,
    up_to BIGINT NOT NULL,
    -- The tokens that the model held. A larger model isn't given it. Where that is unknown it is 0, and only
    -- the model with this name is given it.
    context BIGINT NOT NULL,
    model TEXT,
    -- The position of the turn that made it.
    made_at BIGINT NOT NULL,
    text TEXT NOT NULL,
    -- A line for each call whose result was left out, and can be read again.
    pointers TEXT NOT NULL,
    -- Set if some of what it replaces never reached it.
    has_gaps BIGINT NOT NULL,
    PRIMARY KEY (conversation_id, agent, up_to, context)
);

INSERT INTO sized_summaries (conversation_id, agent, up_to, context, made_at, text, pointers, has_gaps)
SELECT conversation_id, agent, up_to, 0, made_at, text, pointers, 0 FROM summaries;

DROP TABLE summaries;

ALTER TABLE sized_summaries RENAME TO summaries;
