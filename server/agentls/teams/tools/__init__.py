"""The tools of delegation."""
