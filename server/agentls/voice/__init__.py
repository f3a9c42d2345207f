"""Live conversations. Nothing here is imported before the first one starts."""
