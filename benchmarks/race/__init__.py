"""Races agentls against other coding agents, as black boxes, on one scripted model."""
