-- When it was last opened or looked up, to within a day. A turn only moves its conversation's updated_at.
ALTER TABLE sessions ADD COLUMN used_at BIGINT NOT NULL DEFAULT 0;

UPDATE sessions SET used_at = CAST(unixepoch('subsec') * 1000000 AS BIGINT);

-- When a process last had it in use, to within a week.
ALTER TABLE embeddings ADD COLUMN used_at BIGINT NOT NULL DEFAULT 0;

UPDATE embeddings SET used_at = CAST(unixepoch('subsec') * 1000000 AS BIGINT);

CREATE INDEX embeddings_by_use ON embeddings (used_at);
