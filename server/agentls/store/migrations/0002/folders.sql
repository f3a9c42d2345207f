-- A renamed folder keeps its inode. So may a new one, so this is a hint and never a proof.
CREATE TABLE folders (
    workspace TEXT PRIMARY KEY,
    inode TEXT NOT NULL
);
