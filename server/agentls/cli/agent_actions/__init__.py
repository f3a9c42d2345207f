"""The actions of `agentls agents`, by subject."""
