"""The first run: what can be chosen, and where the choice is kept."""
