"""What Linux and macOS share. Only the modules of `agentls.system` import it."""
