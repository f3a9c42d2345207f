"""The actions of `agentls fleet`."""
