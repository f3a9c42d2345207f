"""Diffs, merges and replacements, on text alone."""
