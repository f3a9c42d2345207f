"""Confining a command to what its policy allows."""
