-- Which skills each of a space's latest versions changed, so that a process reads only those again.
CREATE TABLE skill_changes (
    space_id TEXT NOT NULL REFERENCES spaces,
    version BIGINT NOT NULL,
    -- It may have been purged. It is null for a pin, which changes no skill.
    skill_id TEXT
);

CREATE INDEX skill_changes_by_version ON skill_changes (space_id, version);
