"""Open workspaces, their agents, attached clients and subscriptions."""
