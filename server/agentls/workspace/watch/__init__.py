"""Learning that files have changed."""
