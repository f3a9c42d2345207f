"""Hooks: commands, Python plugins and clients' callbacks that run at an agent's events."""
