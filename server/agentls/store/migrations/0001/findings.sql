-- A finding belongs to its file, and outlives the agent that reported it.
CREATE TABLE findings (
    id TEXT PRIMARY KEY,
    workspace TEXT NOT NULL,
    uri TEXT NOT NULL,
    dismissed INTEGER NOT NULL DEFAULT 0,
    data TEXT NOT NULL,
    place TEXT NOT NULL
);
CREATE INDEX findings_by_file ON findings (uri);
CREATE INDEX findings_by_workspace ON findings (workspace, dismissed);
