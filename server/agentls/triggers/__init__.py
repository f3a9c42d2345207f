"""What starts a turn without a person. Imported only when a workspace has a trigger."""
