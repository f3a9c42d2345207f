"""Processes, locks and other plumbing that any layer may use."""
