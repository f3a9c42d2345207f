"""The `agentls` command."""
