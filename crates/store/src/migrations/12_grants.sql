-- What the commands of a space's conversations may reach, besides the package registries.
CREATE TABLE allowed_domains (
    space_id TEXT NOT NULL REFERENCES spaces,
    domain TEXT NOT NULL,
    PRIMARY KEY (space_id, domain)
);

-- The variables that commands get in the conversations that use a skill.
CREATE TABLE skill_secrets (
    space_id TEXT NOT NULL REFERENCES spaces,
    -- A space's skill's id, or app:NAME.
    skill TEXT NOT NULL,
    name TEXT NOT NULL,
    -- Set for a space's skill, so that its secrets go with a purge.
    skill_id TEXT REFERENCES skills ON DELETE CASCADE,
    value TEXT NOT NULL,
    author TEXT NOT NULL,
    updated_at BIGINT NOT NULL,
    PRIMARY KEY (space_id, skill, name)
);

CREATE INDEX skill_secrets_by_skill ON skill_secrets (skill_id) WHERE skill_id IS NOT NULL;
