CREATE TABLE teams (
    lead_id TEXT PRIMARY KEY REFERENCES agents (id) ON DELETE CASCADE,
    data TEXT NOT NULL
);

CREATE TABLE tasks (
    lead_id TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    id TEXT NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (lead_id, id)
);

CREATE TABLE mail (
    id TEXT PRIMARY KEY,
    lead_id TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    recipient TEXT NOT NULL,
    kind TEXT NOT NULL,
    reply_to TEXT UNIQUE,
    wakes INTEGER NOT NULL,  -- If not, it waits for the recipient's next turn.
    sent_in TEXT,  -- The turn that sent it.
    taken_by TEXT,  -- The turn that read it, which gives it back if it fails. '' if none need.
    data TEXT NOT NULL
);
CREATE INDEX mail_by_reader ON mail (lead_id, taken_by, recipient);
CREATE INDEX mail_by_writer ON mail (sent_in) WHERE sent_in IS NOT NULL;

-- Members' turns that have ended, until the team has drawn the consequences.
CREATE TABLE endings (
    lead_id TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    agent_id TEXT NOT NULL,
    result TEXT NOT NULL
);
CREATE INDEX endings_by_lead ON endings (lead_id);

-- The result of an agent's last call that changed its team, so that a crash never repeats it.
CREATE TABLE receipts (
    agent_id TEXT PRIMARY KEY REFERENCES agents (id) ON DELETE CASCADE,
    call_key TEXT NOT NULL,
    text TEXT NOT NULL
);
