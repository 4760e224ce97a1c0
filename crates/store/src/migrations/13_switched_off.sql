-- The app's skills that a space has switched off.
CREATE TABLE switched_off (
    space_id TEXT NOT NULL REFERENCES spaces,
    name TEXT NOT NULL,
    PRIMARY KEY (space_id, name)
);
