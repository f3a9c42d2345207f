"""Slash commands: where they come from, and what a message that starts with one becomes."""
