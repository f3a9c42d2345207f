"""Paths, buffers over the disk, exact edits, undo and drafts."""
