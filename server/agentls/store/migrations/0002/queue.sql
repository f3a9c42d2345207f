-- A message that a turn has taken is in the history, and is given back from there.
DELETE FROM queue WHERE taken;
ALTER TABLE queue DROP COLUMN taken;
