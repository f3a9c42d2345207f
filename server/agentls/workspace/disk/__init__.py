"""Real paths: resolving, matching, reading and writing them."""
