"""The undo database, and all of its SQL."""
