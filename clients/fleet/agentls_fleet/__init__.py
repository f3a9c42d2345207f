"""Runs one job across many repositories and machines, on Temporal."""
