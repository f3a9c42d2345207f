"""The loaded agents: their leases, their families, and the turns that run."""
