-- Images and documents, each stored once however many messages carry it.
CREATE TABLE media (
    hash TEXT PRIMARY KEY,
    data BLOB NOT NULL
);

CREATE TABLE media_uses (
    hash TEXT NOT NULL REFERENCES media (hash),
    agent_id TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    -- NULL for the agent's history.
    item_id TEXT REFERENCES queue (id) ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED
);
CREATE INDEX media_uses_by_hash ON media_uses (hash);
CREATE INDEX media_uses_by_agent ON media_uses (agent_id);
CREATE INDEX media_uses_by_item ON media_uses (item_id) WHERE item_id IS NOT NULL;

CREATE TRIGGER drop_unused_media AFTER DELETE ON media_uses
WHEN NOT EXISTS (SELECT 1 FROM media_uses WHERE hash = old.hash)
BEGIN
    DELETE FROM media WHERE hash = old.hash;
END;
