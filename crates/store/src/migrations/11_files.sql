-- A large blob has no bytes in its own row, but a set of chunks. Its digest is known only after the last of them.
CREATE TABLE chunk_sets (
    id TEXT PRIMARY KEY,
    digest TEXT REFERENCES blobs ON DELETE SET NULL,
    size BIGINT NOT NULL,
    -- A set with no blob is deleted after this time.
    written_until BIGINT NOT NULL
);

CREATE INDEX chunk_sets_by_digest ON chunk_sets (digest);

CREATE TABLE chunks (
    set_id TEXT NOT NULL REFERENCES chunk_sets,
    number BIGINT NOT NULL,
    bytes BYTEA NOT NULL,
    PRIMARY KEY (set_id, number)
);

-- The blobs that wait for a message or a workspace to refer to them. None expires while its conversation has a turn.
CREATE TABLE uploads (
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    digest TEXT NOT NULL REFERENCES blobs DEFERRABLE INITIALLY DEFERRED,
    expires_at BIGINT NOT NULL,
    PRIMARY KEY (conversation_id, digest)
);

CREATE INDEX uploads_by_digest ON uploads (digest);

-- The files that a conversation's tools keep from one turn to the next.
CREATE TABLE workspace_files (
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    path TEXT NOT NULL,
    digest TEXT NOT NULL REFERENCES blobs DEFERRABLE INITIALLY DEFERRED,
    size BIGINT NOT NULL,
    executable BIGINT NOT NULL,
    PRIMARY KEY (conversation_id, path)
);

CREATE INDEX workspace_files_by_digest ON workspace_files (digest);

-- All that keeps a blob alive.
CREATE VIEW blob_uses AS
SELECT conversation_id, digest FROM attachments
UNION ALL SELECT conversation_id, digest FROM uploads
UNION ALL SELECT conversation_id, digest FROM workspace_files;
