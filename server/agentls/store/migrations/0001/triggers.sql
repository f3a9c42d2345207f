CREATE TABLE triggers (
    workspace TEXT NOT NULL,
    id TEXT NOT NULL,
    first_seen REAL NOT NULL,  -- An interval counts from here until the first run.
    paused INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (workspace, id)
);

-- Outlives its agents: deleting one must not lift a cap.
CREATE TABLE trigger_runs (
    turn_id TEXT PRIMARY KEY,
    workspace TEXT NOT NULL,
    trigger_id TEXT NOT NULL,
    agent_id TEXT NOT NULL,
    started_at REAL NOT NULL,
    cause TEXT NOT NULL,
    status TEXT  -- NULL while the turn is open.
);
CREATE INDEX trigger_runs_by_time ON trigger_runs (workspace, trigger_id, started_at);
