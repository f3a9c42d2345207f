"""The sandbox on bubblewrap."""
