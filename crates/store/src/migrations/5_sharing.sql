CREATE TABLE share_links (
    id TEXT PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    space_id TEXT NOT NULL REFERENCES spaces,
    -- Who made it, and so knows its secret.
    user_id TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    label TEXT NOT NULL,
    created_at BIGINT NOT NULL
);

CREATE INDEX share_links_by_space ON share_links (space_id, id);
