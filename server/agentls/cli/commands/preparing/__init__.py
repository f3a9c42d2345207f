"""The commands that set agentls up, and check that."""
