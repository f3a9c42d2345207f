"""The parts of `agentls talk`."""
