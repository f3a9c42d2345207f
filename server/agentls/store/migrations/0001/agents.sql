CREATE TABLE agents (
    id TEXT PRIMARY KEY,
    workspace TEXT NOT NULL,  -- A URI, here and in every table.
    parent_id TEXT REFERENCES agents (id) ON DELETE CASCADE,
    archived INTEGER NOT NULL DEFAULT 0,
    version INTEGER NOT NULL DEFAULT 0,  -- Counts commits, so that none builds on a lost one.
    updated_at REAL NOT NULL,
    progress TEXT NOT NULL,
    spec TEXT NOT NULL
);
CREATE INDEX agents_by_activity ON agents (workspace, archived, updated_at);
CREATE INDEX agents_by_parent ON agents (parent_id) WHERE parent_id IS NOT NULL;

CREATE TABLE entries (
    agent_id TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    id INTEGER NOT NULL,
    parent_id INTEGER NOT NULL,  -- 0 for the first of a branch.
    turn_id TEXT,
    kind TEXT NOT NULL,
    seq INTEGER NOT NULL,  -- The last event that was stored with it.
    text TEXT NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (agent_id, id)
);

CREATE TABLE events (
    agent_id TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    seq INTEGER NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (agent_id, seq)
);

CREATE TABLE turns (
    id TEXT PRIMARY KEY,
    agent_id TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    parent_id TEXT,  -- The turn of another agent that caused this one.
    first_seq INTEGER NOT NULL,
    undone_at REAL
);
CREATE INDEX turns_by_agent ON turns (agent_id, first_seq);
CREATE INDEX turns_by_parent ON turns (parent_id) WHERE parent_id IS NOT NULL;

CREATE TABLE approvals (
    id TEXT PRIMARY KEY,
    agent_id TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    workspace TEXT NOT NULL,
    call_key TEXT NOT NULL,
    answer TEXT,  -- NULL while it is pending.
    remember TEXT NOT NULL,
    data TEXT NOT NULL
);
CREATE INDEX approvals_by_call ON approvals (agent_id, call_key);
CREATE INDEX approvals_pending ON approvals (workspace, agent_id) WHERE answer IS NULL;

CREATE TABLE grants (
    id TEXT PRIMARY KEY,
    workspace TEXT NOT NULL,
    agent_id TEXT REFERENCES agents (id) ON DELETE CASCADE,
    data TEXT NOT NULL
);
CREATE INDEX grants_by_workspace ON grants (workspace);
CREATE INDEX grants_by_agent ON grants (agent_id);

CREATE TABLE queue (
    id TEXT PRIMARY KEY,
    agent_id TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    kind TEXT NOT NULL,
    taken INTEGER NOT NULL DEFAULT 0,  -- By the open turn, which gives it back if it fails.
    text TEXT NOT NULL,
    data TEXT NOT NULL
);
CREATE INDEX queue_by_agent ON queue (agent_id);

CREATE TABLE state (
    owner TEXT NOT NULL,
    key TEXT NOT NULL,
    agent_id TEXT REFERENCES agents (id) ON DELETE CASCADE,
    value TEXT NOT NULL,
    PRIMARY KEY (owner, key)
);
CREATE INDEX state_by_agent ON state (agent_id);

-- Outlives its agents: deleting one must not refill a budget.
CREATE TABLE usage (
    workspace TEXT NOT NULL,
    agent_id TEXT NOT NULL,
    turn_id TEXT,
    trigger_id TEXT,
    model TEXT NOT NULL,
    time REAL NOT NULL,
    requests INTEGER NOT NULL,
    input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cache_read_tokens INTEGER NOT NULL,
    cache_write_tokens INTEGER NOT NULL,
    tool_calls INTEGER NOT NULL,
    cost REAL
);
CREATE INDEX usage_by_agent ON usage (agent_id, turn_id);
CREATE INDEX usage_by_time ON usage (workspace, time);
