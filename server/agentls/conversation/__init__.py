"""What an agent has said, done and spent, and what waits for it. Nothing here runs a turn."""
